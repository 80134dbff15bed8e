"""The framing and the commands that DGT's e-Boards share with the Pegasus."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from enum import IntEnum

from pawnbridge.boards.base import Battery
from pawnbridge.boards.vendors.driver import (
    A8_FIRST,
    Answered,
    Driver,
    LedsForgotten,
    Report,
    Reporting,
    Seen,
    Send,
    in_order,
)

GO_IDLE = b"\x40"
ASK_BOARD = b"\x42"
ASK_VERSION = b"\x4d"
HEADER_BYTES = 3
MAX_FRAME_BYTES = 256
# Only a frame's first byte has its top bit set.
_CANDIDATE = re.compile(rb"[\x80-\xff][\x00-\x7f]*")


class Frame(IntEnum):
    BOARD = 0x86
    CLOCK = 0x8D
    SQUARE = 0x8E
    SERIAL_NUMBER = 0x91
    MAKER = 0x92
    VERSION = 0x93
    BATTERY = 0xA0
    KEY_STATE = 0xA5


class DgtFamily(Driver):
    reporting = Reporting.EVENTS
    position_request = ASK_BOARD
    battery_request = b"\x4c"
    symbols: str  # by piece code
    report_changes: bytes
    serial_number: str | None = None

    def reset(self) -> None:
        self._buffer = b""
        self._symbols_seen: list[str] | None = None  # in the board's own order

    @abstractmethod
    def _interpret_own(self, frame: int, payload: bytes) -> list[Report] | None:
        """None leaves the frame to the rules that both boards share."""

    def feed(self, data: bytes) -> list[Report]:
        reports: list[Report] = []
        for frame, payload in self._frames(data):
            own = self._interpret_own(frame, payload)
            reports += self._interpret(frame, payload) if own is None else own
        return reports

    def _frames(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        for candidate in _CANDIDATE.findall(self._buffer + data):
            length = candidate[1] << 7 | candidate[2] if len(candidate) >= HEADER_BYTES else MAX_FRAME_BYTES
            whole = len(candidate) >= length
            self._buffer = b"" if whole or length > MAX_FRAME_BYTES else candidate
            if whole:
                yield candidate[0], candidate[HEADER_BYTES:length]

    def _interpret(self, frame: int, payload: bytes) -> list[Report]:
        match frame, len(payload):
            case Frame.BOARD, 64 if max(payload) < len(self.symbols):
                return self._whole_board([self.symbols[code] for code in payload])
            case Frame.SQUARE, 2 if payload[0] < 64 and payload[1] < len(self.symbols):
                return self._change(payload[0], self.symbols[payload[1]])
            case Frame.VERSION, 2:
                self.firmware = f"{payload[0]}.{payload[1]}"
                return [Answered()]
            case Frame.SERIAL_NUMBER, 5 if payload.isdigit():
                self.serial_number = payload.decode()
                return [Answered()]
            case Frame.BATTERY, 9 if 0 < payload[0] <= 100:
                return [Battery(payload[0], charging=bool(payload[8] & 1))]
        return []

    def _whole_board(self, symbols: list[str]) -> list[Report]:
        # A change that came with no event may mean that the board has restarted, and is idle again.
        unannounced = self._symbols_seen not in (None, symbols)
        self._symbols_seen = symbols
        seen = Seen(in_order(symbols, A8_FIRST))
        return [seen, Send(self.report_changes)] if unannounced else [seen]

    def _change(self, index: int, symbol: str) -> list[Report]:
        if self._symbols_seen is None:
            return []
        self._symbols_seen[index] = symbol
        seen = Seen(in_order(self._symbols_seen, A8_FIRST), whole=False)
        # These boards put out a lit square when it changes.
        return [seen, LedsForgotten()] if A8_FIRST[index] in self.scene.picture else [seen]
