"""Millennium ChessLink: Exclusive, Supreme, King Performance and eONE."""

import re
from collections.abc import Sequence
from functools import reduce
from operator import xor

import chess

from pawnbridge.boards.links.ble import Gatt
from pawnbridge.boards.links.spec import FTDI, LinkSpec, Medium
from pawnbridge.boards.vendors.driver import (
    A8_FIRST,
    Driver,
    DriverContext,
    LedType,
    Report,
    Reporting,
    SendMessage,
    SensedPosition,
    ValidFrame,
    in_order,
)
from pawnbridge.boards.vendors.leds import NEWS, corners, one_colour
from pawnbridge.lights import Light, Picture
from pawnbridge.sensing.reading import Senses

H1_FIRST = A8_FIRST[::-1]
START = Senses.IDENTITY.view(chess.BaseBoard())
# A scan every 41 ms, and a report when a change has lasted two scans. The board keeps these for good.
REGISTERS = {0x01: 0x14, 0x02: 0x04}
LED_SLOT = 0x0F  # 61 ms for each bit of a pattern
# Lighting e2 and e4 also surrounds e3, so the two ends of a move take turns.
PATTERNS = {
    Light.FROM: 0xF0,
    Light.TO: 0x0F,
    Light.REMOVE: 0x0A,
    Light.ERROR: 0xAA,
    **dict.fromkeys(NEWS, 0x80),
}
LONGEST_REPLY = 67
# An emulator keeps junk, such as other boards' probes, until it has over 1000 bytes. The zeros that are
# left over then swallow one command. No board takes a zero for a command.
FLUSH_ZEROS = 1001
_REPLY = re.compile("(s[.PNBRQKpnbrqk]{64}|[vrw][0-9A-F]{4}|[lx])([0-9A-F]{2})")


def _checksum(text: str) -> str:
    return f"{reduce(xor, text.encode()):02X}"


def encode(text: str) -> bytes:
    """With checksum and odd parity, so that a port set to 8N1 and Bluetooth can share the bytes."""
    return bytes(byte if byte.bit_count() % 2 else byte | 0x80 for byte in (text + _checksum(text)).encode())


class Millennium(Driver):
    kind = "millennium"
    title = "Millennium"
    link_spec = LinkSpec(
        baud=38400,
        dtr=False,
        usb=(FTDI,),
        gatt=Gatt(
            "49535343-fe7d-4ae5-8fa9-9fafd205e455",
            "49535343-8841-43f4-a8d4-ecbe34729bb3",
            ("49535343-1e4d-4bd9-ba61-23c647249616",),
        ),
        ble_names="MILLENNIUM",
        rfcomm_channel=6,
    )
    reporting = Reporting.ON_CHANGE
    probe = encode("V")
    position_request = encode("S")
    senses = Senses.IDENTITY
    leds = LedType.CORNERS
    scan_ms = 82
    write_gap_ms = 100
    _order = H1_FIRST

    def __init__(self, context: DriverContext) -> None:
        super().__init__(context)
        if context.medium is Medium.SERIAL:
            self.flush = bytes(FLUSH_ZEROS) + self.probe

    def reset(self) -> None:
        self._buffer = ""

    def greet(self) -> Sequence[bytes]:
        return self.probe, *(encode(f"R{address:02X}") for address in REGISTERS), self.position_request

    def feed(self, data: bytes) -> list[Report]:
        text = self._buffer + bytes(byte & 0x7F for byte in data).decode()
        reports: list[Report] = []
        while reply := _REPLY.search(text):
            valid = _checksum(reply[1]) == reply[2]
            reports += self._interpret(reply[1][0], reply[1][1:]) if valid else []
            text = text[reply.end() if valid else reply.start() + 1 :]
        self._buffer = text[-LONGEST_REPLY:]
        return reports

    def _interpret(self, letter: str, body: str) -> list[Report]:
        if letter == "s" and self.firmware:  # the model says how far its letters can be trusted
            return [self._position(body)]
        if letter == "v":
            major, minor = bytes.fromhex(body)
            self.firmware = f"{major}.{minor}"
            if major == 2:
                self.title, self.senses = "Millennium eONE", Senses.OCCUPANCY
        if letter == "r":
            address, value = bytes.fromhex(body)
            if REGISTERS.get(address, value) != value:
                return [SendMessage(encode(f"W{address:02X}{REGISTERS[address]:02X}"))]
        return [ValidFrame()]

    def _position(self, letters: str) -> SensedPosition:
        # The cable may be on either side. Once the table turns the squares, they must not turn here too.
        if not (self.target.turned or self.context.settings.turned):
            at_start = (order for order in (H1_FIRST, A8_FIRST) if in_order(letters, order) == START)
            self._order = next(at_start, self._order)
        if self.senses is Senses.OCCUPANCY:
            letters = re.sub("[^.]", "x", letters)
        return SensedPosition(in_order(letters, self._order))

    def paint(self, picture: Picture, beat: int) -> Sequence[bytes]:
        patterns = bytearray(81)
        for square, light in one_colour(picture).items():
            column, row = divmod(self._order.index(square), 8)
            for led in corners(row, column):
                patterns[led] |= PATTERNS.get(light, 0xFF)
        return (encode(f"L{LED_SLOT:02X}{patterns.hex().upper()}" if any(patterns) else "X"),)
