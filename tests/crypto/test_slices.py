from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nacl.signing import SigningKey

from pawnboard.crypto.ed25519 import Verifier, _as_fraction, verify
from tests.crypto.answers import check, finish
from tests.crypto.vectors import RFC_8032, L

KEY, MESSAGE, SIGNATURE, _ = RFC_8032[2]


@settings(max_examples=60)
@given(st.binary(min_size=32, max_size=32), st.binary(max_size=300))
def test_whatever_libsodium_signs_passes_for_that_message_only(seed, message):
    signer = SigningKey(seed)
    key, signature = bytes(signer.verify_key), signer.sign(message).signature
    assert check(key, message, signature) is True
    assert check(key, message + b"\0", signature) is False


@given(st.binary(min_size=30, max_size=34), st.binary(min_size=62, max_size=66))
def test_noise_is_refused_without_an_exception(key, signature):
    assert not verify(KEY, MESSAGE, signature)
    assert not verify(key, MESSAGE, SIGNATURE)


@pytest.mark.parametrize("slices_done", [0, 1, 50, 10_000])
def test_a_check_may_come_at_any_point_of_the_preparation(slices_done):
    verifier = Verifier(KEY)
    preparing = verifier.prepare()
    list(islice(preparing, slices_done))
    preparing.close()
    assert finish(verifier.check(MESSAGE, SIGNATURE))
    list(verifier.prepare())
    assert finish(verifier.check(MESSAGE, SIGNATURE))


def test_preparing_takes_most_of_the_work_out_of_the_first_check():
    cold, prepared = Verifier(KEY), Verifier(KEY)
    list(prepared.prepare())
    cold_slices, prepared_slices = (len(list(each.check(MESSAGE, SIGNATURE))) for each in (cold, prepared))
    assert 50 < prepared_slices < cold_slices * 2 / 3


def test_checks_that_overlap_do_not_disturb_each_other():
    verifier = Verifier(KEY)
    good, bad = verifier.check(MESSAGE, SIGNATURE), verifier.check(b"other", SIGNATURE)
    for _ in range(100):
        next(good), next(bad)
    assert (finish(good), finish(bad)) == (True, False)


@given(st.integers(1, L) | st.sampled_from([2**126 - 1, 2**126, 2**126 + 1, L // 2, L // 3, L - 1, L]))
def test_halving_the_scalars_keeps_the_equation(scalar):
    u, v = _as_fraction(scalar)
    assert (u - v * scalar) % L == 0 and v != 0
    assert u >= 0 and 3 * max(u, abs(v)) // 2 < 2**127
