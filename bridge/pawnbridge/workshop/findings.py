"""What a check concludes."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

import chess


class CheckResult(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAULT = "fault"
    UNTESTED = "untested"


@dataclass(frozen=True)
class Joint:
    """A place to look at, as the silkscreen names it."""

    where: str  # "tile 2", "carrier" or "board"
    part: str
    pin: str = ""


@dataclass(frozen=True)
class Finding:
    check: str  # a stable name, for programs
    verdict: CheckResult
    summary: str
    remedy: str = ""
    squares: tuple[str, ...] = ()
    suspects: tuple[Joint, ...] = ()  # the likeliest first


def _finding(
    verdict: CheckResult,
    check: str,
    summary: str,
    remedy: str = "",
    squares: Iterable[chess.Square] = (),
    suspects: Iterable[Joint] = (),
) -> Finding:
    names = tuple(chess.square_name(square) for square in sorted(squares))
    return Finding(check, verdict, summary, remedy, names, tuple(dict.fromkeys(suspects)))


ok = partial(_finding, CheckResult.OK)
warning = partial(_finding, CheckResult.WARNING)
fault = partial(_finding, CheckResult.FAULT)
untested = partial(_finding, CheckResult.UNTESTED)


def name_squares(squares: Iterable[chess.Square]) -> str:
    """Such as "e4, g7", or "a1-d4" for a whole block."""
    ordered = sorted(squares)
    if len(ordered) > 2 and set(ordered) == block(ordered[0], ordered[-1]):
        return f"{chess.square_name(ordered[0])}-{chess.square_name(ordered[-1])}"
    return ", ".join(map(chess.square_name, ordered))


def block(corner: chess.Square, opposite: chess.Square) -> set[chess.Square]:
    low_rank, high_rank = sorted(map(chess.square_rank, (corner, opposite)))
    low_file, high_file = sorted(map(chess.square_file, (corner, opposite)))
    return {
        chess.square(file, rank)
        for file in range(low_file, high_file + 1)
        for rank in range(low_rank, high_rank + 1)
    }


def name_joints(joints: Iterable[Joint]) -> str:
    """Such as "tile 2: U5 pin 1/2, U17 pin 5; carrier: J2 pin 13"."""
    places: dict[str, dict[str, list[str]]] = {}
    for joint in joints:
        places.setdefault(joint.where, {}).setdefault(joint.part, []).append(joint.pin)
    return "; ".join(
        f"{where}: " + ", ".join(_name_part(part, pins) for part, pins in parts.items())
        for where, parts in places.items()
    )


def _name_part(part: str, pins: list[str]) -> str:
    return f"{part} pin {'/'.join(pins)}" if all(pins) else part
