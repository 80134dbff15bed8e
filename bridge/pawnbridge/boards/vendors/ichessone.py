"""iChessOne."""

import re
from collections.abc import Iterable, Sequence

import chess

from pawnbridge.boards.base import Battery
from pawnbridge.boards.links.ble import NORDIC_UART
from pawnbridge.boards.links.spec import LinkSpec
from pawnbridge.boards.vendors.driver import (
    A8_FIRST,
    Driver,
    LedType,
    Report,
    Reporting,
    SensedPosition,
    in_order,
)
from pawnbridge.boards.vendors.leds import COLOURS, by_urgency, rank_bytes
from pawnbridge.lights import Picture
from pawnbridge.sensing.reading import Senses

REPORT_CHANGES = b"CPIRQ"
SYMBOLS = ".PNBRQKpnbrqk"
BRIGHTNESS = 8
UNTIL_REPLACED = 0xFF
LONGEST_REPLY = 34
# No pair of piece codes spells "=", so a position that was cut short cannot swallow the next.
_REPLY = re.compile(rb"=p([^=]{32})|=b([\x00\x01])([\x00-\x64])")


def _light(squares: Iterable[chess.Square], colour: tuple[int, int, int], replace: bool) -> bytes:
    red, green, blue = colour
    shade = [BRIGHTNESS << 4 | red, green << 4 | blue]
    return b"EL" + bytes([*shade, 0, *rank_bytes(squares), 0, replace, UNTIL_REPLACED])


class IChessOne(Driver):
    kind = "ichessone"
    title = "iChessOne"
    link_spec = LinkSpec(baud=115200, gatt=NORDIC_UART, ble_names="iChessOne")
    reporting = Reporting.ON_CHANGE
    probe = position_request = b"RP"
    battery_request = b"RB"
    senses = Senses.IDENTITY
    leds = LedType.COLOUR
    scan_ms = 100
    write_gap_ms = 50  # commands have no terminator: only a pause parts them

    def reset(self) -> None:
        self._buffer = b""

    def greet(self) -> Sequence[bytes]:
        return REPORT_CHANGES, self.position_request

    def feed(self, data: bytes) -> list[Report]:
        data, end = self._buffer + data, 0
        reports: list[Report] = []
        for reply in _REPLY.finditer(data):
            end = reply.end()
            if reply[1] is None:
                reports.append(Battery(reply[3][0], charging=reply[2] == b"\x01"))
            elif max(codes := [int(digit, 16) for digit in reply[1].hex()]) < len(SYMBOLS):
                reports.append(SensedPosition(in_order((SYMBOLS[code] for code in codes), A8_FIRST)))
        self._buffer = data[end:][-LONGEST_REPLY:]
        return reports

    def paint(self, picture: Picture, beat: int) -> Sequence[bytes]:
        """A command has one colour, so the first replaces the picture and the others add to it."""
        layers: dict[tuple[int, int, int], list[chess.Square]] = {}
        for square in by_urgency(picture):
            layers.setdefault(COLOURS[picture[square]], []).append(square)
        commands = [_light(lit, colour, index == 0) for index, (colour, lit) in enumerate(layers.items())]
        return commands or [_light((), (0, 0, 0), replace=True)]
