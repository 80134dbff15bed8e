"""Ann has games with Ben and Cy under one daemon, and one board."""

import asyncio
import random
from contextlib import AsyncExitStack
from pathlib import Path

import chess
import pytest

from pawnbridge.bridge import Bridge, TimedGameUnderWay
from pawnbridge.errors import Refused
from pawnbridge.events import Challenged, Ended, Moved
from pawnbridge.game import Action
from pawnbridge.lights import Light
from pawnbridge.table.states import TableState
from tests.rig.friends import LOOPBACK
from tests.rig.games import generated_game, moves_of
from tests.rig.seat import until
from tests.rig.tools import need
from tests.table.seating import Puppet, begin, seated, standing

uci = chess.Move.from_uci


async def test_a_game_off_the_board_is_heard_and_next_leads_the_pieces_to_it(people):
    ann, ben, cy = people
    with_ben = await begin(ann, ben, "e4")
    with_cy = await begin(ann, cy, "d4")
    with pytest.raises(Refused, match="No other game"):
        await ann.bridge.next(ann.table)
    ben.table.enter(uci("e7e5"))
    await ann.until(lambda: ann.of(Moved)[-1].ply.san == "e5")
    assert (ann.of(Moved)[-1].game_id, ann.table.game.id) == (with_ben, with_cy)
    assert [ann.home.games.get(game).turn for game in (with_ben, with_cy)] == ["yours", "theirs"]

    await ann.bridge.next(ann.table)
    await ann.until(lambda: ann.table.state is TableState.SETTING_UP and Light.TO in ann.board.lit.values())
    await ann.set_up()
    await ann.move("g1f3")
    await ann.until(lambda: ben.plies == ["e2e4", "e7e5", "g1f3"])
    assert cy.plies == ["d2d4"]


async def test_a_game_that_ends_off_the_board_becomes_final_and_leaves_the_board_alone(people):
    ann, ben, cy = people
    with_ben = await begin(ann, ben, "e4")
    await begin(ann, cy, "d4")
    ben.table.act(Action.RESIGN)
    await ann.until(lambda: all(seat.home.games.get(with_ben).closed for seat in (ann, ben)))
    assert [event.game_id for event in ann.of(Ended)] == [with_ben]
    assert (ann.table.state, ann.plies) == (TableState.PLAYING, ["d2d4"])


async def test_a_result_and_its_rematch_stay_whatever_happens_in_another_game(people):
    ann, ben, cy = people
    with_ben = await begin(ann, ben, "e4")
    with_cy = await begin(ann, cy)
    cy.table.act(Action.RESIGN)
    await ann.until(lambda: ann.table.state is TableState.ENDED)
    ben.table.act(Action.RESIGN)
    await ann.until(lambda: ann.home.games.get(with_ben).closed)
    assert ann.table.game.id == with_cy and ann.board.lit[chess.A1] == Light.WIN
    await ann.kings_to(chess.D4, chess.E4)
    await ann.until(lambda: cy.of(Challenged))
    assert not ben.of(Challenged)
    cy.bridge.challenges[0].decline()
    await ann.until(lambda: ann.table.state is TableState.ENDED and "declined" in ann.table.problem)
    assert ann.table.game.id == with_cy


@pytest.mark.parametrize("aside", [False, True])
async def test_the_game_before_comes_back_when_a_join_fails_or_a_wait_is_ended(people, aside):
    ann, ben, cy = people
    with_ben = await begin(ann, ben, "e4 e5")
    if aside:
        ann.table.put_aside()
    await cy.start("friend", listen=LOOPBACK)
    await ann.until(lambda: cy.table.view().invite)
    invite = cy.table.view().invite
    await ben.start("friend", mode="join", invite=invite)
    await ann.until(lambda: cy.plies == [])

    await ann.start("friend", mode="join", invite=invite)
    await ann.until(lambda: ann.table.problem)
    assert (ann.table.game.id, ann.table.view().aside) == (with_ben, aside)
    await ann.start("friend", listen=LOOPBACK)
    await ann.start("record")
    await ann.bridge.stop_waiting(ann.table)
    await ann.until(lambda: ann.table.game)
    assert (ann.table.game.id, ann.table.view().aside) == (with_ben, aside)


async def test_a_timed_game_is_left_only_on_purpose_and_starts_no_clock_off_the_board(people):
    ann, ben, cy = people
    with_ben = await begin(ann, ben, "e4 e5")
    with_cy = await begin(ann, cy, "d4 d5 c4", time="60")
    for leave in (ann.bridge.next(ann.table), ann.bridge.play(ann.table, with_ben), ann.start("record")):
        with pytest.raises(TimedGameUnderWay):
            await leave
    await ann.bridge.next(ann.table, anyway=True)
    cy.table.enter(uci("e7e6"))
    waiting = ann.bridge.games[with_cy]
    await ann.until(lambda: len(waiting.game.plies) == 4)
    await asyncio.sleep(0.3)
    assert waiting.game.clocks.running is None and cy.table.game.clocks.running is None
    await ann.bridge.play(ann.table, with_cy[:8])
    await ann.until(lambda: waiting.game.clocks.running is cy.table.game.clocks.running is chess.WHITE)


