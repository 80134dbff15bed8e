"""Chessnut Air, Air+, Pro and Go, and the Move without its motors.

A message is a type, a length and a payload, with no checksum. Over Bluetooth a position may be cut short,
and replies come on a second channel. So bytes that open with a header always start a message afresh:
dropping a position costs a fifth of a second, while joining two would give a false one.
"""

import re
from collections.abc import Sequence

import chess

from pawnbridge.boards.base import Battery, ButtonPressed
from pawnbridge.boards.links.ble import Gatt
from pawnbridge.boards.links.hid import HidId
from pawnbridge.boards.links.spec import LinkSpec, Medium
from pawnbridge.boards.vendors.driver import (
    Driver,
    DriverContext,
    LedType,
    Report,
    Reporting,
    SensedPosition,
    Unusable,
    ValidFrame,
    in_order,
)
from pawnbridge.boards.vendors.leds import lit_on_beat, rank_bytes
from pawnbridge.game import Game
from pawnbridge.lights import Light, Picture
from pawnbridge.sensing.reading import Senses

STREAM_POSITIONS = bytes.fromhex("21 01 00")
ASK_BATTERY = bytes.fromhex("29 01 00")
ASK_MOVE_BATTERY = bytes.fromhex("41 01 0c")
BLE_POSITION = b"\x01\x24"
SYMBOLS = ".qkbpnRPrBNQK..."  # the last three codes are no pieces
REST_S = 8  # one that was dialled 2 s after a hang-up sent no position until it was switched off
H8_FIRST = range(63, -1, -1)
MAX_CUT_FRAMES = 10
MOVE_COLOURS = {Light.FROM: 3, Light.HINT: 3, Light.TO: 2, Light.WIN: 2}  # 1 red, 2 green, 3 blue
_HEADER = re.compile(rb"\x01\x24|\x23\x01|\x2a\x02|\x0f\x01|\x41\x03")
_UUID = "1b7e82{}-2877-41c3-b46e-cf057c562023".format


def beep(hertz: int, duration_ms: int) -> bytes:
    return b"\x0b\x04" + hertz.to_bytes(2, "big") + duration_ms.to_bytes(2, "big")


class Chessnut(Driver):
    kind = "chessnut"
    title = "Chessnut"
    link_spec = LinkSpec(
        gatt=Gatt(_UUID(71), _UUID(72), (_UUID(62), _UUID(73)), rest_s=REST_S),
        ble_names="Chessnut|Smart Chess",
        hid=HidId(0x2D80, range(0x8000, 0x8700), usage_page=0xFF00),
    )
    reporting = Reporting.STREAM
    stream_request = STREAM_POSITIONS
    probe = battery_request = ASK_BATTERY
    senses = Senses.IDENTITY
    leds = LedType.SQUARES
    scan_ms = 200
    write_gap_ms = 200

    def __init__(self, context: DriverContext) -> None:
        super().__init__(context)
        if context.device_name.casefold().startswith("chessnut move"):
            self.title, self.leds = "Chessnut Move", LedType.COLOUR
            self.probe = self.battery_request = ASK_MOVE_BATTERY

    def reset(self) -> None:
        self._buffer = b""
        self._cut_frames = 0

    def greet(self) -> Sequence[bytes]:
        return (STREAM_POSITIONS,)

    def feed(self, data: bytes) -> list[Report]:
        if self.context.medium is Medium.HID:
            return self._interpret(data)  # one report is one message, padded
        reports: list[Report] = []
        if _HEADER.match(data):
            self._cut_frames += self._buffer.startswith(BLE_POSITION)
            self._buffer = b""
        if self._cut_frames == MAX_CUT_FRAMES:
            self._cut_frames = 0
            reports.append(Unusable("This Bluetooth adapter cuts the Chessnut's messages short. Use USB."))
        rest = self._buffer + data
        while header := _HEADER.search(rest):
            rest = rest[header.start() :]
            length = 2 + rest[1]
            if len(rest) < length:
                break
            message, after = rest[:length], rest[length:]
            runs_into_next = BLE_POSITION in message[2:] and len(after) > 1 and not _HEADER.match(after)
            found = [] if runs_into_next else self._interpret(message)
            reports += found
            rest = after if found else rest[2:]
        self._buffer = rest if header else rest[-1:]
        return reports

    def _interpret(self, message: bytes) -> list[Report]:
        match tuple(message):
            case (0x01, 0x24 | 0x3D, *payload) if len(payload) >= 32:
                codes = [code for byte in payload[:32] for code in (byte & 0x0F, byte >> 4)]
                self._cut_frames = 0
                return [SensedPosition(in_order((SYMBOLS[code] for code in codes), H8_FIRST))]
            case (0x2A, 2, level, flag, *_) if 0 < level & 0x7F <= 100:
                return [Battery(level & 0x7F, charging=level > 0x7F or flag == 1)]
            case (0x41, 3, 0x0C, 0 | 1 as charging, percent) if percent <= 100:
                return [Battery(percent, bool(charging))]
            case (0x0F, 1, 1 | 2 as button, *_):
                return [ButtonPressed("new game" if button == 2 else "other")]
            case (0x23, 1, 0 | 1, *_) | (0x2A, 2, 0, _, *_):
                return [ValidFrame()]
        return []

    def paint(self, picture: Picture, beat: int) -> Sequence[bytes]:
        lit = lit_on_beat(picture, beat)
        if self.leds is LedType.SQUARES:
            return (b"\x0a\x08" + rank_bytes(square ^ 7 for square in lit),)  # file a in the top bit
        codes = [MOVE_COLOURS.get(picture[square], 1) if square in lit else 0 for square in chess.SQUARES]
        return (b"\x43\x20" + bytes(codes[square] | codes[square - 1] << 4 for square in H8_FIRST[::2]),)

    def announce(self, game: Game) -> bytes:
        return beep(2000, 500) if game.outcome else beep(1000, 100)
