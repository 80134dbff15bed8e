"""An engine's opinion of a position, within the rules of fair play. Analysis and review ask only here."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

import chess
from chess.engine import Cp, EngineError, Limit, Mate, PovScore, Score, UciProtocol

from pawnbridge.errors import PawnbridgeError
from pawnbridge.opponents.engine import DEFAULT_PROGRAM, answering_within, engine_crash, started_engine
from pawnbridge.opponents.fair_play import FairPlay, require_no_lichess, watch_for_lichess
from pawnbridge.opponents.search import best_lines
from pawnbridge.store.home import Home
from pawnbridge.support.tasks import race

LINE_PLIES = 10
MOST_S = 5  # for an engine whose nodes are slow

T = TypeVar("T")


@dataclass(frozen=True)
class Evaluation:
    score: Score  # from White's side
    line: tuple[chess.Move, ...] = ()

    @property
    def white_share(self) -> float:
        """The points that White can expect, from 0 to 1, as games between people go."""
        return self.score.wdl(model="lichess").expectation()

    def __str__(self) -> str:
        if (mate := self.score.mate()) is None:
            return f"{self.score.score(mate_score=0) / 100:+.2f}"
        return f"{'White' if self.score > Cp(0) else 'Black'} mates in {abs(mate)}" if mate else "Checkmate"


class Evaluator:
    def __init__(self, engine: UciProtocol, home: Home) -> None:
        self._engine, self.fair_play = engine, FairPlay(home)

    async def evaluate(self, line: chess.Board, nodes: int) -> Evaluation:
        """Of the position at the end of this line. Raises Refused if that would not be fair."""
        self.fair_play.require(line)
        if not any(line.legal_moves):
            return Evaluation(PovScore(Mate(0) if line.is_check() else Cp(0), line.turn).white())
        async with answering_within(MOST_S):
            lines = await best_lines(self._engine, line, Limit(nodes=nodes, time=MOST_S), game=self)
        if not lines:
            raise EngineError("it gave no score")
        found = lines[0]
        return Evaluation(found["score"].white(), self._fair_part(line, found.get("pv", [])[:LINE_PLIES]))

    def _fair_part(self, position: chess.Board, moves: list[chess.Move]) -> tuple[chess.Move, ...]:
        """The engine's own line may lead into an unfinished game."""
        board = position.copy(stack=False)
        for count, move in enumerate(moves):
            board.push(move)
            if not move or self.fair_play.objection([board]):
                return tuple(moves[:count])
        return tuple(moves)


def engine_program(home: Home) -> str:
    return home.settings.engine or DEFAULT_PROGRAM


async def with_evaluator(home: Home, work: Callable[[Evaluator], Coroutine[Any, Any, T]]) -> T:
    """The engine runs until the work is done, or a Lichess game begins."""

    async def run() -> T:
        async with started_engine(engine_program(home)) as engine:
            return await race(work(Evaluator(engine, home)), engine_crash(engine))

    require_no_lichess(home)
    try:
        return await race(run(), watch_for_lichess(home))
    except EngineError as error:
        raise PawnbridgeError(f"The engine failed: {error}. Try it again.") from error
