from contextlib import suppress
from dataclasses import replace

import chess
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawnbridge.game import TimeControl
from pawnbridge.pawnshake import keys
from pawnbridge.pawnshake.encoding import U64_MAX, Invalid, parse, varint
from pawnbridge.pawnshake.genesis import Challenge, GameTerms, Genesis
from pawnbridge.pawnshake.keys import Certificate
from pawnbridge.pawnshake.profile import PAWNBRIDGE, Profile, whitepawn
from pawnbridge.pawnshake.records import Fork, Head, Record
from tests.rig.friends import KEYS, NOW, genesis_of

ANN, BEN = KEYS[chess.WHITE], KEYS[chess.BLACK]
IDENTITY = b"\x01" + bytes(31)


@given(st.integers(0, U64_MAX))
def test_a_varint_comes_back(value):
    assert parse(varint(value), lambda reader: reader.varint(U64_MAX)) == value


@given(st.binary(max_size=40), st.sampled_from([Record, Head, Fork, Profile]), st.integers(0, 200))
def test_whatever_parses_has_only_that_one_form(start, kind, padding):
    data = start + bytes(padding)
    with suppress(Invalid):
        assert parse(data, kind.read).encode() == data


def test_our_profile_never_changes_under_its_name():
    assert PAWNBRIDGE.encode().hex() == (
        "0c7061776e6272696467652f310e01e8070202031004e0a71205d00f06e80707904e08c0cf2409010a000b010c010d0740b817"
    )


def test_both_profiles_are_accepted():
    genesis_of().check()
    genesis_of(TimeControl(180_000, 2000), profile=whitepawn(180_000, 2000)).check()


@pytest.mark.parametrize(
    ("terms", "why"),
    [
        ({"rated": True}, "rated"),
        ({"arbiter": 1}, "arbiter"),
        ({"profile": replace(PAWNBRIDGE, name="other/1")}, "profile"),
        ({"profile": replace(PAWNBRIDGE, values={**PAWNBRIDGE.values, 99: 1})}, "profile"),
        ({"profile": whitepawn(10_000_000, 0)}, "profile"),
        ({"keys": dict.fromkeys(chess.COLORS, ANN)}, "same key"),
    ],
)
def test_other_terms_are_declined_with_the_reason(terms, why):
    with pytest.raises(Invalid, match=why):
        genesis_of(**terms).check()


def test_certificates_that_are_refused():
    own = Certificate.own(ANN, "Ann", NOW)
    own.check()
    own.check_date(NOW - 3600)
    for certificate, why in [
        (Certificate.issue(BEN, 1, "Ann", own.device_key, 0, NOW), "server"),
        (replace(own, user_id="Ben"), "signature"),
        (replace(own, device_key=IDENTITY, signature=IDENTITY + bytes(32)), "anybody"),
    ]:
        with pytest.raises(Invalid, match=why):
            certificate.check()
    with pytest.raises(Invalid, match="wrong date"):
        own.check_date(NOW + 31 * 86_400)


def test_a_signature_that_only_zip215_accepts_counts():
    assert keys.verify(IDENTITY, b"anything", IDENTITY + bytes(32))
    assert not keys.verify(keys.public_key(ANN), b"anything", ANN.sign(b"other").signature)


def test_the_lot_falls_both_ways_and_the_challenger_cannot_change_it():
    challenge = Challenge.make(ANN, Certificate.own(ANN, "Ann", NOW), GameTerms(), b"a" * 16)
    accepts = [challenge.accept(BEN, Certificate.own(BEN, "Ben", NOW), bytes([n]) * 16) for n in range(12)]
    assert {challenge.start(ANN, accept, b"a" * 16).challenger_color for accept in accepts} == {True, False}
    with pytest.raises(Invalid, match="different games"):
        challenge.start(ANN, accepts[0], b"z" * 16)


def test_trailing_bytes_are_refused():
    with pytest.raises(Invalid, match="left over"):
        parse(genesis_of().encoded + b"\0", Genesis.read)
