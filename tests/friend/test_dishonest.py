"""What a friend whose program lies can do to an honest one. White lies, unless a test says otherwise."""

import pytest
from chess import BLACK

from pawnbridge.game import Action, Outcome, TimeControl
from pawnbridge.opponents.friend import sync
from pawnbridge.pawnshake import compact, record_log
from pawnbridge.pawnshake.record_log import MAX_CROSSING
from pawnbridge.pawnshake.records import Op
from tests.rig.duel import Duel

MINUTE = TimeControl(60_000, 0)
FLAG_S = 63
DISPUTED = Outcome("*", "disputed")


@pytest.mark.parametrize(
    ("clock_ms", "arrives_s"), [(60_000, 5), (1700, 0.07), (1700, 4.69), (60_000, FLAG_S - 0.01)]
)
def test_a_claim_while_the_clock_shows_any_time_is_disputed(clock_ms, arrives_s):
    duel = Duel(TimeControl(clock_ms, 0))
    duel.wait(arrives_s)
    duel.white.forge(Op.FLAG_CLAIM, dated=100_000)
    duel.wait(2)
    assert duel.outcome == DISPUTED and duel.black.log.state.final


def test_a_false_claim_is_judged_by_when_it_came_and_not_by_when_we_can_answer():
    duel = Duel(MINUTE)
    duel.black.stop()
    duel.black.start()
    duel.white.forge(Op.FLAG_CLAIM, dated=100_000)
    duel.wait(100)
    duel.link()
    assert duel.outcome == DISPUTED


@pytest.mark.parametrize("stop", ["Nc6", Action.ACCEPT_TAKEBACK, Action.ACCEPT_DRAW])
def test_a_claim_that_jumps_ahead_of_what_stopped_our_clock_is_disputed(stop):
    duel = Duel(MINUTE)
    duel.white.act(Action.OFFER_TAKEBACK if stop is Action.ACCEPT_TAKEBACK else Action.OFFER_DRAW)
    duel.is_linked = False
    if stop == "Nc6":
        duel.black.act(Action.DECLINE_DRAW)
        duel.black.move(stop)
    else:
        duel.black.act(stop)
    duel.wait(100)
    duel.white.forge(Op.FLAG_CLAIM)
    assert duel.black.log.outcome == DISPUTED


@pytest.mark.parametrize("what", ["DRAW", "TAKEBACK"])
@pytest.mark.parametrize(("later_s", "claims"), [(50, False), (100, False), (100, True)])
def test_an_acceptance_cannot_be_voided_so_that_our_clock_has_run_on(what, later_s, claims):
    duel = Duel(MINUTE)
    duel.white.act(Action[f"OFFER_{what}"])
    duel.is_linked = False
    duel.black.act(Action[f"ACCEPT_{what}"])
    duel.wait(later_s)
    duel.black.sync.synced = False  # so that it answers only when all has come
    duel.black.sync.reset_channel()
    duel.white.forge(Op[f"{what}_DECLINE"])
    if claims:
        duel.white.log.add(BLACK, duel.black.log.chains[BLACK][-1].record)
        duel.white.forge(Op.FLAG_CLAIM)
    duel.link()
    assert duel.outcome == DISPUTED and not duel.black.signed(Op.FLAGGED)


def test_a_true_claim_is_not_disputed():
    duel = Duel(MINUTE)
    duel.now_s = FLAG_S + 1.001
    duel.white.forge(Op.FLAG_CLAIM)
    duel.wait(2)
    assert duel.black.log.state.final and duel.outcome == Outcome("1-0", "time")


def test_a_friend_who_is_there_and_signs_no_flag_is_claimed_against():
    duel = Duel(MINUTE, "e4 e5")
    duel.white.sync.tick = lambda at: None
    duel.wait(FLAG_S + 6)
    assert duel.black.signed(Op.FLAG_CLAIM) and duel.outcome == Outcome("0-1", "time")


@pytest.fixture
def few_records(monkeypatch):
    """The same proportions, on a tenth of the scale."""
    monkeypatch.setattr(record_log, "MAX_RECORDS", record_log.MAX_RECORDS // 10)
    monkeypatch.setattr(sync, "SPARE_ANSWERS", sync.SPARE_ANSWERS // 10)
    return record_log.MAX_RECORDS


@pytest.mark.parametrize("clock", [None, MINUTE])
def test_a_flood_of_void_records_leaves_us_able_to_move_and_to_end_the_game(few_records, clock):
    duel = Duel(clock)
    for _ in range(few_records - 20):
        duel.white.forge(Op.DRAW_ACCEPT)
        duel.deliver()
    assert duel.black.log.count(duel.black.color) < few_records / 10
    duel.wait(4)
    assert duel.black.move("Nc6") and duel.white.move("Bb5")
    assert duel.black.log.state.turn.started_at == 4000
    duel.black.act(Action.RESIGN)
    assert duel.black.log.state.final and duel.outcome == Outcome("1-0", "resignation")


def test_a_flood_of_outages_uses_up_no_records_either(few_records):
    duel = Duel(MINUTE, "e4 e5")
    duel.white.sync.tick = lambda at: None
    for number in range(few_records // 4):
        duel.now_s += 400 + number * 400
        duel.white.forge(Op.RESUME, dated=0)
        duel.deliver()
    assert 10 < duel.black.signed(Op.RESUME) <= sync.SPARE_ANSWERS
    assert duel.black.log.count(duel.black.color) < few_records / 8


def test_records_slipped_in_before_ours_cannot_spoil_the_stored_game():
    duel = Duel(MINUTE)
    duel.is_linked = False
    duel.black.act(Action.OFFER_DRAW)
    for _ in range(MAX_CROSSING + 10):
        duel.white.forge(Op.ACK)
    log = duel.black.log
    assert compact.decode(compact.encode(log)).heads() == log.heads() and duel.black.sync.strikes
