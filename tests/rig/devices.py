"""Simulated commercial boards, written from the protocols and sharing no code with the drivers.

Each has `pieces`, `lift`, `put` and `wait`, so that `boards.virtual.hands.carry_out` can play on it, and
`lit`, the set of squares decoded from the LED commands. tests/rig/wires.py connects them.
"""

import asyncio
import random
import re
import time
from functools import reduce
from operator import xor

import chess

A8_FIRST = [chess.square(file, rank) for rank in range(7, -1, -1) for file in range(8)]
UART = "6e40000{}-b5a3-f393-e0a9-e50e24dcca9e".format


def squares_in(ranks, a_file_bit):
    """Reads eight bytes, the eighth rank first."""
    return {
        chess.square(file, 7 - row)
        for row in range(8)
        for file in range(8)
        if ranks[row] >> abs(a_file_bit - file) & 1
    }


class Device:
    baud = None
    ble_name = None
    gatt = {UART(1): {UART(2): "write", UART(3): "notify"}}  # noqa: RUF012
    period_s = None  # of `tick`
    command = None  # a pattern for one whole message

    def __init__(self):
        self.pieces = chess.BaseBoard()
        self.lit = set()
        self.received = b""
        self.messages = []  # each with its time of arrival
        self.asleep = False
        self.medium = None
        self.transmit = lambda data, channel: None
        self.power_on()

    def power_on(self):
        self.pending, self.lit, self.reporting = b"", set(), False

    def send(self, data, channel=0):
        if not self.asleep:
            self.transmit(data, channel)

    def receive(self, data):
        self.received += data
        self.pending += b"" if self.asleep else data
        while found := re.search(self.command, self.pending, re.DOTALL):
            self.pending = self.pending[found.end() :]
            self.messages.append((time.monotonic(), found[0]))
            self.obey(found[0])

    def tick(self):
        self.send(self.position())

    def changed(self, square):
        pass

    def lift(self, square):
        piece = self.pieces.remove_piece_at(square)
        self.changed(square)
        return piece

    def put(self, square, piece):
        self.pieces.set_piece_at(square, piece)
        self.changed(square)

    async def wait(self, ms):
        await asyncio.sleep(ms / 1000)

    def letters(self, order=A8_FIRST):
        return "".join(piece.symbol() if (piece := self.pieces.piece_at(at)) else "." for at in order)


def dgt_frame(kind, payload):
    return bytes([kind, *divmod(len(payload) + 3, 128), *payload])


class Dgt(Device):
    """With a DGT 3000, unless `has_clock` is cleared.

    Given a `now` in seconds, it takes time to send. Meanwhile it keeps only the last 10 bytes that arrive.
    """

    baud = 9600
    maker = b"Digital Game Technology"
    has_clock = True
    clock_takes_times = True  # only in its mode for computers
    now = None
    busy_until = buffered = 0

    def __init__(self):
        super().__init__()
        self.harmed = False
        self.texts, self.times = [], []

    def code(self, letter):
        return ".PRNBKQprnbkq".index(letter)

    def position(self):
        return dgt_frame(0x86, bytes(map(self.code, self.letters())))

    def changed(self, square):
        if self.reporting:
            self.send(dgt_frame(0x8E, [A8_FIRST.index(square), self.code(self.letters([square]))]))

    def takes_length(self, byte):
        return byte == 0x2B

    def send(self, data, channel=0):
        if self.now:
            self.busy_until = max(self.busy_until, self.now()) + len(data) / 960
        super().send(data, channel)

    def receive(self, data):
        self.received += data
        meanwhile = round((self.busy_until - self.now()) * 960) if self.now else 0
        self.buffered = self.buffered + min(len(data), meanwhile) if meanwhile > 0 else 0
        data = data[max(0, self.buffered - 10) :]
        self.pending += b"" if self.asleep else data
        while self.pending:
            size = 2 + (self.pending + b"\0")[1] if self.takes_length(self.pending[0]) else 1
            if len(self.pending) < size:
                return
            message, self.pending = self.pending[:size], self.pending[size:]
            self.messages.append((time.monotonic(), message))
            self.obey(message)

    def obey(self, message):
        replies = {0x45: (0x91, b"12345"), 0x47: (0x92, self.maker), 0x4D: (0x93, [1, 9])}
        match message[0]:
            case 0x40:
                self.reporting = False
            case 0x42:
                self.send(self.position())
            case 0x43 | 0x44 | 0x4B:
                self.reporting = True
            case 0x2B if self.has_clock and len(message) > 4:
                self.obey_clock(message[3], message[4:-1])
            case byte if byte in replies:
                self.send(dgt_frame(*replies[byte]))
            case byte if byte in (0x49, 0x4A, 0x4E, 0x51, 0x53, 0x54) or byte > 0x7F:
                self.harmed = True

    def obey_clock(self, command, data):
        refused = command == 0x0A and not self.clock_takes_times
        if command == 0x0A and not refused:
            self.times.append(tuple(data))
        elif command in (0x03, 0x0C, 0x0D):
            self.texts.append(data[:-1].decode().strip())
        version = 0x22 if command == 0x09 else 0
        self.send(dgt_frame(0x8D, [0x0A, 0x40 if refused else 0x10, command, 0x0A, version, 0, 0]))


