"""Games that stay connected while they are on no table: their clocks, and how little they say."""

import pytest
from chess import BLACK, WHITE

from pawnbridge.game import Action, TimeControl
from pawnbridge.opponents.friend.channel import MessageType
from pawnbridge.opponents.friend.game_handler import SnapshotBuilder
from pawnbridge.pawnshake.records import Op, signer_byte
from pawnbridge.store.signed import SignedGames
from tests.friend.test_channel import End, play, sessions, settle, talk
from tests.rig.friends import KEYS, is_here, met, play_moves, playing, resumed
from tests.rig.games import EVERY_KIND, generated_game

MINUTE = TimeControl(60_000, 0)
MOVES = generated_game(0, 8)
HANDLING_MS = 3000


def clocks_of(sync, at):
    clocks = SnapshotBuilder(sync.log, sync.color).clocks(at, 0)
    return clocks.white_ms, clocks.black_ms, clocks.running


def beat(white, black, at):
    white.beat()
    black.beat()
    settle(white, black, at)


@pytest.mark.parametrize("away_ms", [100_000, 86_400_000])
@pytest.mark.parametrize("plies", [2, 4])
def test_a_clock_starts_only_when_its_game_is_back_on_the_table(away_ms, plies):
    white, black = sessions(MINUTE)
    play(white, black, MOVES[:plies])
    black.on_table, signed = False, black.log.count(BLACK)
    white.move(MOVES[plies], 0)
    for at in (0, away_ms - 1, away_ms):
        beat(white, black, at)
    assert black.log.state.position.ply_count == plies + 1 and black.log.count(BLACK) == signed
    assert not black.move(MOVES[plies + 1], away_ms) and black.actions(away_ms) == {Action.RESIGN}
    assert Action.CLAIM_WIN not in white.actions(away_ms)
    assert clocks_of(white, away_ms) == clocks_of(black, away_ms) == (60_000, 60_000, None)

    black.on_table = True
    black.tick(away_ms)
    settle(white, black, away_ms)
    at = away_ms + HANDLING_MS + 10_000
    assert clocks_of(white, at) == clocks_of(black, at) == (60_000, 50_000, BLACK)
    assert black.move(MOVES[plies + 1], at)
    settle(white, black, at)
    at += HANDLING_MS + 5000
    assert clocks_of(white, at) == clocks_of(black, at) == (55_000, 50_000, WHITE)


def test_the_friends_clock_shows_right_though_every_acknowledgement_was_late():
    white, black = sessions(MINUTE)
    at = 0
    for ours, theirs in (MOVES[:2], (MOVES[2], None)):
        black.on_table = False
        white.move(ours, at)
        settle(white, black, at)
        black.on_table, at = True, at + 100_000
        black.move(theirs, at) if theirs else black.tick(at)
        settle(white, black, at)
    assert clocks_of(white, at + HANDLING_MS + 1000) == (60_000, 59_000, BLACK)


def test_a_claim_on_a_flag_that_never_ran_is_void():
    white, black = sessions(MINUTE)
    play(white, black, MOVES[:4])
    black.on_table = False
    white.move(MOVES[4], 0)
    settle(white, black)
    claim = white.log.sign(WHITE, KEYS[WHITE], 200_000, Op.FLAG_CLAIM).record
    black.hear(MessageType.RECORDS, signer_byte(WHITE) + claim.encode(), 200_000)
    black.on_table = True
    assert black.move(MOVES[5], 200_000)
    settle(white, black, 200_000)
    assert not white.log.outcome and clocks_of(white, 200_000) == (60_000, 60_000, WHITE)


def test_a_late_move_that_undoes_our_claim_does_not_start_our_clock():
    white, black = sessions(MINUTE)
    play(white, black, MOVES[:3])
    black.move(MOVES[3], 1000)
    black.outbox.clear()
    white.act(Action.CLAIM_WIN, 70_000)
    assert white.log.outcome.result == "1-0"
    white.on_table = False
    for at in (80_000, 200_000):
        beat(white, black, at)
    assert white.log.outcome is None or white.log.outcome.reason == "disputed"
    assert white.log.state.position.ply_count == 4 and clocks_of(white, 200_000) == (60_000, 60_000, None)


async def test_a_timed_game_off_its_table_hears_moves_and_catches_up(ann, ben):
    async with playing(ann, ben, time_control=MINUTE) as (white, black):
        await play_moves(white, black, EVERY_KIND[:2])
        black.remove_table(black)
        signed = SignedGames(ben).load(black.id).count(BLACK)
        await white.until(lambda: "take up this game" in white.presence.text)
        assert Action.CANCEL not in white.game.actions
        await play_moves(white, black, EVERY_KIND[2:3])
        black.move(EVERY_KIND[3])
        assert ben.games.find(None).ply_count == 3 and SignedGames(ben).load(black.id).count(BLACK) == signed
        assert white.game.clocks.running is black.game.clocks.running is None
        black.add_table(black)
        await white.until(lambda: is_here(white) and white.game.clocks.running == WHITE)
        await play_moves(white, black, EVERY_KIND[4:6])


async def test_a_game_with_no_clock_goes_on_off_both_tables(ann, ben):
    async with playing(ann, ben):
        pass
    async with resumed(ann, on_table=False) as white, resumed(ben, on_table=False) as black:
        await met(white, black)
        await play_moves(white, black, EVERY_KIND[:4])


def run(one, other, start, end):
    """Wakes each end only at its deadlines, and returns when the first one sent anything."""
    now, spoke_at = start, set()
    while now <= end:
        for each in (one, other):
            if now >= each.channel.due_at:
                each.channel.tick(now)
        while one.sent or other.sent:
            spoke_at |= {now} if one.sent else set()
            for sender, receiver in ((one, other), (other, one)):
                while sender.sent:
                    receiver.channel.receive(sender.sent.pop(0), now)
        now = max(now, min(one.channel.due_at, other.channel.due_at))
    return sorted(spoke_at)


def test_the_heartbeat_is_slowest_while_both_sides_are_idle():
    host, guest = End(True), End(False)
    talk(guest, host)
    assert run(host, guest, 0, 50) == list(range(2, 51, 2))
    host.channel.set_idle(True, 50)
    assert run(host, guest, 50, 100) == list(range(50, 101, 5))
    guest.channel.set_idle(True, 100)
    assert run(host, guest, 100, 1030) == list(range(120, 1030, 60))
    guest.channel.set_idle(False, 1030)
    assert run(host, guest, 1030, 1100) == list(range(1030, 1101, 5))
    assert host.is_up and guest.is_up and host.channels == guest.channels == 1


def test_a_peer_that_never_says_whether_it_is_idle_gets_the_quick_heartbeat():
    host, guest = End(True), End(False)
    send = guest.channel.send
    guest.channel.send = lambda message: message[0] == MessageType.IDLE or send(message)
    guest.channel.tick = guest.channel.speak_up
    host.channel.is_idle = True
    talk(guest, host)
    assert run(host, guest, 0, 8) == [2, 4, 6, 8] and host.channel.silence_s == 7


@pytest.mark.parametrize(("wakes", "silence_s"), [(False, 190), (True, 50 + 12)])
def test_a_friend_who_vanished_while_idle_is_missed_in_the_end(wakes, silence_s):
    host, guest = End(True), End(False)
    host.channel.is_idle = guest.channel.is_idle = True
    talk(guest, host)
    if wakes:
        host.channel.set_idle(False, 50)
    while host.is_up:
        host.channel.tick(now := host.channel.due_at)
    assert now == silence_s
