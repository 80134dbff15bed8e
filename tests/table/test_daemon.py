import asyncio
from contextlib import asynccontextmanager

import chess
import pytest
from pawnbridge.table.daemon import Daemon

from pawnbridge.boards.base import ScreenBoard
from pawnbridge.errors import Refused
from pawnbridge.events import Challenged
from pawnbridge.game import Action, TimeControl
from pawnbridge.lights import Light
from pawnbridge.opponents import friend
from pawnbridge.opponents.recorder import Recorder
from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.store.database import StoreError
from pawnbridge.store.home import Home
from pawnbridge.support.tasks import race
from pawnbridge.table import daemon as daemons
from tests.rig.friends import LOOPBACK, home_of, playing
from tests.rig.games import FOOLS_MATE
from tests.rig.seat import until
from tests.table.seating import Seated


@pytest.fixture
def running(monkeypatch):
    """Starts a daemon as if on a real board, which keeps its pieces from one start to the next."""
    boards = {"screen": ScreenBoard()}

    async def open_board(spec, home, ask=None, wait=True):
        return boards[spec]

    monkeypatch.setattr(daemons, "open_board", open_board)

    @asynccontextmanager
    async def running(folder):
        spec, board = str(folder), VirtualBoard(fast=True)
        if spec in boards:
            board.pieces.set_board_fen(boards[spec].pieces.board_fen())
        boards[spec] = board
        with Home(folder) as home:
            seat = Seated(board)
            seat.daemon = Daemon(home, spec, None, seat.take)
            seat.playing = asyncio.create_task(seat.daemon.run())
            await seat.daemon.opened.wait()
            seat.table = seat.daemon.table
            try:
                await seat.until(lambda: seat.table.station.is_read)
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


def plies(seat):
    game = seat.table.game
    return [ply.move.uci() for ply in game.plies] if game else None


@pytest.mark.parametrize("challenger", [0, 1])
async def test_friends_play_with_no_screen_across_restarts(running, friends, challenger):
    async with running(friends[0]) as ann, running(friends[1]) as ben:
        asker, asked = (ben, ann) if challenger else (ann, ben)
        await asker.kings_to(chess.D4, chess.E4)
        await asked.until(lambda: asked.board.lit.get(chess.D4) == Light.OFFER)
        assert [event.name for event in asked.of(Challenged)] == [asker.daemon.home.player_name]
        await asked.kings_to(chess.D4, chess.E4)
        for seat in (ann, ben):
            await seat.until(lambda seat=seat: plies(seat) == [] and seat.table.view().presence.here)
        await ben.move("e2e4")
        await ann.until(lambda: plies(ann) == ["e2e4"])
    async with running(friends[0]) as ann, running(friends[1]) as ben:
        await ann.until(lambda: Light.TO in ann.board.lit.values())
        await ann.move("e2e4")
        await ann.move("e7e5")
        await ben.until(lambda: plies(ben) == ["e2e4", "e7e5"])
        await ann.kings_to(chess.F3, chess.G4)
        await ben.until(lambda: not ben.daemon.busy)
        assert ben.daemon.latest().heading.outcome.result == "1-0"


async def test_a_game_stays_aside_across_a_restart(running, tmp_path):
    async with running(tmp_path) as seat:
        seat.daemon.start(lambda: Recorder.new(seat.daemon.home))
        await seat.until(lambda: plies(seat) == [])
        await seat.move("e2e4")
        seat.table.put_aside()
    async with running(tmp_path) as seat:
        await seat.until(lambda: plies(seat))
        await seat.move("e7e5")
        assert (plies(seat), seat.table.view().aside) == (["e2e4"], True)


async def test_recording_goes_on_with_the_next_game(running, tmp_path):
    async with running(tmp_path) as seat:
        seat.daemon.start(lambda: Recorder.new(seat.daemon.home))
        for _ in range(2):
            await seat.until(lambda: plies(seat) == [])
            for move in FOOLS_MATE:
                await seat.move(move.uci())
            await seat.until(lambda: plies(seat) is None)
            for move in FOOLS_MATE:
                await seat.move(move.uci()[2:] + move.uci()[:2])
    with Home(tmp_path) as home:
        assert [entry.heading.outcome.reason for entry in home.games.entries()] == ["checkmate"] * 2


