import random

import chess
import pytest
from chess import BLACK, WHITE
from hypothesis import given, settings
from hypothesis import strategies as st

from pawnbridge.game import Outcome, TimeControl, forced_outcome
from pawnbridge.pawnshake import compact
from pawnbridge.pawnshake.records import LEAVING, OPPONENT_GONE, Op
from pawnbridge.pawnshake.rules import end_args
from tests.rig.record_logs import Pair

MATE = "f3 e5 g4 Qh4#"
STALEMATE = "e3 a5 Qh5 Ra6 Qxa5 h5 h4 Rah6 Qxc7 f6 Qxd7+ Kf7 Qxb7 Qd3 Qxb8 Qh7 Qxc8 Kg6 Qe6"
DISPUTE = b"\x01\x01"


@pytest.mark.parametrize(
    ("moves", "outcome", "args"),
    [
        (MATE, Outcome("0-1", "checkmate"), b"\x02\x01"),
        (STALEMATE, Outcome.draw("stalemate"), b"\x03\x81"),
        ("e4 e5" + " Nf3 Nf6 Ng1 Ng8" * 2, Outcome.draw("threefold repetition"), b"\x03\x82"),
    ],
)
def test_the_board_ends_a_game_at_once(moves, outcome, args):
    pair = Pair().play(moves)
    assert pair.state.outcome == outcome and end_args(outcome) == args
    assert pair.end().state.final


def test_a_move_out_of_turn_out_of_range_or_after_the_end_is_void():
    assert Pair().send(BLACK, 3).sans == ""
    assert Pair().send(WHITE, 20).play("e4").sans == "e4"
    assert Pair().send(BLACK, Op.RESIGN).send(WHITE, "e4").sans == ""


def test_resignations_draw_only_if_they_cross():
    pair = Pair()
    pair.sign(WHITE, Op.RESIGN)
    pair.sign(BLACK, Op.RESIGN)
    assert pair.state.outcome == Outcome.draw("resignation")
    assert Pair().send(WHITE, Op.RESIGN).send(BLACK, Op.RESIGN).state.outcome.result == "0-1"


def test_a_draw_needs_the_opponents_open_offer():
    assert Pair().send(WHITE, Op.DRAW_ACCEPT).state.outcome is None
    assert Pair().send(WHITE, Op.DRAW_OFFER).send(WHITE, Op.DRAW_ACCEPT).state.outcome is None
    assert Pair().send(WHITE, Op.DRAW_OFFER).play("e4").send(BLACK, Op.DRAW_ACCEPT).state.outcome
    assert not Pair().send(WHITE, Op.DRAW_OFFER).play("e4 e5").send(BLACK, Op.DRAW_ACCEPT).state.outcome
    assert Pair().send(WHITE, Op.DRAW_OFFER).send(BLACK, Op.DRAW_DECLINE).state.draw_offer is None


def test_an_offer_that_was_not_seen_cannot_be_accepted():
    for offer, accept in ((Op.DRAW_OFFER, Op.DRAW_ACCEPT), (Op.TAKEBACK_OFFER, Op.TAKEBACK_ACCEPT)):
        pair = Pair().play("e4")
        pair.sign(WHITE, offer)
        pair.sign(BLACK, accept)
        assert (pair.sans, pair.state.outcome) == ("e4", None)


def test_of_crossing_draw_offers_whites_stands():
    pair = Pair()
    pair.sign(BLACK, Op.DRAW_OFFER)
    pair.sign(WHITE, Op.DRAW_OFFER)
    assert pair.state.draw_offer.color == WHITE


@pytest.mark.parametrize(("offerer", "left"), [(WHITE, "e4 e5"), (BLACK, "e4")])
def test_a_takeback_rewinds_to_before_the_offerers_last_move(offerer, left):
    pair = Pair().play("e4 e5 Nf3").send(offerer, Op.TAKEBACK_OFFER).send(not offerer, Op.TAKEBACK_ACCEPT)
    assert pair.sans == left


def test_a_takeback_offer_needs_a_move_and_lapses_with_the_next():
    assert Pair().play("e4").send(BLACK, Op.TAKEBACK_OFFER).state.takeback_offer is None
    assert Pair().play("e4").send(WHITE, Op.TAKEBACK_OFFER).play("e5").state.takeback_offer is None
    declined = Pair().play("e4").send(WHITE, Op.TAKEBACK_OFFER).send(BLACK, Op.TAKEBACK_DECLINE)
    assert declined.send(BLACK, Op.TAKEBACK_ACCEPT).sans == "e4"


