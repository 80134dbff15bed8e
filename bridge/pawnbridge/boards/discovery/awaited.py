"""Stands in for a board that was named but does not answer yet, so that it can be switched on late."""

from collections.abc import Awaitable, Callable

from pawnbridge.boards.base import Board, Disconnected, EmitBoardEvent
from pawnbridge.boards.links.link import LinkError
from pawnbridge.boards.redial import redial_pauses
from pawnbridge.game import Game
from pawnbridge.lights import Picture


class AwaitedBoard(Board):
    def __init__(self, find: Callable[[], Awaitable[Board]], why: str) -> None:
        self._find, self._why = find, why
        self._board: Board | None = None
        self._wishes: dict[str, Callable[[Board], None]] = {}

    @property
    def present(self) -> Board:
        return self._board or self

    async def run(self, emit: EmitBoardEvent) -> None:
        pauses = redial_pauses()
        while self._board is None:
            emit(Disconnected(self._why))
            try:
                self._board = await self._find()
            except LinkError as error:
                self._why = str(error)
                await pauses.pause()
        for wish in self._wishes.values():
            wish(self._board)
        await self._board.run(emit)

    def read_at(self, t_ms: int) -> None:
        self._pass_on("read_at", lambda board: board.read_at(t_ms))

    def show(self, picture: Picture) -> None:
        self._pass_on("show", lambda board: board.show(picture))

    def follow(self, game: Game | None, turned: bool = False) -> None:
        self._pass_on("follow", lambda board: board.follow(game, turned))

    def _pass_on(self, topic: str, wish: Callable[[Board], None]) -> None:
        self._wishes[topic] = wish
        if self._board:
            wish(self._board)
