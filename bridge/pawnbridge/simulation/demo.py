"""Two virtual boards and two bridges on loopback, with simulated players who follow a script."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NoReturn, Self

import chess

from pawnbridge.bridge import Bridge
from pawnbridge.errors import PawnbridgeError
from pawnbridge.events import Ended, Event, Moved
from pawnbridge.game import Action, Game, Outcome, forced_outcome
from pawnbridge.pgn import PgnGame, parse_pgn, read_pgn
from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.store.home import Home
from pawnbridge.support.tasks import race
from pawnbridge.table.states import TableState
from pawnbridge.table.table import Table

THINK_MS = 300
_UNFINISHED = Outcome("*", "unfinished")
_ENDINGS = {
    "1-0": [(chess.BLACK, Action.RESIGN)],
    "0-1": [(chess.WHITE, Action.RESIGN)],
    "1/2-1/2": [(chess.WHITE, Action.OFFER_DRAW), (chess.BLACK, Action.ACCEPT_DRAW)],
}

# Made up to show every kind of light: en passant, promotion, castling on both wings, check and mate.
BUILT_IN = """
1. e4 Nf6 2. e5 d5 3. exd6 Nc6 4. dxc7 e6 5. cxd8=Q+ Nxd8 6. d4 Be7 7. Nc3 O-O 8. Bg5 Nc6 9. Qd3 h6
10. O-O-O hxg5 11. h4 Nd5 12. hxg5 Nxc3 13. Qh7# 1-0
"""


@dataclass(frozen=True)
class Script:
    moves: list[chess.Move]
    result: str

    @classmethod
    def load(cls, pgn: Path | None) -> Self:
        return cls.of(next(read_pgn(pgn) if pgn else parse_pgn(BUILT_IN, "the built-in game")))

    @classmethod
    def of(cls, game: PgnGame) -> Self:
        if game.board.chess960 or game.board.root() != chess.Board():
            raise PawnbridgeError(
                "That game has a FEN of its own, or is Chess960. Choose one from the start position."
            )
        return cls(game.board.move_stack, game.result)


@dataclass
class DemoSide:
    color: chess.Color
    bridge: Bridge
    board: VirtualBoard
    table: Table


class Demo:
    """`emit` gets each side's colour with its table's events."""

    def __init__(self, script: Script, fast: bool, emit: Callable[[chess.Color, Event], None]) -> None:
        self.game: Game | None = None  # as White last reported it
        self.sides: list[DemoSide] = []  # White first
        self._script, self._fast, self._emit = script, fast, emit
        self._stirred = asyncio.Event()

    @asynccontextmanager
    async def set_up(self) -> AsyncIterator[Self]:
        async with AsyncExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pawnbridge-demo-")))
            for color in (chess.WHITE, chess.BLACK):
                name = chess.COLOR_NAMES[color].title()
                home, board = stack.enter_context(Home(folder / name)), VirtualBoard(self._fast)
                home.change_settings(name=name, turned=False)
                bridge = await stack.enter_async_context(Bridge(home))
                bridge.subscribe(partial(self._on_event, color))
                self.sides.append(DemoSide(color, bridge, board, await bridge.add_table(board)))
            yield self

    async def play(self) -> Game:
        failures = (self._watch(side) for side in self.sides)
        game = await race(self._play_both_sides(), self._direct(), *failures)
        await asyncio.gather(*(side.board.wait(THINK_MS) for side in self.sides))  # for the result's lights
        return game

    async def _play_both_sides(self) -> Game:
        white, black = self.sides
        hosted = await white.bridge.start(white.table, "friend", color="white", listen="127.0.0.1:0")
        await self._until(lambda: hosted.invite.invite or hosted.error)
        if hosted.error:
            raise hosted.error
        joined = await black.bridge.start(black.table, "friend", mode="join", invite=hosted.invite.invite)
        await self._until(
            lambda: hosted.error or joined.error or (hosted.done.is_set() and joined.done.is_set())
        )
        if error := hosted.error or joined.error:
            raise error
        await self._until(lambda: all(side.table.state is TableState.ENDED for side in self.sides))
        assert hosted.game
        return hosted.game

    async def _watch(self, side: DemoSide) -> NoReturn:
        raise await side.table.failed()

    def _on_event(self, color: chess.Color, event: Event) -> None:
        self._stirred.set()
        if color == chess.WHITE and isinstance(event, Moved | Ended):
            self.game = event.game
        self._emit(color, event)

    async def _until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._stirred.clear()
            await self._stirred.wait()

    def _stands_at(self, ply_count: int) -> bool:
        """Whether both bridges have so many moves, and both boards show them."""
        for side in self.sides:
            game = side.table.game
            if not game or len(game.plies) != ply_count or not _shows(side.board.pieces, game.position()):
                return False
        return True

    async def _direct(self) -> Game:
        """Returns only for a script that has no result."""
        moves, board = self._script.moves, chess.Board()
        for count, move in enumerate(moves):
            await self._until(partial(self._stands_at, count))
            side = self.sides[count % 2]
            await side.board.wait(THINK_MS)
            side.table.enter(move)
            board.push(move)
            if forced_outcome(board):
                await asyncio.Event().wait()
        await self._until(partial(self._stands_at, len(moves)))
        for color, action in _ENDINGS.get(self._script.result, ()):
            side = self.sides[0 if color else 1]
            await self._until(partial(_may, side, action))
            side.table.act(action)
        if self._script.result in _ENDINGS:
            await asyncio.Event().wait()
        game = self.sides[0].table.game
        assert game
        game = replace(game, outcome=_UNFINISHED)
        self._on_event(chess.WHITE, Ended(game, _UNFINISHED))
        return game


def _may(side: DemoSide, action: Action) -> bool:
    game = side.table.game
    return game is not None and action in game.actions


def _shows(pieces: chess.BaseBoard, position: chess.Board) -> bool:
    return chess.BaseBoard.__eq__(pieces, position)