class Revelation(Dgt):
    maker = b"DGT Revelation II"

    def takes_length(self, byte):
        return byte in (0x2B, 0x60)

    def changed(self, square):
        self.lit.discard(square)
        super().changed(square)

    def obey(self, message):
        if message[0] == 0x60:
            self.lit = {A8_FIRST[index] for index in message[3:5]} if message[2] else set()
        super().obey(message)


class Pegasus(Dgt):
    KEY = "0123456789ab"  # made up: no real board takes it
    baud = None
    ble_name = "DGT_Pegasus_12345"

    def power_on(self):
        super().power_on()
        self.unlocked = False

    def code(self, letter):
        return int(letter != ".") if self.unlocked else 0x7F

    def takes_length(self, byte):
        return byte in (0x60, 0x63)

    def changed(self, square):
        if square in self.lit:
            self.lit = set()
        if self.unlocked:
            super().changed(square)

    def obey(self, message):
        match message[0]:
            case 0x63:
                self.unlocked = message[2:-1].hex() == self.KEY
            case 0x60:
                self.lit = {A8_FIRST[index] for index in message[6:-1]}
            case 0x4C:
                self.send(dgt_frame(0xA0, [88, 0, 0, 0, 0, 0, 0, 0, 2]))
            case byte if byte not in (0x43, 0x4B):
                super().obey(message)


class Chessnut(Device):
    _uuid = "1b7e82{}-2877-41c3-b46e-cf057c562023".format
    ble_name = "Chessnut Air\n"
    gatt = {  # noqa: RUF012
        _uuid(61): {_uuid(62): "notify"},
        _uuid(71): {_uuid(72): "write", _uuid(73): "notify"},
    }
    period_s = 0.2
    command = rb"\A(?:[\x21\x29]\x01.|\x0a\x08.{8}|\x0b\x04.{4})"

    def position(self):
        codes = [".qkbpnRPrBNQK".index(letter) for letter in self.letters(range(63, -1, -1))]
        squares = bytes(low | high << 4 for low, high in zip(codes[::2], codes[1::2], strict=True))
        if self.medium == "hid":
            return b"\x01\x3d" + squares + bytes(range(29))
        return b"\x01\x24" + squares + int(time.monotonic() % 60_000).to_bytes(4, "little")

    def tick(self):
        if self.reporting:
            super().tick()

    def obey(self, message):
        if message[0] == 0x21:
            self.reporting = message[2] == 0
        if message[0] == 0x0A:
            self.lit = squares_in(message[2:], a_file_bit=7)
        self.send(b"\x2a\x02\x5f\x00" if message[0] == 0x29 else b"\x23\x01\x00", channel=1)


def millennium_frame(text):
    text += f"{reduce(lambda total, char: total ^ ord(char), text, 0):02X}"
    return bytes(ord(char) | (0 if bin(ord(char)).count("1") % 2 else 0x80) for char in text)


