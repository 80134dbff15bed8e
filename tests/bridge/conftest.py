import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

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
        async with AsyncExitStack() as stack:
            seat.bridge, seat.stop = await stack.enter_async_context(Bridge(folder)), stack.aclose
            seat.bridge.subscribe(seat.take)
            seat.home, seat.daemon = seat.bridge.home, Daemon(seat.bridge, "screen" if screen else spec)
            await seat.daemon.open()
            seat.playing, seat.table = asyncio.create_task(seat.daemon.run()), seat.daemon.table
            if screen:
                board.wait = lambda _: asyncio.sleep(0.005)
            stack.push_async_callback(asyncio.wait, [seat.playing])
            stack.callback(seat.playing.cancel)
            await seat.until(lambda: seat.table.is_read)
            yield seat

    return running


@pytest.fixture
async def friends(tmp_path):
    """The folders of two people who have played one game."""
    with home_of(tmp_path / "ann", "Ann") as ann, home_of(tmp_path / "ben", "Ben") as ben:
        async with playing(ann, ben) as (white, black):
            white.opponent.act(Action.RESIGN)
            await asyncio.gather(white.ended(), black.ended())
    return tmp_path / "ann", tmp_path / "ben"


@pytest.fixture
async def people(running, tmp_path):
    async with AsyncExitStack() as stack:
        seats = []
        for name in ("Ann", "Ben", "Cy"):
            home_of(tmp_path / name, name).close()
            seats.append(await stack.enter_async_context(running(tmp_path / name, screen=name != "Ann")))
        yield seats
