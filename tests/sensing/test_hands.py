"""Whole games by untidy hands. `play_game` fails as soon as a move is committed that was not made."""

import json

import chess
from hypothesis import given, settings
from hypothesis import strategies as st

from pawnbridge.sensing.hand_model import ReaderOptions
from pawnbridge.sensing.reading import Senses
from pawnbridge.sensing.replay import replay
from tests.rig import people
from tests.rig.desk import Desk
from tests.rig.games import generated_game
from tests.rig.hands import play_game, record_game

SENSES = st.sampled_from(Senses)
SIDES = st.sampled_from([chess.WHITE, chess.BLACK, None])
SEEDS = st.integers(0, 10**9)


def play(seed, senses, local, habits, **board):
    desk = Desk(senses, local, habits=habits, rewinds=local is None, **board).do("1000")
    moves = generated_game(seed, 70)
    outcomes = play_game(desk, moves, local, seed)
    assert desk.reader.position.move_stack == moves
    (replayed,) = replay(map(json.dumps, desk.trace))
    assert replayed.position.move_stack == moves
    ours = moves if local is None else moves[not local :: 2]
    return list(zip(ours, outcomes, strict=True))


@settings(max_examples=120)
@given(SEEDS, SENSES, SIDES, st.sampled_from([10, 20, 40]), st.booleans(), st.booleans())
def test_a_sound_board_reads_every_move_that_its_sensors_can_show(
    seed, senses, local, scan_ms, ordered, turned
):
    played = play(
        seed,
        senses,
        local,
        ReaderOptions(turned=turned),
        scan_ms=scan_ms,
        in_scan_order=ordered,
        turned=turned,
    )
    for move, outcome in played:
        needs_a_word = move.promotion and senses is not Senses.IDENTITY
        swapped = outcome == "pressed" and senses is Senses.OCCUPANCY
        assert isinstance(outcome, int) or swapped or (needs_a_word and outcome == "answered"), move


@settings(max_examples=60)
@given(SEEDS, SENSES, SIDES, st.sampled_from([100, 200, 250]))
def test_a_slow_board_never_misreads(seed, senses, local, scan_ms):
    played = play(seed, senses, local, ReaderOptions(turned=False), scan_ms=scan_ms, in_scan_order=True)
    assert all(outcome != "entered" for _, outcome in played)


@settings(max_examples=150)
@given(
    SEEDS, SENSES, SIDES, st.frozensets(st.sampled_from(chess.SQUARES), min_size=1, max_size=3), st.booleans()
)
def test_dead_squares_never_cause_a_misreading_or_a_stall(seed, senses, local, dead, known):
    habits = ReaderOptions(turned=False, dead_squares=dead if known else frozenset())
    for move, outcome in play(seed, senses, local, habits, dead=dead):
        assert outcome != "entered" or {move.from_square, move.to_square} <= dead, move


@settings(max_examples=60)
@given(SEEDS, SENSES, st.sampled_from([10, 20]))
def test_a_brisk_game_with_slips_and_takebacks_is_recorded_as_it_stands(seed, senses, scan_ms):
    desk = Desk(senses, None, scan_ms=scan_ms, habits=ReaderOptions(turned=False), rewinds=True).do("1000")
    moves = generated_game(seed, 60)
    record_game(desk, moves, seed)
    assert desk.moves == [move.uci() for move in moves]


@settings(max_examples=40)
@given(SEEDS, SENSES, SIDES, st.sampled_from(sorted(chess.Board().piece_map())))
def test_a_piece_that_cannot_be_seen_never_causes_a_misreading(seed, senses, local, start):
    played = play(seed, senses, local, ReaderOptions(turned=False), unseen_piece=start)
    assert any(isinstance(outcome, int) for _, outcome in played)


def test_people_who_hesitate_and_have_no_clock_send_only_the_moves_that_stay():
    for seed in range(30):
        senses, scan_ms = list(Senses)[seed % 3], (20, 10, 100)[seed % 3]
        lines, made = people.play(generated_game(seed), senses, scan_ms, seed % 2 == 0, None, seed)
        (replayed,) = replay(map(json.dumps, lines))
        assert [entry.move for entry in replayed.entries] == [move for move, _ in made], seed
