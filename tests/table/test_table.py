import time
from contextlib import contextmanager

import chess
import pytest
from wakepy import keep

from pawnbridge.errors import Refused
from pawnbridge.events import Ended, Moved, Presence, Started, TookBack
from pawnbridge.game import Action, Clocks, Outcome, TimeControl
from pawnbridge.lights import Light
from pawnbridge.opponents.base import MoveFailed
from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.store.database import StoreError
from pawnbridge.store.resume_state import IDLE_S
from pawnbridge.table import attached
from pawnbridge.table.states import TableState
from tests.rig.games import EVERY_KIND, FOOLS_MATE, moves_of
from tests.table.seating import Puppet, seated

uci = chess.Move.from_uci


async def test_moves_are_reported_once_in_order_between_start_and_end(home):
    opponent = Puppet(home)
    async with seated(home, opponent) as seat:
        for ours, theirs in zip(FOOLS_MATE[::2], FOOLS_MATE[1::2], strict=True):
            await seat.move(ours.uci())
            opponent.sheet.push(theirs)
            await seat.until(lambda theirs=theirs: seat.board.lit.get(theirs.to_square) == Light.TO)
            assert not seat.playing.done()  # the mating move stays lit until it is carried out
            await seat.move(theirs.uci())
        assert (await seat.playing).outcome == Outcome("0-1", "checkmate")
        told = [event for event in seat.events if isinstance(event, Started | Moved | Ended)]
        assert [type(event) for event in told] == [Started, *[Moved] * 4, Ended]
        assert [(event.ply.move, event.local) for event in told[1:-1]] == list(
            zip(FOOLS_MATE, [True, False] * 2, strict=True)
        )
        await seat.until(lambda: seat.board.lit == dict.fromkeys(range(56, 64), Light.WIN))


async def test_entered_moves_pass_through_a_virtual_boards_sensors(home):
    opponent, lines = Puppet(home), []
    async with seated(home, opponent, hands=True, trace=lines.append) as seat:
        for count, move in enumerate(EVERY_KIND, 1):
            seat.table.enter(move) if count % 2 else opponent.sheet.push(move)
            await seat.until(lambda count=count: len(seat.of(Moved)) == count)
        await seat.until(lambda: seat.board.pieces.board_fen() == opponent.sheet.board.board_fen())
    assert opponent.asked == EVERY_KIND[::2]
    assert {"e2": "."} in [line.get("set") for line in lines]


async def test_a_move_is_refused_out_of_turn_and_while_another_is_on_its_way(home):
    opponent = Puppet(home)
    opponent.plays_at_once = False
    async with seated(home, opponent) as seat:
        await seat.move("e2e4")
        for move in ("d2d4", "e7e5"):
            with pytest.raises(Refused):
                seat.table.enter(uci(move))
    assert opponent.asked == [uci("e2e4")]


async def test_a_move_that_failed_is_signalled_and_then_led_back(home):
    opponent = Puppet(home)
    opponent.plays_at_once = False
    async with seated(home, opponent) as seat:
        await seat.move("e2e4")
        opponent.seat.emit(MoveFailed("The server is away.", retrying=True))
        await seat.until(lambda: seat.board.lit.get(chess.A1) == Light.ERROR)
        opponent.seat.emit(MoveFailed("The server refused it."))
        await seat.until(lambda: "e2" in seat.table.view().words)
        await seat.board.wait(10_000)
    assert opponent.asked == [uci("e2e4")]


async def test_a_takeback_leads_the_pieces_back_and_replays_nothing(home):
    opponent = Puppet(home)
    async with seated(home, opponent) as seat:
        await seat.move("e2e4")
        opponent.sheet.rewind(0)
        await seat.until(lambda: seat.board.lit.get(chess.E2) == Light.TO)
        await seat.board.wait(10_000)
        await seat.move("e4e2")
        await seat.move("d2d4")
    assert seat.of(TookBack) == [TookBack(0)]
    assert opponent.asked == [uci("e2e4"), uci("d2d4")]


async def test_a_move_made_while_the_board_was_unplugged_is_not_lost(home):
    opponent = Puppet(home)
    async with seated(home, opponent) as seat:
        seat.board.chip.unplug()
        await seat.until(lambda: not seat.table.view().board.connected)
        await seat.move("e2e4")
        seat.board.chip.plugged_in = True
        await seat.until(lambda: opponent.asked)
    assert opponent.asked == [uci("e2e4")]


async def test_a_store_that_fails_stops_play(home):
    opponent = Puppet(home)

    def full(move):
        raise StoreError("The disk is full.")

    opponent.move = full
    async with seated(home, opponent) as seat:
        await seat.move("e2e4")
        with pytest.raises(StoreError):
            await seat.playing
    assert not seat.of(Moved)


