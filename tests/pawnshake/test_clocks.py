import chess
from chess import BLACK, WHITE

from pawnbridge.game import Outcome, TimeControl
from pawnbridge.pawnshake.profile import whitepawn
from pawnbridge.pawnshake.records import Op
from pawnbridge.pawnshake.rules import end_args
from tests.rig.games import generated_game
from tests.rig.record_logs import Pair

MINUTE = TimeControl(60_000, 2000)
OVER_BUDGET_MS = 302_000


def opened(**terms):
    return Pair(MINUTE, **terms).play("e4 e5", think_ms=500_000)


def left(pair):
    return pair.state.position.left_ms[WHITE], pair.state.position.left_ms[BLACK]


def test_first_moves_are_free_and_later_ones_get_the_handling_time():
    assert left(opened()) == (60_000, 60_000)
    assert left(opened().play("Nf3", 10_000).play("Nc6", 2500)) == (55_000, 62_000)


def test_the_published_profile_has_no_handling_time():
    assert left(opened(profile=whitepawn(60_000, 2000)).play("Nf3", 10_000)) == (52_000, 60_000)


def test_transit_is_free_and_shows_as_paused_time():
    pair = opened().send(WHITE, "Nf3", transit_ms=100_000).play("Nc6")
    assert left(pair) == (62_000, 62_000)
    assert pair.state.transit.paused_ms == 99_000 and not pair.state.outage


def test_a_late_move_is_a_flag_before_its_increment():
    assert left(opened().play("Nf3", 63_000)) == (2000, 60_000)
    late = opened().play("Nf3", 63_001)
    assert (late.sans, late.state.outcome) == ("e4 e5", Outcome("0-1", "time"))


def test_a_claim_needs_the_time_the_handling_time_and_the_tolerance_to_be_over():
    for wait_ms, outcome in ((64_000, None), (64_001, Outcome("0-1", "time"))):
        pair = opened()
        pair.now += wait_ms
        assert pair.send(WHITE, Op.FLAG_CLAIM).state.outcome is None
        assert pair.send(BLACK, Op.FLAG_CLAIM).state.outcome == outcome


def test_a_move_made_in_time_beats_a_claim_that_crossed_it():
    pair = opened()
    pair.sign(WHITE, "Nf3")
    pair.now += 100_000
    pair.sign(BLACK, Op.FLAG_CLAIM)
    assert (pair.sans, pair.state.outcome) == ("e4 e5 Nf3", None)


def test_a_flag_is_a_draw_if_the_other_side_cannot_mate():
    for seed in range(50):
        pair, board = Pair(MINUTE), chess.Board()
        moves = generated_game(seed, 600)
        for move in moves:
            board.push(move)
        bare = [color for color in chess.COLORS if board.has_insufficient_material(color)]
        if len(bare) == 1:
            for move in moves[:-1]:
                pair.play(pair.state.position.board.san(move))
            assert pair.send(not bare[0], Op.FLAGGED).state.outcome == Outcome.draw("time")
            return
    raise AssertionError("no game left one side without mating material")


def test_a_takeback_gives_the_time_back():
    pair = opened().play("Nf3", 30_000).send(WHITE, Op.TAKEBACK_OFFER)
    pair.now += 20_000
    assert left(pair.send(BLACK, Op.TAKEBACK_ACCEPT).play("d4", 4000)) == (61_000, 60_000)


def test_an_untimed_game_has_no_flags_and_no_outages():
    pair = Pair().play("e4 e5").send(WHITE, "Nf3", transit_ms=10**9).send(BLACK, Op.FLAGGED)
    assert not pair.send(WHITE, Op.FLAG_CLAIM).state.outcome and not pair.state.outage


def test_an_outage_stops_play_and_the_clock_until_both_resume():
    pair = opened().send(WHITE, "Nf3", transit_ms=OVER_BUDGET_MS)
    assert pair.state.outage
    assert pair.send(BLACK, "Nc6").send(BLACK, Op.RESUME).sans == "e4 e5 Nf3"
    pair.now += 500_000
    assert not pair.send(WHITE, Op.RESUME).state.outage
    assert left(pair.play("Nc6", 4000)) == (62_000, 61_000)
    assert not pair.send(WHITE, "Bb5", transit_ms=200_000).state.outage


def test_a_move_that_crossed_the_news_of_an_outage_counts():
    pair = opened().play("Nf3")
    pair.sign(BLACK, Op.DRAW_OFFER)
    pair.exchange()
    pair.sign(BLACK, Op.TAKEBACK_OFFER)
    pair.sign(BLACK, "Nc6")
    pair.now += OVER_BUDGET_MS
    pair.sign(WHITE, Op.ACK)
    assert pair.state.outage and pair.sans == "e4 e5 Nf3 Nc6"


def test_an_outage_on_the_mating_move_needs_resume_before_end():
    pair = Pair(MINUTE).play("f3 e5 g4").send(BLACK, "Qh4#", transit_ms=OVER_BUDGET_MS)
    assert not pair.send(WHITE, Op.END, end_args(pair.state.outcome)).state.ended
    assert pair.send(WHITE, Op.RESUME).send(BLACK, Op.RESUME).end().state.final


def test_holding_back_the_ack_buys_no_time_beyond_the_pause_budget():
    pair = opened()
    pair.sign(WHITE, "Nf3")
    pair.exchange()
    pair.now += OVER_BUDGET_MS
    pair.sign(BLACK, "Nc6")
    assert pair.state.outage
