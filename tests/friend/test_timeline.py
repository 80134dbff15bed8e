"""The calendar decides no game: steps of it, sleep, restarts and reboots, in simulated time."""

import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawnbridge.game import Action, Outcome, TimeControl
from pawnbridge.opponents.friend.channel import MessageType
from pawnbridge.opponents.friend.timeline import FIND_FRIEND_S
from pawnbridge.pawnshake.records import Op
from tests.rig.duel import Duel

RAPID, HALF_MINUTE = TimeControl(900_000, 10_000), TimeControl(30_000, 0)
HOURS_S, DAY_S, HANDLING_S = 7200, 86_400, 3
WHITE_WINS = Outcome("1-0", "time")


@pytest.mark.parametrize("step_s", [HOURS_S, -HOURS_S])
@pytest.mark.parametrize("who", ["white", "black"])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_step_of_the_calendar_changes_no_clock(step_s, who, restarts):
    duel = Duel(RAPID)
    duel.wait(1)
    side = getattr(duel, who)
    side.calendar_error_s = step_s
    if restarts:
        side.stop()
        side.start()
        duel.link()
    duel.wait(12)
    assert duel.black.left_s == 900 - 13 + HANDLING_S and Action.CLAIM_WIN not in duel.white.actions
    assert duel.black.move("Nc6") and duel.outcome is None and duel.white.log.state.transit.paused_ms == 0


def test_a_clock_runs_through_sleep():
    duel = Duel(HALF_MINUTE)
    duel.wait(40, beat_s=40)
    assert duel.outcome == WHITE_WINS and duel.black.signed(Op.FLAGGED)


@pytest.mark.parametrize("error_s", [-DAY_S, -45, 0, HOURS_S])
def test_a_reboot_on_the_friends_turn_costs_nothing_whatever_the_date(error_s):
    duel = Duel(HALF_MINUTE)
    duel.white.stop()
    duel.wait(2)
    duel.black.move("Nc6")
    duel.wait(43)
    duel.white.reboot(error_s)
    duel.link()
    duel.wait(10)
    assert duel.white.timeline.at() == duel.black.timeline.at() == 55_000
    assert duel.white.left_s == 30 - 10 + HANDLING_S and duel.white.move("Bb5") and duel.outcome is None


@pytest.mark.parametrize(("error_s", "charged_s"), [(-DAY_S, 100), (-60, 40), (0, 100), (HOURS_S, 100)])
def test_a_reboot_on_our_turn_is_charged_no_more_than_the_friends_clock_says(error_s, charged_s):
    duel = Duel(RAPID)
    duel.black.stop()
    duel.wait(100)
    duel.black.reboot(error_s)
    duel.link()
    assert duel.black.left_s == 900 - charged_s + HANDLING_S
    assert duel.black.move("Nc6") and duel.white.move("Bb5") and duel.outcome is None


def test_a_friend_whose_clock_was_charged_less_than_ours_counted_is_not_claimed_against_unasked():
    duel = Duel(HALF_MINUTE)
    duel.black.stop()
    duel.wait(45)
    duel.black.reboot(-45)
    duel.link()
    duel.wait(10)
    assert duel.black.move("Nc6") and duel.outcome is None


def test_the_calendar_alone_flags_nobody_though_both_have_rebooted():
    duel = Duel(RAPID)
    for side in (duel.white, duel.black):
        side.stop()
    duel.wait(60)
    duel.white.reboot()
    duel.black.reboot(HOURS_S)
    duel.wait(20)
    assert not duel.black.signed(Op.FLAGGED)
    duel.link()
    assert duel.outcome is None and duel.black.timeline.at() == 80_000


@pytest.mark.parametrize("error_s", [-DAY_S, 0, HOURS_S])
@pytest.mark.parametrize("claims", [False, True])
def test_a_flag_that_fell_during_a_reboot_has_fallen(error_s, claims):
    duel = Duel(HALF_MINUTE)
    duel.black.stop()
    duel.wait(45)
    if claims:
        duel.white.act(Action.CLAIM_WIN)
    duel.black.reboot(error_s)
    duel.link()
    assert duel.outcome == WHITE_WINS and duel.white.log.state.final


