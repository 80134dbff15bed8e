"""No board at all: the player types or clicks each move."""

import asyncio

from pawnbridge.boards.base import Board, EmitBoardEvent
from pawnbridge.game import Game
from pawnbridge.lights import Picture


class ScreenBoard(Board):
    has_pieces = False

    async def run(self, emit: EmitBoardEvent) -> None:
        await asyncio.Event().wait()

    def read_at(self, t_ms: int) -> None:
        """There is nothing to read."""

    def show(self, picture: Picture) -> None:
        """There is nothing to light."""

    def follow(self, game: Game | None, turned: bool = False) -> None:
        """There is nothing to keep in step."""
