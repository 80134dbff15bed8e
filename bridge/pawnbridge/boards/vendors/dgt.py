"""DGT e-Boards with their clock, and the Revelation II, which adds LEDs."""

import re
from collections.abc import Sequence

from pawnbridge.boards.reach import FTDI, Reach, UsbId
from pawnbridge.boards.vendors.dgt_clock import REVELATION_TEXT, Clock
from pawnbridge.boards.vendors.dgt_frames import ASK_BOARD, ASK_VERSION, GO_IDLE, DgtFamily, Frame
from pawnbridge.boards.vendors.driver import A8_FIRST, Context, Leds, Report
from pawnbridge.boards.vendors.looks import by_urgency, without_news
from pawnbridge.lights import Picture
from pawnbridge.sensing.reading import Senses

ASK_SERIAL_NUMBER = b"\x45"
ASK_MAKER = b"\x47"
LEDS_OFF = bytes.fromhex("60 04 00 40 40 00")
_REVELATION = re.compile("revii|revelation", re.IGNORECASE)


class Dgt(DgtFamily):
    kind = "dgt"
    title = "DGT e-Board"
    reach = Reach(baud=9600, usb=(UsbId(0x045B, None, "DGT"), FTDI), port_names="rfcomm|DGT_BT|PCS-REVII")
    probe = ASK_VERSION
    senses = Senses.IDENTITY
    leds = Leds.NONE
    scan_ms = 250
    write_gap_ms = 20
    report_changes = b"\x4b"
    symbols = ".PRNBKQprnbkq..."  # the last three are result markers

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        if re.search("rfcomm|DGT_BT", context.device_name):
            self.scan_ms = 500  # Bluetooth boards scan at half the speed
        if _REVELATION.search(f"{self.kind} {context.device_name}"):
            self._become_revelation()

    def _become_revelation(self) -> None:
        self.title, self.leds = "Revelation II", Leds.SQUARES
        self._clock = Clock(REVELATION_TEXT)

    def reset(self) -> None:
        super().reset()
        self._clock = Clock() if self.leds is Leds.NONE else Clock(REVELATION_TEXT)

    def greet(self) -> Sequence[bytes]:
        return GO_IDLE, ASK_SERIAL_NUMBER, ASK_VERSION, ASK_BOARD, self.report_changes, ASK_MAKER

    def _interpret_own(self, frame: int, payload: bytes) -> list[Report] | None:
        if frame == Frame.CLOCK and len(payload) == 7:
            return self._clock.hear(payload)
        if frame == Frame.MAKER and _REVELATION.search(payload.decode()):
            self._become_revelation()
        return None

    def paint(self, picture: Picture, beat: int) -> Sequence[bytes]:
        if self.leds is Leds.NONE:
            return ()  # any other board would take the bytes of an LED command for commands of their own
        lit = [A8_FIRST.index(square) for square in by_urgency(without_news(picture))]
        if not lit:
            return (LEDS_OFF,)
        # It lights two squares: where to start and, if there is one, the next that has another role.
        roles = [picture[A8_FIRST[index]] for index in lit]
        second = next((index for index, role in zip(lit, roles, strict=True) if role != roles[0]), lit[-1])
        return LEDS_OFF, bytes([0x60, 0x04, 0x01, lit[0], second, 0x00])

    def display(self, now: float) -> bytes:
        return self._clock.next_command(self.scene, now)


class Revelation(Dgt):
    """For a Revelation II that gives itself away neither by its port's name nor by its maker's text."""

    kind = "revelation"
    reach = Reach(baud=9600, by_name_only=True)