@pytest.mark.parametrize("error_s", [-DAY_S, 0, HOURS_S])
@pytest.mark.parametrize(("away_s", "outcome"), [(10, None), (45, WHITE_WINS)])
def test_a_move_made_after_a_reboot_is_dated_truly_once_the_friend_is_back(error_s, away_s, outcome):
    duel = Duel(HALF_MINUTE)
    duel.black.stop()
    duel.wait(away_s)
    duel.black.reboot(error_s)
    duel.wait(2)
    assert not duel.black.move("Nc6")
    duel.black.sync.sign_waiting()  # as it is when a relay answers
    duel.wait(100)
    duel.link()
    assert duel.outcome == outcome
    assert outcome or duel.white.log.state.position.left_ms[False] == 30_000 - 12_000 + HANDLING_S * 1000


def test_a_move_that_waited_through_a_reboot_keeps_its_date():
    duel = Duel(HALF_MINUTE)
    duel.black.stop()
    duel.black.start()
    duel.wait(10)
    assert not duel.black.move("Nc6")
    duel.wait(100)
    duel.black.reboot(HOURS_S)
    duel.link()
    assert duel.outcome is None and duel.white.log.state.position.left_ms[False] == 23_000


def test_a_friend_who_lies_about_the_time_cannot_flag_a_rebooted_player():
    duel = Duel(HALF_MINUTE)
    duel.black.stop()
    duel.wait(10)
    duel.black.reboot()
    duel.black.hear(MessageType.CLOCK.message(struct.pack(">I?", 3_600_000, True)))
    duel.white.sync.beat()
    duel.black.hear(duel.white.sync.outbox.pop())
    assert duel.black.sync.can_sign and duel.black.left_s == 30 - 10 + HANDLING_S


def test_a_friend_whose_program_tells_no_time_can_still_be_played_after_a_reboot():
    duel = Duel(HALF_MINUTE)
    duel.white.timeline.beat = lambda: None
    duel.black.stop()
    duel.wait(1)
    duel.black.reboot(HOURS_S)
    duel.link()
    duel.wait(4)
    assert duel.black.move("Nc6") and duel.outcome is None


@pytest.mark.parametrize(
    ("saw_it_fall", "error_s", "wait_s"), [(True, -DAY_S, 0), (False, 0, FIND_FRIEND_S), (False, -DAY_S, 36)]
)
def test_a_friend_who_walked_away_can_be_claimed_against_after_a_reboot(saw_it_fall, error_s, wait_s):
    duel = Duel(HALF_MINUTE)
    duel.black.stop()
    duel.wait(40 * saw_it_fall)
    duel.white.stop()
    duel.wait(DAY_S, beat_s=DAY_S)
    duel.white.reboot(2 * error_s)
    assert (Action.CLAIM_WIN in duel.white.actions) == saw_it_fall
    duel.wait(wait_s)
    duel.white.act(Action.CLAIM_WIN)
    assert duel.white.log.outcome == WHITE_WINS
    duel.black.start()
    duel.link()
    assert duel.outcome == WHITE_WINS and duel.white.log.state.final


def test_a_step_that_was_seen_does_not_count_as_time_away_at_the_next_reboot():
    duel = Duel(RAPID)
    duel.black.stop()
    duel.white.calendar_error_s = HOURS_S
    duel.wait(2)
    duel.white.reboot(HOURS_S)
    duel.wait(FIND_FRIEND_S)
    assert Action.CLAIM_WIN not in duel.white.actions


def test_a_timed_game_that_rested_for_months_flags_nobody():
    duel = Duel(HALF_MINUTE, "e4 e5")
    duel.black.sync.on_table = False
    duel.white.move("Nf3")
    duel.wait(60 * DAY_S, beat_s=60 * DAY_S)
    duel.black.sync.on_table = True
    duel.wait(4)
    assert duel.black.move("Nc6") and duel.outcome is None


@given(st.binary(max_size=8))
def test_no_clock_message_moves_a_settled_clock(payload):
    duel = Duel(HALF_MINUTE, "")
    duel.black.hear(MessageType.CLOCK.message(payload))
    assert duel.black.timeline.at() == 0
