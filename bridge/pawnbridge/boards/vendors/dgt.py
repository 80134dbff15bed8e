"""DGT e-Boards with their clock, the Revelation II, which adds LEDs, and the framing of all DGT boards."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from enum import IntEnum

from pawnbridge.boards.base import Battery
from pawnbridge.boards.links.spec import FTDI, LinkSpec, UsbId
from pawnbridge.boards.vendors.dgt_clock import REVELATION_TEXT, DgtClock
from pawnbridge.boards.vendors.driver import (
    A8_FIRST,
    Driver,
    DriverContext,
    LedsForgotten,
    LedType,
    Report,
    Reporting,
    SendMessage,
    SensedPosition,
    ValidFrame,
    in_order,
)
from pawnbridge.boards.vendors.leds import by_urgency, without_news
from pawnbridge.lights import Picture
from pawnbridge.sensing.reading import Senses

GO_IDLE = b"\x40"
ASK_BOARD = b"\x42"
ASK_VERSION = b"\x4d"
HEADER_BYTES = 3
MAX_FRAME_BYTES = 256
# Only a frame's first byte has its top bit set.
_CANDIDATE = re.compile(rb"[\x80-\xff][\x00-\x7f]*")


class DgtFrame(IntEnum):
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
            case DgtFrame.BOARD, 64 if max(payload) < len(self.symbols):
                return self._whole_board([self.symbols[code] for code in payload])
            case DgtFrame.SQUARE, 2 if payload[0] < 64 and payload[1] < len(self.symbols):
                return self._change(payload[0], self.symbols[payload[1]])
            case DgtFrame.VERSION, 2:
                self.firmware = f"{payload[0]}.{payload[1]}"
                return [ValidFrame()]
            case DgtFrame.SERIAL_NUMBER, 5 if payload.isdigit():
                self.serial_number = payload.decode()
                return [ValidFrame()]
            case DgtFrame.BATTERY, 9 if 0 < payload[0] <= 100:
                return [Battery(payload[0], charging=bool(payload[8] & 1))]
        return []

    def _whole_board(self, symbols: list[str]) -> list[Report]:
        # A change that came with no event may mean that the board has restarted, and is idle again.
        unannounced = self._symbols_seen not in (None, symbols)
        self._symbols_seen = symbols
        seen = SensedPosition(in_order(symbols, A8_FIRST))
        return [seen, SendMessage(self.report_changes)] if unannounced else [seen]

    def _change(self, index: int, symbol: str) -> list[Report]:
        if self._symbols_seen is None:
            return []
        self._symbols_seen[index] = symbol
        seen = SensedPosition(in_order(self._symbols_seen, A8_FIRST), whole=False)
        # These boards put out a lit square when it changes.
        return [seen, LedsForgotten()] if A8_FIRST[index] in self.target.picture else [seen]


ASK_SERIAL_NUMBER = b"\x45"
ASK_MAKER = b"\x47"
LEDS_OFF = bytes.fromhex("60 04 00 40 40 00")
_REVELATION = re.compile("revii|revelation", re.IGNORECASE)


class Dgt(DgtFamily):
    kind = "dgt"
    title = "DGT e-Board"
    link_spec = LinkSpec(
        baud=9600, usb=(UsbId(0x045B, None, "DGT"), FTDI), port_names="rfcomm|DGT_BT|PCS-REVII"
    )
    probe = ASK_VERSION
    senses = Senses.IDENTITY
    leds = LedType.NONE
    scan_ms = 250
    write_gap_ms = 100  # it keeps only 10 bytes while it sends, and a position takes 70 ms
    report_changes = b"\x4b"
    symbols = ".PRNBKQprnbkq..."  # the last three are result markers

    def __init__(self, context: DriverContext) -> None:
        super().__init__(context)
        if re.search("rfcomm|DGT_BT", context.device_name):
            self.scan_ms = 500  # Bluetooth boards scan at half the speed
        if _REVELATION.search(f"{self.kind} {context.device_name}"):
            self._become_revelation()

    def _become_revelation(self) -> None:
        self.title, self.leds = "Revelation II", LedType.SQUARES
        self._clock = DgtClock(REVELATION_TEXT)

    def reset(self) -> None:
        super().reset()
        self._long_replies = 0
        self._clock = DgtClock() if self.leds is LedType.NONE else DgtClock(REVELATION_TEXT)

    def greet(self) -> Sequence[bytes]:
        return GO_IDLE, ASK_SERIAL_NUMBER, ASK_VERSION, ASK_BOARD, self.report_changes, ASK_MAKER

    def _interpret_own(self, frame: int, payload: bytes) -> list[Report] | None:
        self._long_replies += frame in (DgtFrame.BOARD, DgtFrame.MAKER)
        if frame == DgtFrame.CLOCK and len(payload) == 7:
            return self._clock.hear(payload)
        if frame == DgtFrame.MAKER and _REVELATION.search(payload.decode()):
            self._become_revelation()
        return None

    def paint(self, picture: Picture, beat: int) -> Sequence[bytes]:
        if self.leds is LedType.NONE:
            return ()  # any other board would take the bytes of an LED command for commands of their own
        lit = [A8_FIRST.index(square) for square in by_urgency(without_news(picture))]
        if not lit:
            return (LEDS_OFF,)
        # It lights two squares: where to start and, if there is one, the next that has another role.
        roles = [picture[A8_FIRST[index]] for index in lit]
        second = next((index for index, role in zip(lit, roles, strict=True) if role != roles[0]), lit[-1])
        return LEDS_OFF, bytes([0x60, 0x04, 0x01, lit[0], second, 0x00])

    def display(self, now: float) -> bytes:
        # The greeting draws two long replies, during which the board cannot take a text.
        return self._clock.next_command(self.target, now) if self._long_replies >= 2 else b""


class Revelation(Dgt):
    """For a Revelation II that gives itself away neither by its port's name nor by its maker's text."""

    kind = "revelation"
    link_spec = LinkSpec(baud=9600, by_name_only=True)
