"""The DGT Pegasus. It stays locked until it is given a key, which DGT issues and the player sets."""

import re
from collections.abc import Sequence

from pawnbridge.boards.links.ble import NORDIC_UART
from pawnbridge.boards.links.spec import LinkSpec
from pawnbridge.boards.vendors.dgt import ASK_BOARD, ASK_VERSION, GO_IDLE, DgtFamily, DgtFrame
from pawnbridge.boards.vendors.driver import A8_FIRST, LedType, Report, Unusable, ValidFrame
from pawnbridge.boards.vendors.leds import by_urgency, without_news
from pawnbridge.lights import Picture
from pawnbridge.sensing.reading import Senses

LEDS_OFF = bytes.fromhex("60 02 00 00")
LOCKED, UNCALIBRATED = b"\x7f" * 64, b"\x01" * 64
UNLOCK = b"\x63\x07"
KEY_TRIES = 3
# It lights the listed squares one after another.
ALTERNATING, SWEEPING, AS_IF_TOGETHER = 0x02, 0x08, 0x40
UNTIL_REPLACED, BRIGHTEST = 0, 1


class Pegasus(DgtFamily):
    kind = "pegasus"
    title = "DGT Pegasus"
    link_spec = LinkSpec(gatt=NORDIC_UART, ble_names="DGT_PEGASUS")
    probe = ASK_BOARD
    senses = Senses.OCCUPANCY
    leds = LedType.SQUARES
    scan_ms = 100
    write_gap_ms = 50
    slow_greeting_gap_ms = 1500
    report_changes = b"\x44"
    symbols = ".x"
    _locked_answers = 0

    def greet(self) -> Sequence[bytes]:
        key = bytes.fromhex(re.sub("[ :]", "", self.context.settings.pegasus_key))
        unlock = [UNLOCK + key + b"\x00"] if key else []
        return *unlock, GO_IDLE, ASK_BOARD, self.report_changes, ASK_VERSION

    def without_secrets(self, message: bytes) -> bytes:
        return UNLOCK.ljust(len(message), b"\0") if message.startswith(UNLOCK) else message

    def _interpret_own(self, frame: int, payload: bytes) -> list[Report] | None:
        if frame == DgtFrame.KEY_STATE and payload in (b"\x00", b"\x01"):
            return [ValidFrame()] if payload[0] else self._locked()
        if frame == DgtFrame.BOARD and payload == LOCKED:
            return self._locked()
        if frame == DgtFrame.BOARD and payload == UNCALIBRATED:
            return [Unusable("The Pegasus sees a piece on every square. Calibrate it as its manual says.")]
        if frame == DgtFrame.BOARD:
            self._locked_answers = 0
        return None

    def _locked(self) -> list[Report]:
        self._locked_answers += 1
        if not self.context.settings.pegasus_key:
            why = "it needs a developer key from DGT, and pawnbridge has none. Put yours in"
        elif self._locked_answers >= KEY_TRIES:
            why = "it refuses the key. Check"
        else:
            return [ValidFrame()]
        return [Unusable(f"The Pegasus is locked: {why} pegasus_key in settings.toml.")]

    def paint(self, picture: Picture, beat: int) -> Sequence[bytes]:
        lit = [A8_FIRST.index(square) for square in by_urgency(without_news(picture))]
        if not lit:
            return (LEDS_OFF,)
        speed = ALTERNATING if len(lit) <= 2 else SWEEPING if len(lit) <= 4 else AS_IF_TOGETHER
        return (bytes([0x60, len(lit) + 5, 0x05, speed, UNTIL_REPLACED, BRIGHTEST, *lit, 0x00]),)
