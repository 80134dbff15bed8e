import asyncio
from contextlib import asynccontextmanager

import pytest

from pawnbridge import daemon as daemons
from pawnbridge.boards.base import ScreenBoard
from pawnbridge.bridge import Bridge
from pawnbridge.daemon import Daemon
from pawnbridge.game import Action
from pawnbridge.simulation.board import VirtualBoard
from tests.rig.friends import home_of, playing
from tests.table.seating import Seated


@pytest.fixture
def running(monkeypatch):
    """Starts a daemon as if on a real board, which keeps its pieces from one start to the next."""
    boards = {"screen": ScreenBoard()}

    async def open_board(spec, home, ask=None, wait=True):
        return boards[spec]

    monkeypatch.setattr(daemons, "open_board", open_board)
    monkeypatch.setattr(daemons, "POLL_S", 0.05)

    @asynccontextmanager
    async def running(folder, *, screen=False, wiring="reference"):
        spec, board = str(folder), VirtualBoard(fast=True, wiring=wiring)
        if spec in boards:
            board.pieces.set_board_fen(boards[spec].pieces.board_fen())
        boards[spec] = board
        seat = Seated(board)
        async with Bridge(folder) as seat.bridge:
            seat.bridge.subscribe(seat.take)
            seat.home, seat.daemon = seat.bridge.home, Daemon(seat.bridge, "screen" if screen else spec)
            await seat.daemon.open()
            seat.playing, seat.table = asyncio.create_task(seat.daemon.run()), seat.daemon.table
            if screen:
                board.wait = lambda _: asyncio.sleep(0.005)
            try:
                await seat.until(lambda: seat.table.is_read)
                yield seat
            finally:
                seat.playing.cancel()
                await asyncio.wait([seat.playing])

    return running


@pytest.fixture
async def friends(tmp_path):
    """The folders of two people who have played one game."""
    with home_of(tmp_path / "ann", "Ann") as ann, home_of(tmp_path / "ben", "Ben") as ben:
        async with playing(ann, ben) as (white, black):
            white.opponent.act(Action.RESIGN)
            await asyncio.gather(white.ended(), black.ended())
    return tmp_path / "ann", tmp_path / "ben"
