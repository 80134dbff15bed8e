"""A board's electronics at pin level. The firmware sees only GPIOs, as it does on a real chip."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import chess

from pawnboard.leds import LOOKS
from pawnboard.wiring import FULL_SCALE, SHIFT, TILES, UNUSED, Wiring
from pawnbridge.lights import Light, Picture

REST_LEVEL = 2016  # half the supply, less what the resistors before the ADC take
PIECE_LEVEL = 1350  # from rest, for a centred magnet
POWER_ON_US = 330
SETTLE_US = 10
FIELD_RADIUS_MM = 6.4  # fits a 10 x 2 mm disc 7 mm above the sensor
_LIGHTS = {colour: Light(role) for role, (colour, _, _) in LOOKS.items()}


@dataclass(frozen=True)
class Magnet:
    strength: float = 1.0  # negative if it is upside down
    off_centre_mm: float = 0.0

    @property
    def field(self) -> float:
        return self.strength * math.exp(-((self.off_centre_mm / FIELD_RADIUS_MM) ** 2))


class Circuit(ABC):
    """`built` says how it is soldered, which need not be what the firmware was told."""

    def __init__(self, built: Wiring) -> None:
        self.built = built
        self.pieces = chess.BaseBoard.empty()
        self.odd_magnets: dict[chess.Square, Magnet] = {}  # of the pieces on these squares
        self.driven: dict[int, int] = {}  # the level of each GPIO that is an output
        self.chain = bytes(len(built.led_squares) * len(built.led_order))
        self.now_us = 0
        self._changed_us: dict[int, int] = {}

    def output(self, gpio: int, level: int, open_drain: bool = False) -> Callable[[int], object]:
        self.drive(gpio, level)
        return partial(self.drive, gpio)

    def input(self, gpio: int, pull_up: bool) -> Callable[[], int]:
        return lambda: int(self.level(gpio) > FULL_SCALE // 2)

    def analog(self, gpio: int) -> Callable[[], int]:
        return lambda: self.level(gpio) << 4

    def strip(self, gpio: int) -> Callable[[bytearray], object]:
        self.drive(gpio, 0)
        return partial(self.shift_into_leds, gpio)

    def release(self) -> None:
        self.driven.clear()

    def sleep_us(self, duration: int) -> None:
        self.now_us += duration

    def drive(self, gpio: int, level: int) -> None:
        self.driven[gpio] = level
        self._changed_us[gpio] = self.now_us

    def steady_us(self, gpio: int) -> int:
        return self.now_us - self._changed_us.get(gpio, 0)

    @abstractmethod
    def level(self, gpio: int) -> int:
        """The voltage on an input, from 0 to FULL_SCALE."""

    def magnet(self, sensor: int) -> float:
        """1 under a good white piece, -1 under a good black one, and 0 under none."""
        square = self.built.squares[sensor]
        colour = None if square == UNUSED else self.pieces.color_at(square)
        if colour is None:
            return 0
        field = self.odd_magnets[square].field if square in self.odd_magnets else 1
        return field if colour else -field

    def working_leds(self) -> int:
        return len(self.built.led_squares)

    def shift_into_leds(self, gpio: int, data: bytearray) -> None:
        if gpio == self.built.led_pin:
            self.chain = bytes(data[: len(self.chain)]) + self.chain[len(data) :]

    def colours(self) -> dict[chess.Square, tuple[int, int, int]]:
        """Red, green and blue of each square that is lit."""
        order = self.built.led_order
        red, green, blue = (self.chain[order.index(colour) :: len(order)] for colour in "RGB")
        working = self.built.led_squares[: self.working_leds()]
        shown = zip(working, zip(red, green, blue, strict=True), strict=False)
        return {square: colour for square, colour in shown if square != UNUSED and any(colour)}

    def picture(self) -> Picture:
        """What the LEDs mean to someone who looks at them. A colour of no role is left out."""
        picture = {}
        for square, (red, green, blue) in self.colours().items():
            unit = math.gcd(red, green, blue)
            if light := _LIGHTS.get((red // unit, green // unit, blue // unit)):
                picture[square] = light
        return picture


class TileCircuit(Circuit):
    """Hall sensors behind multiplexers, whose outputs join at the ADC above a resistor to ground."""

    def level(self, gpio: int) -> int:
        built, driven = self.built, self.driven
        channel = 0
        for bit, line in enumerate(built.select):
            if self.steady_us(line) < SETTLE_US:
                return 0
            channel |= driven.get(line, 0) << bit
        outputs = [
            self.sensor_output(tile << len(built.select) | channel)
            for tile, enable in enumerate(built.enables)
            if driven.get(enable) == 0 and self.steady_us(enable) >= POWER_ON_US
        ]
        return sum(outputs) // len(outputs) if outputs and gpio == built.adc else 0

    def sensor_output(self, sensor: int) -> int:
        return REST_LEVEL + int(PIECE_LEVEL * self.magnet(sensor)) * self.built.polarity[sensor]


class GridCircuit(Circuit):
    """Switches with diodes. The lines come from GPIOs, or from a shift register."""

    def __init__(self, built: Wiring) -> None:
        super().__init__(built)
        self._shifted = self._latched = 0

    def drive(self, gpio: int, level: int) -> None:
        rises = level and not self.driven.get(gpio)
        super().drive(gpio, level)
        if rises and self.built.scan == SHIFT:
            if gpio == self.built.clock:
                self._shifted = (self._shifted << 1 | self.driven.get(self.built.data, 0)) & 0xFF
            elif gpio == self.built.latch:
                self._latched = self._shifted

    def active_lines(self) -> list[int]:
        built = self.built
        if built.scan == SHIFT:
            return [line for line in range(8) if self._latched >> line & 1 == built.active]
        return [line for line, gpio in enumerate(built.lines) if self.driven.get(gpio) == built.active]

    def level(self, gpio: int) -> int:
        inputs = self.built.inputs
        closed = gpio in inputs and any(
            self.magnet(line * len(inputs) + inputs.index(gpio)) for line in self.active_lines()
        )
        return 0 if closed else FULL_SCALE


def circuit_for(built: Wiring) -> Circuit:
    return TileCircuit(built) if built.scan == TILES else GridCircuit(built)
