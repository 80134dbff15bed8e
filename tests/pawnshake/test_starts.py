"""The start as part of what both players sign."""

from contextlib import suppress
from dataclasses import replace

import chess
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawnbridge.pawnshake import compact
from pawnbridge.pawnshake.encoding import U64_MAX, Invalid
from pawnbridge.pawnshake.genesis import GameTerms
from pawnbridge.pawnshake.profile import PAWNBRIDGE, Key, profile_for
from pawnbridge.start import STANDARD_START, Start
from tests.rig.friends import genesis_of
from tests.rig.record_logs import Pair

BLACK_FIRST = Start("r3k3/8/8/8/8/8/1PP5/1K6 b q - 3 40")
SWAP = Start.numbered(3)  # BQNNRKRB: castling short makes king and rook change places


def test_a_standard_game_keeps_its_profile():
    assert profile_for(STANDARD_START) is PAWNBRIDGE


def test_the_profile_of_a_start_never_changes_under_its_name():
    profile = profile_for(Start("4k3/8/8/8/8/8/8/R3K3 w Q - 0 1"))
    pieces = [int.from_bytes(text) for text in (b"4k3/8/8/", b"8/8/8/8/", b"R3K3 w Q", b" - 0 1")]
    assert profile.name == "pawnbridge-start/1"
    assert profile.values == {**PAWNBRIDGE.values, 65: 0, **dict(enumerate(pieces, 66))}


def test_all_960_starts_come_back_from_the_terms():
    for number in range(960):
        terms = GameTerms(profile=profile_for(Start.numbered(number)))
        terms.check()
        assert terms.start.number == number


@pytest.mark.parametrize(
    ("start", "sans", "first_uci"), [(SWAP, "O-O O-O", "f1g1"), (BLACK_FIRST, "O-O-O c4 Rd1+", "e8c8")]
)
def test_a_signed_game_holds_its_start(start, sans, first_uci):
    pair = Pair(profile=profile_for(start)).play(sans)
    assert pair.sans == sans
    log = compact.decode(compact.encode(pair.logs[chess.WHITE]))
    assert log.heading(None).start == start
    first = log.state.position
    while first.ply_count > 1:
        first = first.played.before
    assert first.played.ply.move.uci() == first_uci


@pytest.mark.parametrize(
    ("start", "why"),
    [
        (Start("7k/5Q2/6K1/8/8/8/8/8 b - - 0 1"), "stalemate"),
        (Start("8/8/8/8/8/8/8/R3K3 w - - 0 1"), "king is missing"),
        (Start("QQQQQQ1k/Q5pp/Q7/Q7/Q7/Q7/Q7/K7 b - - 0 1"), "more pieces"),
        (Start("4k3/8/8/8/8/8/8/R3K3 w"), "profile"),  # not the one accepted spelling
        (Start("4k3/8/8/8/8/8/8/R3K3 w KQ - 0 1"), "profile"),
        (Start("nonsense"), "cannot be read"),
    ],
)
def test_a_start_that_cannot_be_played_is_declined(start, why):
    with pytest.raises(Invalid, match=why):
        genesis_of(profile=profile_for(start)).check()


@given(st.dictionaries(st.integers(Key.VARIANT, Key.FEN + 9), st.integers(0, U64_MAX), max_size=2))
def test_a_start_has_one_profile(changes):
    honest = profile_for(SWAP)
    terms = GameTerms(profile=replace(honest, values={**honest.values, **changes}))
    with suppress(Invalid):
        terms.check()
        assert terms.profile == profile_for(terms.start)