async def test_the_leds_show_turn_offers_link_and_low_time(home):
    opponent = Puppet(home, time_control=TimeControl(300_000, 0))
    async with seated(home, opponent) as seat:
        await seat.until(lambda: seat.board.lit == {chess.E1: Light.TURN})
        opponent.sheet.update(draw_offer=chess.BLACK)
        await seat.until(lambda: seat.board.lit.get(chess.D4) == Light.OFFER)
        opponent.seat.emit(Presence(False))
        await seat.until(lambda: seat.board.lit.get(chess.H8) == Light.WARNING)
        opponent.sheet.update(clocks=Clocks(20_000, 60_000, chess.WHITE, time.monotonic()))
        await seat.until(lambda: seat.board.lit.get(chess.E1) == Light.WARNING)


async def test_only_a_timed_game_keeps_the_computer_awake(home, monkeypatch):
    states = []

    @contextmanager
    def running(**_):
        states.append("held")
        yield
        states.append("released")

    monkeypatch.setattr(keep, "running", running)
    async with seated(home, Puppet(home)):
        assert states == []
    async with seated(home, Puppet(home, time_control=TimeControl(60_000, 0))) as seat:
        await seat.until(lambda: states == ["held"])
        seat.table.act(Action.RESIGN)
        await seat.until(lambda: states == ["held", "released"])


@pytest.mark.parametrize("opening", ["", "Nf3 Nf6"])
async def test_an_idea_tried_while_the_game_is_aside_is_never_sent(home, opening):
    opponent = Puppet(home)
    async with seated(home, opponent) as seat:
        for count, move in enumerate(moves_of(opening)):
            if count % 2:
                opponent.sheet.push(move)
            await seat.move(move.uci())
        opponent.asked.clear()
        seat.table.put_aside()
        await seat.move("e2e4")
        assert seat.board.lit == {}
        seat.table.take_up()
        await seat.board.wait(20_000)
        assert opponent.asked == []
        await seat.move("e4e2")
        await seat.move("d2d4")
        assert opponent.asked == []
        seat.table.send()
    assert opponent.asked == [uci("d2d4")]


@pytest.mark.parametrize("clock", [None, TimeControl(7_200_000, 0)])
async def test_an_untimed_game_rests_after_an_idle_hour(home, monkeypatch, clock):
    opponent = Puppet(home, time_control=clock)
    async with seated(home, opponent) as seat:
        later = time.time() + IDLE_S + 1
        monkeypatch.setattr(time, "time", lambda: later)
        await seat.move("e2e4")
        assert (seat.table.state is TableState.OFFERED) == (clock is None)
    assert len(opponent.asked) == (clock is not None)


async def test_a_resumed_game_on_a_set_up_board_sends_nothing_and_guides(home):
    opponent = Puppet(home, moves_of("Nf3 Nf6 e4 e5"))
    async with seated(home, opponent, VirtualBoard(fast=True)) as seat:
        await seat.until(lambda: seat.table.view().words)
        assert set(seat.table.view().differences) >= {chess.G1, chess.F3, chess.E5}
    assert opponent.asked == []


@pytest.mark.parametrize("before", ["nothing", "an idea", "a takeback", "another game", "an hour"])
async def test_a_move_found_standing_after_a_restart_is_sent_only_if_nothing_explains_it(
    home, monkeypatch, before
):
    def board_after(sans):
        board = VirtualBoard(fast=True)
        for move in moves_of(sans):
            board.put(move.to_square, board.lift(move.from_square))
        return board

    opponent = Puppet(home, moves_of("e4 e5"))
    async with seated(home, opponent, board_after("e4 e5")) as seat:
        if before == "an idea":
            seat.table.put_aside()
            await seat.move("g1f3")
            seat.table.take_up()
        elif before == "a takeback":
            await seat.move("g1f3")
            opponent.sheet.rewind(2)
        await seat.board.wait(100)
    if before == "another game":
        async with seated(home, Puppet(home)):
            pass
    elif before == "an hour":
        later = time.time() + IDLE_S
        monkeypatch.setattr(time, "time", lambda: later)
    opponent.asked.clear()
    async with seated(home, opponent, board_after("e4 e5 Nf3")) as seat:
        await seat.board.wait(20_000)
        assert (opponent.asked if before == "nothing" else list(seat.table.view().choices)) == [uci("g1f3")]
    assert len(opponent.asked) == (before == "nothing")


async def test_a_mate_that_nobody_carries_out_stays_lit_beside_the_result(home, monkeypatch):
    monkeypatch.setattr(attached, "LAST_MOVE_S", 1)
    opponent = Puppet(home, FOOLS_MATE[:3])
    async with seated(home, opponent) as seat:
        opponent.sheet.push(FOOLS_MATE[3])
        await seat.until(lambda: seat.board.lit.get(chess.A8) == Light.WIN and chess.H4 in seat.board.lit)
        seat.board.lift(chess.D8)
        await seat.until(lambda: chess.H4 not in seat.board.lit)
