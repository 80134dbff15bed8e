"""Eight strengths for any UCI engine, most of them far below what its own rating option reaches.

A level looks only so far ahead, misjudges each of the engine's best few moves a little, and now and then
does not look at all. None of this depends on time, so a level is as strong on any computer.
"""

import random
from dataclasses import dataclass

import chess
from chess.engine import EngineError, InfoDict, Limit, PlayResult, UciProtocol

from pawnbridge.errors import Refused
from pawnbridge.opponents.search import best_lines

CANDIDATES = 4
MATE_CP = 1_000_000
MATE_STEP = 100  # so that no misjudgement puts a mate off for ever


@dataclass(frozen=True)
class Level:
    depth: int  # plies
    error_cp: int  # the standard deviation of its misjudgement
    random_share: float  # of its moves


LEVELS = {
    1: Level(1, 300, 0.7),
    2: Level(1, 200, 0.35),
    3: Level(1, 150, 0.14),
    4: Level(2, 70, 0.02),
    5: Level(4, 55, 0),
    6: Level(5, 25, 0),
    7: Level(7, 15, 0),
    8: Level(9, 4, 0),
}


def level_numbered(number: int) -> Level:
    if number not in LEVELS:
        raise Refused(f"The level must be from {min(LEVELS)} to {max(LEVELS)}.")
    return LEVELS[number]


async def play_at_level(
    engine: UciProtocol,
    board: chess.Board,
    level: Level,
    dice: random.Random,
    *,
    game: object,
    most_s: float | None = None,
) -> PlayResult:
    """Its `info` has the score of the best move, whichever is played."""
    found = await best_lines(
        engine, board, Limit(depth=level.depth, time=most_s), count=CANDIDATES, game=game
    )
    lines = [line for line in found if line.get("pv")]
    if not lines:
        raise EngineError("it does not report its lines, which a level needs")

    def judged(line: InfoDict) -> float:
        score = line["score"].relative
        if score.is_mate():
            return score.score(mate_score=MATE_CP) * MATE_STEP
        return score.score(mate_score=MATE_CP) + dice.gauss(0, level.error_cp)

    if dice.random() < level.random_share:
        return PlayResult(dice.choice(list(board.legal_moves)), None, lines[0])
    return PlayResult(max(lines, key=judged)["pv"][0], None, lines[0])
