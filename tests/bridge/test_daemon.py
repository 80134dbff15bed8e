import asyncio

import chess
import pytest

from pawnbridge import daemon as daemons
from pawnbridge.bridge import Bridge
from pawnbridge.daemon import Daemon
from pawnbridge.errors import PawnbridgeError, Refused
from pawnbridge.events import Challenged, Notice
from pawnbridge.lights import Light
from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.store.database import StoreError
from pawnbridge.store.home import Home
from tests.rig.friends import LOOPBACK
from tests.rig.games import FOOLS_MATE
from tests.rig.seat import until
from tests.table.seating import begin


@pytest.mark.parametrize("challenger", [0, 1])
async def test_friends_play_with_no_screen_across_restarts(running, friends, challenger):
    async with running(friends[0]) as ann, running(friends[1]) as ben:
        asker, asked = (ben, ann) if challenger else (ann, ben)
        await asker.kings_to(chess.D4, chess.E4)
        await asked.until(lambda: asked.board.lit.get(chess.D4) == Light.OFFER)
        assert [event.name for event in asked.of(Challenged)] == [asker.home.player_name]
        await asked.kings_to(chess.D4, chess.E4)
        for seat in (ann, ben):
            await seat.until(lambda seat=seat: seat.plies == [] and seat.table.view().presence.here)
        await ben.move("e2e4")
        await ann.until(lambda: ann.plies == ["e2e4"])
    async with running(friends[0]) as ann, running(friends[1]) as ben:
        await ann.until(lambda: Light.TO in ann.board.lit.values())
        await ann.move("e2e4")
        await ann.move("e7e5")
        await ben.until(lambda: ben.plies == ["e2e4", "e7e5"])
        await ann.kings_to(chess.F3, chess.G4)
        await ben.until(lambda: ben.plies is None)
        assert ben.home.games.find(None).heading.outcome.result == "1-0"


async def test_a_game_stays_aside_across_a_restart(running, tmp_path):
    async with running(tmp_path) as seat:
        await seat.start("record")
        await seat.until(lambda: seat.plies == [])
        await seat.move("e2e4")
        seat.table.put_aside()
    async with running(tmp_path) as seat:
        await seat.until(lambda: seat.plies)
        await seat.move("e7e5")
        assert (seat.plies, seat.table.view().aside) == (["e2e4"], True)


async def test_recording_goes_on_with_the_next_game(running, tmp_path):
    async with running(tmp_path) as seat:
        await seat.start("record")
        for _ in range(2):
            await seat.until(lambda: seat.plies == [])
            for move in FOOLS_MATE:
                await seat.move(move.uci())
            await seat.until(lambda: seat.plies is None)
            for move in FOOLS_MATE:
                await seat.move(move.uci()[2:] + move.uci()[:2])
    with Home(tmp_path) as home:
        assert [entry.heading.outcome.reason for entry in home.games.entries()] == ["checkmate"] * 2


async def test_a_timed_game_is_not_pushed_off_the_table(running, friends):
    async with running(friends[0]) as ann, running(friends[1]) as ben:
        await ann.start("friend", time="10", listen=LOOPBACK)
        await ann.until(lambda: ann.table.view().invite)
        await ben.start("friend", mode="join", invite=ann.table.view().invite)
        await ann.until(lambda: ann.plies == [])
        with pytest.raises(Refused, match="timed game"):
            await ann.start("record")


async def test_one_game_is_not_played_in_two_places(running, tmp_path):
    async with running(tmp_path) as first:
        await first.start("record")
        await first.until(lambda: first.plies == [])
        await first.move("e2e4")
        async with Bridge(tmp_path) as second:
            with pytest.raises(PawnbridgeError, match="Another pawnbridge"):
                await second.play(await second.add_table("screen"))


async def test_games_that_are_asked_for_in_a_rush_leave_the_last_at_the_table(running, tmp_path):
    async with running(tmp_path) as seat:
        for turns, name in enumerate("ABCDEF"):
            await seat.start("record", white=name)
            for _ in range(6 - turns):
                await asyncio.sleep(0)
        await seat.until(lambda: seat.table.game and seat.table.game.white == "F")
        await seat.move("e2e4")
        assert (seat.plies, seat.table.problem) == (["e2e4"], "")


