"""What move reading reports. Times are on the board's clock."""

from dataclasses import dataclass

import chess

from pawnbridge.game import Result


@dataclass(frozen=True)
class Made:
    """A move was made at this board."""

    t_ms: int
    move: chess.Move
    seen_ms: int | None = None  # when it was first shown, if there is a hold


@dataclass(frozen=True)
class Rewound:
    """Only the first `ply_count` moves of the position's stack still stand."""

    t_ms: int
    ply_count: int


@dataclass(frozen=True)
class ResultShown:
    """Both kings were put in the centre."""

    t_ms: int
    result: Result


@dataclass(frozen=True)
class SetUpAgain:
    """The pieces were set up for a new game."""

    t_ms: int


Finding = Made | Rewound | ResultShown | SetUpAgain