def test_a_move_beats_a_crossing_takeback():
    pair = Pair().play("e4 e5").send(WHITE, Op.TAKEBACK_OFFER)
    pair.sign(BLACK, Op.TAKEBACK_ACCEPT)
    pair.sign(WHITE, "Nf3")
    assert pair.sans == "e4 e5 Nf3"


def test_a_move_that_lands_behind_a_takeback_is_void_and_never_becomes_another_move():
    pair = Pair().play("e4 e5").send(BLACK, Op.TAKEBACK_OFFER).play("Nf3").send(BLACK, Op.TAKEBACK_OFFER)
    pair.sign(WHITE, Op.TAKEBACK_ACCEPT)
    pair.sign(BLACK, Op.DRAW_OFFER)
    pair.sign(BLACK, "Nc6")
    assert pair.sans == "e4"
    assert pair.play("c5").sans == "e4 c5"


def test_abort_only_before_both_have_moved():
    assert Pair().play("e4").send(BLACK, Op.ABORT).state.outcome == Outcome("*", "aborted")
    assert Pair().play("e4 e5").send(BLACK, Op.ABORT).state.outcome is None


@pytest.mark.parametrize("why", [LEAVING, OPPONENT_GONE])
def test_cancel_ends_only_a_running_game(why):
    assert Pair().send(BLACK, Op.CANCEL, why).state.outcome == Outcome("*", "cancelled")
    assert Pair().play(MATE).send(WHITE, Op.CANCEL, why).state.outcome.result == "0-1"


def test_end_must_match_the_outcome():
    assert not Pair().send(WHITE, Op.END, b"\x01\x01").state.ended
    assert not Pair().play(MATE).send(WHITE, Op.END, b"\x01\x01").state.ended


def test_a_dispute_counts_until_its_signer_has_signed_end():
    disputed = Pair().play(MATE).send(BLACK, Op.END, b"\x02\x01").send(WHITE, Op.DISPUTE, DISPUTE)
    assert disputed.state.outcome == Outcome("*", "disputed") and disputed.end().state.final
    late = Pair().play(MATE).send(WHITE, Op.END, b"\x02\x01").send(WHITE, Op.DISPUTE, DISPUTE)
    assert late.state.outcome.result == "0-1"


ARGS = {Op.END: b"\x02\x80", Op.DISPUTE: DISPUTE, Op.CANCEL: LEAVING}
STEPS = st.tuples(
    st.booleans(),
    st.integers(0, 24)
    | st.sampled_from([Op.ACK, Op.TAKEBACK_OFFER, Op.TAKEBACK_ACCEPT])
    | st.sampled_from(Op),
    st.sampled_from([0, 50, -4000, 4000, 400_000]),
    st.booleans(),
)


@settings(max_examples=150)
@given(st.lists(STEPS, max_size=30))
def test_any_records_at_all_make_one_game_for_both_players_and_for_a_verifier(steps):
    pair = Pair(TimeControl(5000, 1000)).play("e4 e5")
    for color, op, wait_ms, arrives in steps:
        pair.now = max(0, pair.now + wait_ms)
        pair.sign(color, op, ARGS.get(op, b""))
        if arrives:
            pair.exchange()
    state = pair.state
    verified = compact.decode(compact.encode(pair.logs[WHITE])).state
    assert (verified.outcome, verified.position.fen) == (state.outcome, state.position.fen)


@pytest.mark.parametrize("seed", range(5))
def test_repetitions_are_counted_as_python_chess_counts_them(seed):
    """Kings and rooks shuffle, so the same placement comes back with other castling rights."""
    opening, chance, board = "e4 e5 h4 h5", random.Random(seed), chess.Board()
    pair = Pair().play(opening)
    for san in opening.split():
        board.push_san(san)
    squares = chess.SquareSet(
        [chess.E1, chess.E2, chess.H1, chess.H2, chess.E8, chess.E7, chess.H8, chess.H7]
    )
    while not pair.state.outcome:
        move = chance.choice(list(board.generate_legal_moves(int(squares), int(squares))))
        pair.play(board.san(move))
        board.push(move)
        assert pair.state.outcome == forced_outcome(board)
    assert pair.state.outcome.reason == "threefold repetition"