async def test_a_result_stays_lit_while_the_next_recording_waits(running, tmp_path):
    async with running(tmp_path) as seat:
        await seat.start("record")
        await seat.until(lambda: seat.plies == [])
        for move in FOOLS_MATE:
            await seat.move(move.uci())
        await seat.until(lambda: seat.plies is None and seat.board.lit.get(chess.A8) == Light.WIN)


async def test_a_store_that_fails_is_a_problem_to_show(running, tmp_path, monkeypatch):
    def damaged(*_, **__):
        raise StoreError("The database is damaged.")

    async with running(tmp_path) as seat:
        monkeypatch.setattr(seat.home.database, "query", damaged)
        await seat.until(lambda: seat.table.problem)
        assert seat.table.problem == "The database is damaged."


async def test_a_damaged_game_does_not_keep_the_daemon_from_the_others(running, tmp_path, people):
    ann, ben, cy = people
    sound, damaged = await begin(ann, ben, "e4 e5"), await begin(ann, cy, "d4 d5")
    await ann.stop()
    with Home(tmp_path / "Ann") as home, home.database.transaction() as sql:
        sql.execute("UPDATE games SET ply_count = 'many' WHERE id = ?", (damaged,))
    async with running(tmp_path / "Ann") as ann:
        await ann.until(lambda: sound in ann.bridge.games)
        await ann.until(lambda: any(notice.game_id == damaged for notice in ann.of(Notice)))
        await ann.bridge.clear(ann.table)
        assert (await ann.bridge.next(ann.table)).id == sound


async def test_a_damaged_recording_does_not_stop_the_daemon(running, tmp_path):
    async with running(tmp_path) as seat:
        await seat.start("record")
        await seat.until(lambda: seat.plies == [])
        await seat.move("e2e4")
        await seat.until(lambda: seat.plies)
    with Home(tmp_path) as home, home.database.transaction() as sql:
        sql.execute("UPDATE moves SET uci = 'none'")
        sql.execute("UPDATE resume_states SET recorded_on = 'a port'")
    async with running(tmp_path) as seat:
        await seat.until(lambda: "damaged" in seat.table.problem)
        await asyncio.sleep(daemons.POLL_S)
        assert not seat.playing.done()


async def test_one_of_several_boards_can_be_chosen(home, monkeypatch):
    boards = {"Left": VirtualBoard(fast=True), "Right": VirtualBoard(fast=True)}

    async def open_board(spec, home, ask, wait):
        return list(boards.values())[ask(list(boards))]

    monkeypatch.setattr(daemons, "open_board", open_board)
    async with Bridge(home) as bridge:
        daemon = Daemon(bridge, "auto")
        await daemon.open()
        assert await until(lambda: daemon.boards_found) == ["Left", "Right"]
        daemon.choose_board("Right")
        await until(lambda: daemon.table.board.present is boards["Right"])


async def test_an_invitation_outlasts_a_change_of_board(running, friends):
    async with running(friends[0]) as ann, running(friends[1], screen=True) as ben:
        await ann.start("friend", color="white", listen=LOOPBACK)
        await ann.until(lambda: ann.table.view().invite)
        ann.daemon.use_screen(True)
        await until(lambda: not ann.table.board.has_pieces)
        await ben.start("friend", mode="join", invite=ann.table.view().invite)
        await until(lambda: ann.plies == ben.plies == [])


async def test_a_changed_setting_takes_effect_at_once(running, tmp_path):
    async with running(tmp_path) as seat:
        await seat.start("record")
        await seat.until(lambda: seat.plies == [])
        with Home(tmp_path) as home:
            home.change_settings(show_legal_squares=True)
        await seat.until(lambda: seat.home.settings.show_legal_squares)
        seat.board.lift(chess.G1)
        await seat.until(lambda: seat.board.lit.get(chess.F3) == Light.HINT)
