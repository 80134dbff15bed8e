"""Profiles: the numbers that govern a game. A name stands for one set of values."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import chess

from pawnbridge.pawnshake.encoding import U64_MAX, Invalid, Reader, string, varint
from pawnbridge.start import STANDARD_START, Start

ANY_START = "pawnbridge-start/1"


class Key(IntEnum):
    J_MIN_MS = 1
    J_RTT_MULT = 2
    SAMPLE_WINDOW = 3
    PAUSE_BUDGET_MS = 4
    PING_INTERVAL_MS = 5
    RATE_TOLERANCE_PPM = 6
    CHECKPOINT_INTERVAL_MS = 7
    AWAY_AFTER_MS = 8
    LEAVE_WITH_ARBITER = 9
    LEAVE_OFFLINE = 10
    FREE_FIRST_MOVES = 11
    TAKEBACKS = 12
    REPORT_WAIT_DAYS = 13
    HANDLING_MS = 64
    VARIANT = 65  # 0 standard, 1 Chess960
    FEN = 66  # this and the next keys, eight characters each


@dataclass(frozen=True)
class Profile:
    name: str
    values: Mapping[int, int]

    def __getitem__(self, key: Key) -> int:
        return self.values.get(key, 0)

    def encode(self) -> bytes:
        pairs = (varint(key) + varint(value) for key, value in sorted(self.values.items()))
        return string(self.name) + varint(len(self.values)) + b"".join(pairs)

    @classmethod
    def read(cls, reader: Reader) -> Self:
        name = reader.string()
        pairs = [(reader.varint(U64_MAX), reader.varint(U64_MAX)) for _ in range(reader.varint(255))]
        if pairs != sorted(dict(pairs).items()):
            raise Invalid("the profile's keys do not rise")
        return cls(name, dict(pairs))


_COMMON: dict[int, int] = {
    Key.J_RTT_MULT: 2,
    Key.SAMPLE_WINDOW: 16,
    Key.RATE_TOLERANCE_PPM: 1000,
    Key.CHECKPOINT_INTERVAL_MS: 10_000,
    Key.LEAVE_WITH_ARBITER: 1,
    Key.LEAVE_OFFLINE: 0,
    Key.FREE_FIRST_MOVES: 1,
    Key.TAKEBACKS: 1,
    Key.REPORT_WAIT_DAYS: 7,
}

PAWNBRIDGE = Profile(
    "pawnbridge/1",
    {
        **_COMMON,
        Key.J_MIN_MS: 1000,
        Key.PAUSE_BUDGET_MS: 300_000,
        Key.PING_INTERVAL_MS: 2000,
        Key.AWAY_AFTER_MS: 600_000,
        Key.HANDLING_MS: 3000,
    },
)


def profile_for(start: Start) -> Profile:
    """Another start takes another name, so a program that knows only the usual one declines the game."""
    if start.is_standard:
        return PAWNBRIDGE
    fen = start.fen.encode()
    pieces = {Key.FEN + at // 8: int.from_bytes(fen[at : at + 8]) for at in range(0, len(fen), 8)}
    return Profile(ANY_START, {**PAWNBRIDGE.values, Key.VARIANT: int(start.chess960), **pieces})


def start_of(profile: Profile) -> Start:
    """The start in its one accepted spelling. Whether the profile has that is for `profile_for` to show."""
    if profile.name != ANY_START:
        return STANDARD_START
    pieces = (value.to_bytes(8) for key, value in sorted(profile.values.items()) if key >= Key.FEN)
    try:
        fen = b"".join(pieces).replace(b"\0", b"").decode("ascii")
        return Start.of(chess.Board(fen, chess960=bool(profile[Key.VARIANT])))
    except ValueError as error:
        raise Invalid("its start position cannot be read") from error


def whitepawn(initial_ms: int, increment_ms: int, rated: bool = False) -> Profile:
    """The published profile, whose patience depends on the game's speed."""
    speed = sum(initial_ms + 40 * increment_ms >= limit for limit in (180_000, 480_000, 1_500_000))
    return Profile(
        "whitepawn/1",
        {
            **_COMMON,
            Key.J_MIN_MS: 30,
            Key.PAUSE_BUDGET_MS: (2000, 5000, 10_000, 20_000)[speed],
            Key.PING_INTERVAL_MS: 250,
            Key.AWAY_AFTER_MS: (15_000, 30_000, 60_000, 120_000)[speed],
            Key.TAKEBACKS: int(not rated),
        },
    )
