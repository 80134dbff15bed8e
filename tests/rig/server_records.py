"""A server's records: their forms, and their places in the order. No game played here has a server."""

import struct
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import chess

from pawnbridge.pawnshake import keys
from pawnbridge.pawnshake.encoding import U64_MAX, Invalid, Reader, varint
from pawnbridge.pawnshake.records import HEADER_TAG, Record

SERVER = b"\x02"  # as the signer in a header or a head
FLAG, ABANDON, RESULT = 240, 241, 242


@dataclass(frozen=True)
class ServerRecord:
    seq: int
    seen_white: int
    seen_black: int
    at: int
    op: int
    args: bytes
    signature: bytes

    @classmethod
    def read(cls, reader: Reader) -> Self:
        seq, seen_white, seen_black, at = (reader.varint() for _ in range(4))
        op, start = reader.uint(1), reader.offset
        if op not in (FLAG, ABANDON, RESULT):
            raise Invalid(f"op {op} is not a server's")
        reader.take(1)
        if op == RESULT:
            reader.take(1)
            for _ in chess.COLORS:
                reader.varint(U64_MAX)
        return cls(
            seq, seen_white, seen_black, at, op, reader.since(start), reader.take(keys.SIGNATURE_BYTES)
        )

    def encode(self) -> bytes:
        numbers = b"".join(map(varint, (self.seq, self.seen_white, self.seen_black, self.at)))
        return numbers + bytes([self.op]) + self.args + self.signature

    def body(self, prev: bytes, white_hash: bytes, black_hash: bytes) -> bytes:
        seen = (self.seen_white, white_hash, self.seen_black, black_hash)
        return struct.pack(">32sI32sI32sIB", prev, *seen, self.at, self.op) + self.args


def with_verdicts(
    order: Iterable[tuple[chess.Color, Record]], verdicts: Sequence[ServerRecord]
) -> Iterator[tuple[chess.Color, Record] | ServerRecord]:
    """The players' canonical order, with each verdict placed as soon as all that it has seen is."""
    players, waiting = iter(order), deque(verdicts)
    placed: Counter[chess.Color] = Counter()
    while waiting:
        if waiting[0].seen_white <= placed[chess.WHITE] and waiting[0].seen_black <= placed[chess.BLACK]:
            yield waiting.popleft()
        elif following := next(players, None):
            placed[following[0]] += 1
            yield following
        else:
            raise Invalid("a verdict answers a record that is missing")
    yield from players


def header_bytes(genesis_hash: bytes, signer: bytes, seq: int, body_hash: bytes) -> bytes:
    return HEADER_TAG + genesis_hash + signer + seq.to_bytes(4) + body_hash


def head_bytes(signer: bytes, seq: int, body_hash: bytes, signature: bytes) -> bytes:
    return signer + varint(seq) + body_hash + signature