async def test_a_timed_game_is_not_pushed_off_the_table(running, friends):
    async with running(friends[0]) as ann, running(friends[1]) as ben:
        ann.daemon.start(lambda: friend.host(ann.daemon.home, None, TimeControl(600_000, 0), LOOPBACK))
        await ann.until(lambda: ann.table.view().invite)
        ben.daemon.start(lambda: friend.join(ben.daemon.home, ann.table.view().invite))
        await ann.until(lambda: plies(ann) == [])
        with pytest.raises(Refused, match="timed game"):
            ann.daemon.start(lambda: Recorder.new(ann.daemon.home))


async def test_one_game_is_not_played_in_two_places(running, tmp_path):
    async with running(tmp_path) as first:
        first.daemon.start(lambda: Recorder.new(first.daemon.home))
        await first.until(lambda: plies(first) == [])
        await first.move("e2e4")
        with Home(tmp_path) as home:
            second = Daemon(home, "screen", None, lambda _: None)
            task = asyncio.create_task(second.run())
            await first.until(lambda: "Another pawnbridge" in second.problem)
            task.cancel()
            await asyncio.wait([task])


async def test_games_that_are_asked_for_in_a_rush_leave_the_last_at_the_table(running, tmp_path):
    async with running(tmp_path) as seat:
        for turns, name in enumerate("ABCDEF"):
            seat.daemon.start(lambda name=name: Recorder.new(seat.daemon.home, name))
            for _ in range(6 - turns):
                await asyncio.sleep(0)
        await seat.until(lambda: seat.table.game and seat.table.game.white == "F")
        await seat.move("e2e4")
        assert (plies(seat), seat.daemon.problem) == (["e2e4"], "")


async def test_a_result_stays_lit_while_the_next_recording_waits(running, tmp_path):
    async with running(tmp_path) as seat:
        seat.daemon.start(lambda: Recorder.new(seat.daemon.home))
        await seat.until(lambda: plies(seat) == [])
        for move in FOOLS_MATE:
            await seat.move(move.uci())
        await seat.until(lambda: plies(seat) is None and seat.board.lit.get(chess.A8) == Light.WIN)


async def test_a_store_that_fails_is_a_problem_to_show(running, tmp_path, monkeypatch):
    def damaged(**_):
        raise StoreError("The database is damaged.")

    async with running(tmp_path) as seat:
        monkeypatch.setattr(seat.daemon.home.games, "entries", damaged)
        assert not seat.daemon.offers_rematch
        seat.daemon.use_screen(True)
        await seat.until(lambda: seat.daemon.table is not seat.table)
        assert seat.daemon.problem == "The database is damaged."


async def test_one_of_several_boards_can_be_chosen(home, monkeypatch):
    boards = {"Left": VirtualBoard(fast=True), "Right": VirtualBoard(fast=True)}

    async def open_board(spec, home, ask, wait):
        return list(boards.values())[ask(list(boards))]

    monkeypatch.setattr(daemons, "open_board", open_board)
    daemon = Daemon(home, "auto", None, lambda _: None)

    async def choose():
        assert await until(lambda: daemon.boards_found) == ["Left", "Right"]
        daemon.choose_board("Right")
        await until(lambda: daemon.table.station.board.present is boards["Right"])

    await race(daemon.run(), choose())


async def test_changing_the_board_says_that_an_invitation_has_lapsed(running, tmp_path):
    async with running(tmp_path) as seat:
        seat.daemon.start(lambda: friend.host(seat.daemon.home, None, None, LOOPBACK))
        await seat.until(lambda: seat.table.view().invite)
        seat.daemon.use_screen(True)
        await seat.until(lambda: not seat.daemon.busy)
        assert "Start it again" in seat.daemon.problem
