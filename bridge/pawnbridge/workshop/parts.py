"""Which solder joints carry which signal, under the names that the builder sees."""

from collections.abc import Callable, Iterable

import chess

from pawnboard.wiring import MATRIX, TILES, Wiring
from pawnbridge.workshop.findings import Joint

TILE_PROFILES = ("reference", "one-tile", "reference-esp32", "reference-esp32s3")
MUX_SELECT_PINS = (10, 11, 14, 13)
PICO_PINS = {2: 4, 3: 5, 4: 6, 5: 7, 6: 9, 7: 10, 8: 11, 9: 12, 16: 21, 26: 31}  # by GPIO
# The ribbon cable's pins, at both of its ends
LED_IN, FIVE_VOLTS, LED_OUT, FIRST_SELECT, ENABLE, SUPPLY, SENSE = 1, 3, 4, 6, 10, 11, 13


def mux_input_pin(channel: int) -> int:
    return 9 - channel if channel < 8 else 31 - channel


def _pins(where: str, part: str, *pins: object) -> list[Joint]:
    return [Joint(where, part, str(pin)) for pin in pins] or [Joint(where, part)]


def _tile_pins(tile: int, part: str, *pins: object) -> list[Joint]:
    return _pins(f"tile {tile + 1}", part, *pins)


def joints_of(joints: Callable[[int], list[Joint]], numbers: Iterable[int]) -> list[Joint]:
    return [joint for number in numbers for joint in joints(number)]


class Parts:
    """A commercial board, which has none that its owner should solder.

    A bank is the sensors that are read together: a tile, or a line of a grid. Each is one channel of it.
    """

    def sensor(self, sensor: int) -> list[Joint]:
        return []

    def bank(self, bank: int) -> list[Joint]:
        """Without any of these, the bank is dead."""
        return self.enable(bank)

    def enable(self, bank: int) -> list[Joint]:
        return []

    def channel(self, channel: int) -> list[Joint]:
        """What one channel shares across a grid's lines."""
        return []

    def common(self) -> list[Joint]:
        """Without any of these, every sensor is dead."""
        return []

    def led(self, index: int) -> list[Joint]:
        """Without any of these, the chain is dark from this LED on."""
        return []


class HomeMadeParts(Parts):
    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring

    def gpio(self, gpio: int) -> list[Joint]:
        return _pins("board", "GPIO", gpio)

    def led(self, index: int) -> list[Joint]:
        before = _pins("board", f"LED {index}", 2) if index else self.gpio(self.wiring.led_pin)
        return _pins("board", f"LED {index + 1}", 4, 1, 3) + before

    def _under(self, part: str, sensor: int) -> list[Joint]:
        return _pins("board", f"{part} {chess.square_name(self.wiring.squares[sensor])}")


class GridParts(HomeMadeParts):
    def sensor(self, sensor: int) -> list[Joint]:
        return self._under("switch", sensor) + (self.diode(sensor) if self.wiring.scan == MATRIX else [])

    def diode(self, sensor: int) -> list[Joint]:
        return self._under("diode", sensor)

    def enable(self, bank: int) -> list[Joint]:
        if self.wiring.scan == MATRIX:
            return self.gpio(self.wiring.lines[bank])
        return _pins("board", "shift register", f"Q{'ABCDEFGH'[bank]}")

    def channel(self, channel: int) -> list[Joint]:
        return self.gpio(self.wiring.inputs[channel])

    def common(self) -> list[Joint]:
        wiring = self.wiring
        control = (
            [] if wiring.scan == MATRIX else _pins("board", "GPIO", wiring.data, wiring.clock, wiring.latch)
        )
        return control + _pins("board", "the sensors' supply")


