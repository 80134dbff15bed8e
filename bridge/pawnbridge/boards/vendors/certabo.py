"""Certabo and TabuTronic boards: chip readers, the Sentio, and the Spectrum's LEDs."""

import re
from collections.abc import Callable, Sequence

import chess

from pawnbridge.boards.links.ble import NORDIC_UART
from pawnbridge.boards.links.spec import CP210X, LinkSpec
from pawnbridge.boards.vendors.driver import (
    A8_FIRST,
    Driver,
    DriverContext,
    LedType,
    Report,
    Reporting,
    SensedPosition,
    Unusable,
    in_order,
)
from pawnbridge.boards.vendors.leds import COLOURS, by_urgency, corners, lit_on_beat, rank_bytes
from pawnbridge.lights import Picture
from pawnbridge.sensing.reading import EMPTY, Senses

CHIP_BYTES = 5
MAX_LINE_BYTES = 2048
SPECTRUM_CHIP = "0200"  # how the ids of its pieces begin
SPECTRUM_CHIPS_NEEDED = 8
FULL_BRIGHTNESS = 0x40
UNCALIBRATED = "This Certabo's pieces are not known yet. Run `pawnbridge calibrate`."
_NUMBERS = re.compile(rb" *(?:[0-9]{1,3} +)*[0-9]{1,3} *")


class Certabo(Driver):
    kind = "certabo"
    title = "Certabo"
    link_spec = LinkSpec(
        baud=38400, dtr=False, usb=(CP210X,), boot_s=3.0, gatt=NORDIC_UART, ble_names="Certabo|Spectrum"
    )
    reporting = Reporting.STREAM
    probe = b""
    senses = Senses.IDENTITY
    leds = LedType.SQUARES
    scan_ms = 250
    write_gap_ms = 750
    has_chips = False
    on_chips: Callable[[Sequence[str]], None] | None = None  # while they are being learnt; a1 first

    def __init__(self, context: DriverContext) -> None:
        super().__init__(context)
        if "spectrum" in context.device_name.casefold():
            self.leds = LedType.COLOUR

    def reset(self) -> None:
        self._unanswered_pictures: int | None = 0  # None once the board has given a letter for one
        self._buffer = b""
        self._at_line_start = False
        self._pieces: dict[str, str] = self.context.learnt or {}

    def feed(self, data: bytes) -> list[Report]:
        *lines, rest = (self._buffer + data).split(b"\r\n")
        reports: list[Report] = []
        for line in lines:
            # Bare line feeds and the letter for the kind of LED turn up anywhere, even within a number.
            _, colon, body = line.translate(None, b"\nLD").rpartition(b":")
            valid = (colon or self._at_line_start) and _NUMBERS.fullmatch(body)
            if valid:
                reports += self._interpret([int(number) for number in body.split()])
            if (valid or line.strip() in (b"D", b"L")) and (b"D" in line or b"L" in line):
                self._unanswered_pictures = None
                if b"D" in line:  # the receipt for a colour frame; a Spectrum may send L as well
                    self.leds = LedType.COLOUR
            self._at_line_start = True
        self._at_line_start &= len(rest) <= MAX_LINE_BYTES
        self._buffer = rest[-MAX_LINE_BYTES:]
        return reports

    def _interpret(self, numbers: list[int]) -> list[Report]:
        if max(numbers) > 255:
            return []
        if len(numbers) == 64 * CHIP_BYTES:
            return [self._read_chips(bytes(numbers).hex(" ", CHIP_BYTES).split())]
        if len(numbers) == 8 and not self.has_chips:
            self.title, self.senses = "TabuTronic Sentio", Senses.OCCUPANCY
            bits = "".join(f"{rank:08b}" for rank in numbers)
            return [SensedPosition(in_order(("x" if bit == "1" else EMPTY for bit in bits), A8_FIRST))]
        return []

    def _read_chips(self, chips: list[str]) -> Report:
        self.has_chips, self.title, self.senses = True, Certabo.title, Senses.IDENTITY
        if sum(chip.startswith(SPECTRUM_CHIP) for chip in chips) >= SPECTRUM_CHIPS_NEEDED:
            self.leds = LedType.COLOUR
        if self.on_chips:
            self.on_chips([chips[A8_FIRST.index(square)] for square in chess.SQUARES])
        elif not self._pieces:
            return Unusable(UNCALIBRATED)
        # Empty squares often carry junk, so an unknown chip is no piece.
        return SensedPosition(in_order((self._pieces.get(chip, EMPTY) for chip in chips), A8_FIRST))

    def paint(self, picture: Picture, beat: int) -> Sequence[bytes]:
        if self.leds is LedType.COLOUR:
            return (_colour_frame(picture),)
        if self._unanswered_pictures is not None:
            self._unanswered_pictures += 1
        if self._unanswered_pictures == 2:
            # The first got no letter, so try colour once. The zero makes it a multiple of 8 bytes.
            return (_colour_frame(picture) + b"\0",)
        return (rank_bytes(lit_on_beat(picture, beat)),)


def _colour_frame(picture: Picture) -> bytes:
    leds = [bytes(3)] * 81
    for square in reversed(by_urgency(picture)):
        for led in corners(chess.square_rank(square), 7 - chess.square_file(square)):
            leds[led] = bytes(level * FULL_BRIGHTNESS // 15 for level in COLOURS[picture[square]])
    return b"\xff\x55" + b"".join(leds) + b"\r\n"