class Millennium(Device):
    baud = 38400
    ble_name = "MILLENNIUM CHESS"
    gatt = {  # noqa: RUF012
        "49535343-fe7d-4ae5-8fa9-9fafd205e455": {
            "49535343-8841-43f4-a8d4-ecbe34729bb3": "write",
            "49535343-1e4d-4bd9-ba61-23c647249616": "notify",
        }
    }
    period_s = 0.041
    command = rb"[\xd3\x58\xd6].{2}|\x52.{4}|\x57.{6}|\x4c.{166}"  # S, X, V, R, W and L, with parity
    version = "0103"

    def __init__(self, cable_left=False):
        super().__init__()
        self.order = A8_FIRST if cable_left else A8_FIRST[::-1]
        self.registers = {"01": "14", "02": "00"}
        self.register_writes = []

    def position(self):
        return millennium_frame("s" + self.letters(self.order))

    def tick(self):
        if self.registers["02"] == "00":
            super().tick()

    def changed(self, square):
        if self.registers["02"] >= "03":
            self.send(self.position())

    def obey(self, message):
        text = bytes(byte & 0x7F for byte in message[:-2]).decode()
        if millennium_frame(text) != message:
            return
        letter, address = text[0], text[1:3]
        if letter == "W":
            self.registers[address] = text[3:]
            self.register_writes.append(text)
        if letter in "LX":
            self.show(bytes.fromhex(text[3:]) or bytes(81))
        register = address + self.registers.get(address, "00")
        bodies = {"S": self.letters(self.order), "V": self.version, "R": register, "W": register}
        self.send(millennium_frame(letter.lower() + bodies.get(letter, "")))

    def show(self, patterns):
        """A square counts as lit if its four corners are ever on together."""
        firsts = {square: 9 * (offset % 8) + offset // 8 for offset, square in enumerate(self.order)}
        self.lit = {
            square
            for square, n in firsts.items()
            if patterns[n] & patterns[n + 1] & patterns[n + 9] & patterns[n + 10]
        }


class MillenniumEmulator(Millennium):
    """Universal-Chess's. All since the last good checksum is one message, until that passes 1000 bytes."""

    baud = None

    def receive(self, data):
        self.received += data
        for byte in data:
            self.pending += bytes([byte & 0x7F])
            text = self.pending.decode()
            if len(text) > 1000:
                self.pending = b""
            elif len(text) > 2 and text[-2:].upper() == f"{reduce(xor, self.pending[:-2]):02X}":
                self.pending = b""
                if text[0] in "SXVRWL":
                    self.obey(millennium_frame(text[:-2]))


class Certabo(Device):
    """Every kind of piece has one chip per place where it may stand at calibration."""

    baud = 38400
    ble_name = "Certabo"
    period_s = 0.25
    command = rb"\A.{8}"
    led_letter = "L"

    def __init__(self):
        super().__init__()
        self.chance = random.Random(1)
        self.chips = {square: self.chip_made_for(square) for square in self.pieces.piece_map()}
        self.spares = {"Q": [self.chip_made_for(chess.D3)], "q": [self.chip_made_for(chess.D6)]}
        self.note = ""

    def chip_made_for(self, square):
        return (59, 0, 114, 170, square + 1)

    def learnt(self):
        """What calibrating with both spare queens stores."""
        table = {chess.D3: "Q", chess.D6: "q"} | chess.BaseBoard().piece_map()
        return {bytes(self.chip_made_for(square)).hex(): str(piece) for square, piece in table.items()}

    def lift(self, square):
        piece = super().lift(square)
        if piece:
            self.spares.setdefault(piece.symbol(), []).append(self.chips.pop(square))
        return piece

    def put(self, square, piece):
        self.lift(square)
        self.chips[square] = (self.spares.get(piece.symbol()) or [(1, 2, 3, 4, 5)]).pop()
        super().put(square, piece)

    def numbers(self):
        def nothing():
            return self.chance.randbytes(5) if self.chance.random() < 0.15 else bytes(5)

        return [number for square in A8_FIRST for number in self.chips.get(square) or nothing()]

    def position(self):
        note, self.note = self.note, ""
        return f":{' '.join(map(str, self.numbers()))} {note}\r\n".encode()

    def obey(self, message):
        self.lit, self.note = squares_in(message, a_file_bit=0), f"\n{self.led_letter}"


class Sentio(Certabo):
    def numbers(self):
        bits = re.sub("[^0]", "1", self.letters().replace(".", "0"))
        return [int(bits[start : start + 8], 2) for start in range(0, 64, 8)]


class Spectrum(Sentio):
    """It takes only colour frames, and D is its receipt for one."""

    command = rb"\xff\x55.{243}\r\n"

    def receive(self, data):
        super().receive(data)
        if b"\xff" not in self.pending:
            self.pending = b""

    def obey(self, message):
        bright = [max(message[2 + 3 * led : 5 + 3 * led]) > 8 for led in range(81)]
        firsts = {square: 9 * (square // 8) + 7 - square % 8 for square in chess.SQUARES}
        self.lit = {at for at, n in firsts.items() if all(bright[n + step] for step in (0, 1, 9, 10))}
        self.note = "\nD"


class SquareOff(Device):
    ble_name = "Squareoff Pro"
    command = rb"[0-9]+#[^*]*\*"

    def position(self):
        bits = (
            str(int(bool(self.pieces.piece_at(8 * rank + file)))) for file in range(8) for rank in range(8)
        )
        return f"30#{''.join(bits)}*".encode()

    def changed(self, square):
        if self.reporting:
            self.send(
                f"0#{chess.square_name(square)}{'d' if self.pieces.piece_at(square) else 'u'}*".encode()
            )

    def obey(self, message):
        if message == b"14#1*":
            self.reporting = True
            self.send(b"14#GO*")
        if message == b"30#R*":
            self.send(self.position())
        if message.startswith(b"25#"):
            self.lit = set(map(chess.parse_square, re.findall("[a-h][1-8]", message.decode())))


class IChessOne(Device):
    baud = 115200
    ble_name = "iChessOne"
    command = rb"CPIRQ|R[PB]|EL.{14}"

    def position(self):
        return b"=p" + bytes.fromhex("".join(f"{'.PNBRQKpnbrqk'.index(one):x}" for one in self.letters()))

    def changed(self, square):
        if self.reporting:
            self.send(self.position())

    def obey(self, message):
        self.reporting |= message == b"CPIRQ"
        if message in (b"RP", b"RB"):
            self.send(self.position() if message == b"RP" else b"=b\x00\x3d")
        if message.startswith(b"EL"):
            bright = message[2] & 0x0E or message[3] & 0xEE
            added = squares_in(message[5:13], a_file_bit=0) if bright else set()
            self.lit = added | (set() if message[14] & 1 else self.lit)