class MuxParts(HomeMadeParts):
    """Analog sensors wired by hand, where the only labels are those on the multiplexer modules."""

    def sensor(self, sensor: int) -> list[Joint]:
        return self._under("sensor", sensor) + self.mux_input(sensor)

    def mux_input(self, sensor: int) -> list[Joint]:
        tile, channel = divmod(sensor, 1 << len(self.wiring.select))
        return _tile_pins(tile, "multiplexer", f"C{channel}")

    def mux_output(self, tile: int) -> list[Joint]:
        return _tile_pins(tile, "multiplexer", "SIG")

    def select(self, tile: int, bit: int) -> list[Joint]:
        return _tile_pins(tile, "multiplexer", f"S{bit}")

    def select_source(self, bit: int) -> list[Joint]:
        return self.gpio(self.wiring.select[bit])

    def enable(self, bank: int) -> list[Joint]:
        return _tile_pins(bank, "multiplexer", "EN") + self.gpio(self.wiring.enables[bank])

    def bank(self, bank: int) -> list[Joint]:
        return (
            _tile_pins(bank, "transistor")
            + _tile_pins(bank, "multiplexer", "VCC", "GND", "SIG")
            + self.enable(bank)
        )

    def pull_down(self) -> list[Joint]:
        return _pins("board", "the resistor from the ADC pin to ground")

    def common(self) -> list[Joint]:
        return self.gpio(self.wiring.adc) + _pins("board", "the sensors' supply")


class TileParts(MuxParts):
    """The reference tiles, by their silkscreen."""

    @property
    def _has_carrier(self) -> bool:
        return self.wiring.chip == "rp2"

    def gpio(self, gpio: int) -> list[Joint]:
        return _pins("carrier", "A1", PICO_PINS[gpio]) if self._has_carrier else super().gpio(gpio)

    def sensor(self, sensor: int) -> list[Joint]:
        return _tile_pins(sensor // 16, f"U{sensor % 16 + 1}", 1, 2, 3) + self.mux_input(sensor)

    def mux_input(self, sensor: int) -> list[Joint]:
        return _tile_pins(sensor // 16, "U17", mux_input_pin(sensor % 16))

    def mux_output(self, tile: int) -> list[Joint]:
        return _tile_pins(tile, "U17", 1)

    def select(self, tile: int, bit: int) -> list[Joint]:
        return _tile_pins(tile, "U17", MUX_SELECT_PINS[bit]) + self._ribbon(tile, FIRST_SELECT + bit)

    def enable(self, bank: int) -> list[Joint]:
        return _tile_pins(bank, "U17", 15) + self._ribbon(bank, ENABLE) + self.gpio(self.wiring.enables[bank])

    def bank(self, bank: int) -> list[Joint]:
        parts = (
            _tile_pins(bank, "Q1")
            + _tile_pins(bank, "R1")
            + _tile_pins(bank, "R3")
            + _tile_pins(bank, "U17", 1, 12, 24)
        )
        return self._ribbon(bank, SUPPLY, SENSE) + parts + self.enable(bank)

    def pull_down(self) -> list[Joint]:
        return self._on_carrier("R7")

    def common(self) -> list[Joint]:
        ribbons = [joint for tile in range(len(self.wiring.enables)) for joint in self._ribbon(tile, SENSE)]
        return self.gpio(self.wiring.adc) + self._on_carrier("A1", 36) + self._on_carrier("R6") + ribbons

    def led(self, index: int) -> list[Joint]:
        tile, place = divmod(index, 16)
        own = _tile_pins(tile, f"D{place + 1}", 4, 1, 3)
        if place:
            return own + _tile_pins(tile, f"D{place}", 2)
        own += self._ribbon(tile, LED_IN, FIVE_VOLTS)
        if tile:
            return (
                own
                + _tile_pins(tile - 1, "D16", 2)
                + _tile_pins(tile - 1, "R2")
                + self._ribbon(tile - 1, LED_OUT)
            )
        driver = [joint for part in ("U1", "R5", "F1") for joint in self._on_carrier(part)]
        return own + driver + self.gpio(self.wiring.led_pin) + self._on_carrier("A1", 40)

    def _ribbon(self, tile: int, *pins: int) -> list[Joint]:
        return _tile_pins(tile, "J1", *pins) + self._on_carrier(f"J{tile + 1}", *pins)

    def _on_carrier(self, part: str, *pins: int) -> list[Joint]:
        return _pins("carrier", part, *pins) if self._has_carrier else []


def parts_of(wiring: Wiring) -> HomeMadeParts:
    if wiring.scan != TILES:
        return GridParts(wiring)
    # A user's own file may bear a profile's name, so the shape must fit too.
    gpios = {*wiring.select, *wiring.enables, wiring.adc, wiring.led_pin}
    fits = len(wiring.select) == len(MUX_SELECT_PINS) and (wiring.chip != "rp2" or gpios <= PICO_PINS.keys())
    return TileParts(wiring) if wiring.name in TILE_PROFILES and fits else MuxParts(wiring)
