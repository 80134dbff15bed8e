"""Free analysis: the player moves for both sides, back and forth, and the engine's line follows."""

import asyncio
from collections.abc import Sequence

import chess

from pawnbridge.errors import Refused
from pawnbridge.events import Prompt
from pawnbridge.game import Action, Game
from pawnbridge.opponents.base import OpponentListener
from pawnbridge.opponents.engine import find_program
from pawnbridge.opponents.fair_play import RECHECK_S, FairPlay
from pawnbridge.opponents.hints import hint
from pawnbridge.opponents.study.evaluation import Evaluation, Evaluator, engine_program, with_evaluator
from pawnbridge.opponents.study.unstored import STOPPED, UnstoredGame
from pawnbridge.store.home import Home
from pawnbridge.support.tasks import race

NODES = (40_000, 1_500_000)  # a first look, and a longer one. Then the processor rests.


class Analysis(UnstoredGame):
    def __init__(
        self,
        home: Home,
        line: chess.Board,
        onward: Sequence[chess.Move] = (),
        game: Game | None = None,
    ) -> None:
        """It begins at the end of `line`. `onward` are the moves that the stored `game` went on with."""
        super().__init__()
        find_program(engine_program(home))
        if why := FairPlay(home).objection([line]):  # the rest is checked once the table is free
            raise Refused(why)
        self.home, self._line = home, line
        self._names = (game.white, game.black) if game else ("White", "Black")
        self._seat = "black" if game and game.color is chess.BLACK else "white"
        self._game_moves = [*line.move_stack, *onward]
        self._furthest = self._game_moves  # what going forward follows
        self._found: Evaluation | str = ""  # or why there is none
        self._hints = 0

    async def run(self, listener: OpponentListener) -> None:
        self._listener = listener
        await with_evaluator(self.home, self._follow)

    def move(self, move: chess.Move) -> None:
        self._require_legal(move)
        self._go_to([*self._board.move_stack, move])

    def act(self, action: Action) -> None:
        action.require_among(self._game.actions)
        count = len(self._game.plies)
        if action is Action.STOP:
            self._finish(STOPPED)
        elif action is Action.HINT:
            self._hints += 1
            self._listener.emit(self._prompt())
        else:
            self._go_to(self._furthest[: count + 1 if action is Action.FORWARD else max(0, count - 1)])

    def rewind(self, ply_count: int) -> None:
        self._go_to(self._board.move_stack[:ply_count])

    def _go_to(self, moves: list[chess.Move]) -> None:
        """Back on the game's own moves, going forward follows the game again."""
        lines = (self._game_moves, self._furthest, moves)
        self._furthest = next(line for line in lines if line[: len(moves)] == moves)
        self._set_moves(moves)
        self._found, self._hints = "", 0
        self._show()

    async def _follow(self, evaluator: Evaluator) -> None:
        evaluator.fair_play.require(self._line)
        await self._begin(self._line, None, self._names)
        self._show()
        while not self._game.outcome:
            self._changed.clear()
            await race(self._changed.wait(), self._look(evaluator))

    async def _look(self, evaluator: Evaluator) -> None:
        line = self._board.copy()
        try:
            for nodes in NODES:
                self._report(await evaluator.evaluate(line, nodes))
            while True:  # a game against a person may yet come here
                await asyncio.sleep(RECHECK_S)
                evaluator.fair_play.require(line)
        except Refused as refusal:
            self._report(str(refusal))
            await asyncio.sleep(RECHECK_S)

    def _report(self, found: Evaluation | str) -> None:
        if not self._changed.is_set():
            self._found = found
            self._listener.emit(self._prompt())

    def _actions(self) -> Sequence[Action]:
        return Action.HINT, Action.BACK, Action.FORWARD, Action.STOP

    def _prompt(self) -> Prompt:
        found, state = self._found, {"mode": "analysis", "title": "Analysis", "seat": self._seat}
        if isinstance(found, str):
            return Prompt(found, study=state)
        line = self._board.variation_san(found.line)
        study = {**state, "score": str(found), "white_share": found.white_share, "line": line}
        if self._hints and found.line:
            given = hint(self._board, found.line[0], self._hints)
            return Prompt(given.words, given.picture, study)
        return Prompt(f"{found}: {line}" if line else str(found), study=study)