async def test_the_daemon_takes_each_game_as_another_process_lets_go_of_it(running, tmp_path):
    async with running(tmp_path / "ben", screen=True) as ben, AsyncExitStack() as stack:
        async with Bridge(tmp_path / "ann") as command:
            table = await command.add_table("screen")
            session = await command.start(table, "friend", color="black", listen=LOOPBACK)
            await ben.start("friend", mode="join", invite=await until(lambda: session.invite.invite))
            await until(lambda: ben.plies == [] and ben.table.view().presence.here)
            ann = await stack.enter_async_context(running(tmp_path / "ann"))
            await asyncio.sleep(0.3)
            assert not ann.bridge.games and not ann.table.problem
        await ann.until(lambda: session.id in ann.bridge.games)
        ben.table.enter(uci("e2e4"))
        await ann.until(lambda: ann.of(Moved))


async def test_a_move_for_a_friend_who_is_away_outlasts_a_switch_and_a_restart(running, tmp_path):
    async with running(tmp_path / "ann") as ann, running(tmp_path / "ben", screen=True) as ben:
        game = await begin(ann, ben, "e4 e5")
    async with running(tmp_path / "ann") as ann:
        await ann.until(lambda: ann.table.state is TableState.PLAYING)
        await ann.move("g1f3")
        await ann.start("record")
        assert ann.home.games.get(game).turn == "theirs"
    async with running(tmp_path / "ann"), running(tmp_path / "ben", screen=True) as ben:
        await ben.until(lambda: ben.plies == ["e2e4", "e7e5", "g1f3"])


async def test_an_engine_runs_only_while_its_game_is_on_the_board(running, tmp_path):
    pids = tmp_path / "pids"
    program = tmp_path / "engine"
    program.write_text(f'#!/bin/sh\necho $$ >> "{pids}"\nexec {need("stockfish")}\n')
    program.chmod(0o755)

    def alive():
        return [Path(f"/proc/{pid}").exists() for pid in pids.read_text().split()]

    async with running(tmp_path / "ann", screen=True) as ann:
        session = await ann.start("engine", program=program, color="white")
        await ann.until(lambda: ann.plies == [])
        await ann.start("record")
        await ann.until(lambda: alive() == [False])
        await ann.bridge.next(ann.table)
        await ann.until(lambda: ann.table.game)
        assert (ann.table.game.id, alive()) == (session.id, [False, True])


@pytest.mark.parametrize("wiring", ["reference", "matrix"])
@pytest.mark.parametrize("seed", range(4))
async def test_nothing_done_to_the_pieces_during_a_switch_becomes_a_move(home, wiring, seed):
    """On its way to the other position, the board shows a legal move in each game, for a long time."""
    chance = random.Random(seed)
    first, second = (
        Puppet(home, generated_game(seed + more, 2 * chance.randrange(4, 20))) for more in (0, 50)
    )
    second.rewinds = seed % 2
    async with seated(home, first, standing(first.sheet.board.move_stack, wiring)) as seat:
        seat.playing.cancel()
        seat.playing = None
        await seat.start(second)
        await seat.until(lambda: seat.table.state is TableState.SETTING_UP)
        for opponent in (first, second):
            position = opponent.sheet.board.copy()
            move = chance.choice([move for move in position.legal_moves if not position.is_capture(move)])
            position.push(move)
            await seat.arrange(position)
            await seat.board.wait(20_000)
        piece = seat.board.lift(move.to_square)  # this would confirm an offered move
        await seat.board.wait(600)
        seat.board.put(move.to_square, piece)
        await seat.board.wait(5000)
        await seat.set_up()
        await seat.board.wait(20_000)
        assert (first.asked, second.asked) == ([], [])
        await seat.move(move.uci())
        await seat.until(lambda: second.asked == [move])


async def test_a_switch_swaps_pieces_that_the_sensors_cannot_tell_apart(home):
    first = Puppet(home, moves_of("e3 e6 Be2 Be7 Bf3 Bf6"))
    second = Puppet(home, moves_of("e3 e6 Nf3 Be7 Be2 Bf6 Bd3 Be7 Be2 Bf6"))
    async with seated(home, first, standing(first.sheet.board.move_stack, "matrix")) as seat:
        seat.playing.cancel()
        seat.playing = None
        await seat.start(second)
        await seat.until(lambda: seat.table.state is TableState.SETTING_UP)
        await seat.move("g1e2")  # now every square reads right, with the knight and the bishop swapped
        await seat.board.wait(5000)
        assert seat.table.state is TableState.SETTING_UP and "f3" in seat.table.view().words
        await seat.set_up()
    assert second.asked == []
