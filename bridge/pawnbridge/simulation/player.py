"""The simulated player at a virtual board, so that typed and dragged moves still pass through the sensors."""

import asyncio
from collections.abc import Callable

import chess

from pawnbridge.errors import Refused
from pawnbridge.events import View
from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.simulation.hands import carry_out

LOOK_MS = 600  # at the LEDs, before carrying out the opponent's move
GLANCE_MS = 100
MAX_GLANCES = 150


class SimulatedPlayer:
    def __init__(
        self,
        board: VirtualBoard,
        view: Callable[[], View],
        answer: Callable[[chess.Move], None],
        end_hold: Callable[[], None],
        end_set_up: Callable[[], None],
    ) -> None:
        self._board, self._view, self._answer = board, view, answer
        self._end_hold, self._end_set_up = end_hold, end_set_up
        self._wanted: tuple[chess.Board, chess.Move] | None = None
        self._nudged = asyncio.Event()

    def make(self, position: chess.Board, move: chess.Move) -> None:
        if self._wanted and self._wanted[0] == position:
            raise Refused("A move is already being made.")
        self._wanted = (position, move)
        self.nudge()

    def nudge(self) -> None:
        self._nudged.set()

    async def run(self) -> None:
        while True:
            await self._nudged.wait()
            self._nudged.clear()
            view, wanted = self._view(), self._wanted
            if view.checking or view.aside or not (view.game or view.words):
                continue
            if self._board.pieces.board_fen() != view.position.board_fen():
                await self._catch_up(view)
            elif view.set_up_by_kinds:
                self._end_set_up()
            elif wanted and view.setting_up:
                continue
            elif wanted and view.can_move and wanted[0] == view.position:
                await self._make(*wanted)
            else:
                self._wanted = None
                continue
            self.nudge()

    async def _make(self, position: chess.Board, move: chess.Move) -> None:
        wanted = self._wanted
        await carry_out(self._board, position, move)
        self._end_hold()  # a typed move has none
        for _ in range(MAX_GLANCES):
            view = self._view()
            if view.position != position or not view.can_move:
                break
            if move in view.choices:
                self._answer(move)
                break
            if view.held:
                self._end_hold()
            await self._board.wait(GLANCE_MS)
        if self._wanted is wanted:
            self._wanted = None

    async def _catch_up(self, view: View) -> None:
        await self._board.wait(LOOK_MS)
        pieces, game = self._board.pieces, view.game
        if game and game.plies:
            before = game.position(len(game.plies) - 1)
            if before.board_fen() == pieces.board_fen():
                await carry_out(self._board, before, game.plies[-1].move)
                return
        wrong = [at for at in chess.SQUARES if pieces.piece_at(at) != view.position.piece_at(at)]
        for square in wrong:
            if pieces.piece_at(square):
                self._board.lift(square)
        await self._board.wait(LOOK_MS)
        for square in wrong:
            if piece := view.position.piece_at(square):
                self._board.put(square, piece)
