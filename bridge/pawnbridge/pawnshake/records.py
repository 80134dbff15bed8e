"""Records: what a player signs, and its forms on the wire and under the signature."""

import struct
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import chess

from pawnbridge.pawnshake import keys
from pawnbridge.pawnshake.encoding import HASH_BYTES, U64_MAX, Invalid, Reader, digest, varint
from pawnbridge.pawnshake.genesis import Genesis
from pawnbridge.pawnshake.movecode import MAX_CODE

HEADER_TAG = b"PSREC001"
NOTHING_SEEN = bytes(HASH_BYTES)


class Op(IntEnum):
    """The ops that are not moves."""

    RESIGN = 218
    DRAW_OFFER = 219
    DRAW_ACCEPT = 220
    DRAW_DECLINE = 221
    TAKEBACK_OFFER = 222
    TAKEBACK_ACCEPT = 223
    TAKEBACK_DECLINE = 224
    ABORT = 225
    FLAGGED = 226
    FLAG_CLAIM = 227
    END = 229
    ACK = 230
    DISPUTE = 231
    RESUME = 232
    CANCEL = 233


LEAVING = b"\x01"
OPPONENT_GONE = b"\x02"
_OPS = frozenset(Op)


def signer_byte(color: chess.Color) -> bytes:
    return b"\x00" if color == chess.WHITE else b"\x01"


def read_signer(reader: Reader) -> chess.Color:
    return reader.uint(1, 1) == 0


@dataclass(frozen=True, slots=True)
class Record:
    seq: int
    seen: int
    at: int
    op: int
    args: bytes = b""
    signature: bytes = b""  # the compact form keeps only each player's last

    @property
    def is_move(self) -> bool:
        return self.op <= MAX_CODE

    @classmethod
    def read(cls, reader: Reader, *, signed: bool = True) -> Self:
        seq, seen, at, op = reader.varint(), reader.varint(), reader.varint(), reader.uint(1)
        if not seq:
            raise Invalid("a record is numbered 0")
        args = _read_args(reader, op)
        return cls(seq, seen, at, op, args, reader.take(keys.SIGNATURE_BYTES) if signed else b"")

    def unsigned(self) -> bytes:
        return varint(self.seq) + varint(self.seen) + varint(self.at) + bytes([self.op]) + self.args

    def encode(self) -> bytes:
        return self.unsigned() + self.signature

    def body(self, prev: bytes, seen_hash: bytes, ply: int, legal: int) -> bytes:
        common = struct.pack(">32sI32sIB", prev, self.seen, seen_hash, self.at, self.op) + self.args
        return common + struct.pack(">HB", ply, legal) if self.is_move else common


def _read_args(reader: Reader, op: int) -> bytes:
    start = reader.offset
    if op == Op.END:
        reader.take(2)
    elif op == Op.DISPUTE:
        reader.take(1)
        reader.varint(U64_MAX)
    elif op == Op.CANCEL:
        if reader.take(1) not in (LEAVING, OPPONENT_GONE):
            raise Invalid("a game is cancelled for an unknown reason")
    elif op > MAX_CODE and op not in _OPS:
        raise Invalid(f"op {op} is not a player's")
    return reader.since(start)


@dataclass(frozen=True, slots=True)
class Head:
    """A record's signature in a form that can be checked without the rest of its chain."""

    color: chess.Color
    seq: int
    body_hash: bytes
    signature: bytes

    @classmethod
    def read(cls, reader: Reader) -> Self:
        color, seq = read_signer(reader), reader.varint()
        if not seq:
            raise Invalid("a record is numbered 0")
        return cls(color, seq, reader.take(HASH_BYTES), reader.take(keys.SIGNATURE_BYTES))

    def encode(self) -> bytes:
        return signer_byte(self.color) + varint(self.seq) + self.body_hash + self.signature

    def header(self, genesis_hash: bytes) -> bytes:
        return HEADER_TAG + genesis_hash + signer_byte(self.color) + self.seq.to_bytes(4) + self.body_hash

    def id(self, genesis_hash: bytes) -> bytes:
        return digest(self.header(genesis_hash))

    def check(self, genesis: Genesis) -> None:
        if not keys.verify(genesis.key(self.color), self.header(genesis.hash), self.signature):
            raise Invalid(f"{chess.COLOR_NAMES[self.color].title()}'s signature does not match the records")


@dataclass(frozen=True)
class Fork:
    """Two different records under one number: the evidence on which their signer loses."""

    first: Head
    second: Head

    @classmethod
    def between(cls, one: Head, other: Head) -> Self:
        return cls(*sorted((one, other), key=Head.encode))

    @classmethod
    def read(cls, reader: Reader) -> Self:
        return cls(Head.read(reader), Head.read(reader))

    def encode(self) -> bytes:
        return self.first.encode() + self.second.encode()

    def check(self, genesis: Genesis) -> None:
        first, second = self.first, self.second
        if (first.color, first.seq) != (second.color, second.seq) or first.body_hash >= second.body_hash:
            raise Invalid("the evidence of a fork shows none")
        first.check(genesis)
        second.check(genesis)


@dataclass(frozen=True, slots=True)
class Linked:
    """A record with everything that follows from the records its signer had."""

    record: Record
    head: Head
    id: bytes
    prev: bytes
    seen_hash: bytes
    sees: int  # the highest `seen` in its chain so far, as nothing forces `seen` to rise
    answers_at: int | None  # `at` of the oldest record that this one is the first to acknowledge
    made_in: str  # the position, as FEN
    knew_outage: bool

    @property
    def color(self) -> chess.Color:
        return self.head.color
