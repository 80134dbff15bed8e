"""The same vectors for the portable engine under three Pythons, and for the machine code on the emulator."""

import hashlib
import json
import random
from itertools import product
from pathlib import Path

import pytest

from pawnboard.crypto.formulas import formula
from pawnbridge.workshop.flash.firmware import compile_release
from pawnbridge.workshop.flash.repl import open_repl
from tests.crypto import answers, vectors
from tests.crypto.vectors import P
from tests.rig.micropython import run_micropython
from tests.rig.pico.board import flashed_image
from tests.rig.pico.emulator import Pico

SCRIPT = Path(answers.__file__)
LINES_AT_ONCE = 8


@pytest.fixture(scope="module", params=["CPython", 64, 32, "RP2040"])
def ask(request, tmp_path_factory):
    if request.param == "CPython":
        yield lambda lines: [answers.answer(line) for line in lines]
    elif request.param != "RP2040":
        yield lambda lines: run_micropython(request.param, SCRIPT, lines)
    else:
        with Pico(tmp_path_factory.mktemp("pico"), flashed_image()) as pico, open_repl(pico.port) as prompt:
            prompt.write(SCRIPT.name, SCRIPT.read_bytes())
            prompt.run(f"{compile_release().loader}import answers")
            assert prompt.value("'pawnboard.crypto.thumb' in sys.modules")
            yield lambda lines: [
                answer
                for start in range(0, len(lines), LINES_AT_ONCE)
                for answer in prompt.value(
                    f"list(map(answers.answer, {lines[start : start + LINES_AT_ONCE]}))"
                )
            ]


def line(question, *arguments):
    return ",".join([question, *(argument.hex() for argument in arguments)])


def assert_verdicts(ask, cases):
    assert ask([line("check", *case[:3]) for case in cases]) == [str(case[3]) for case in cases]


def test_the_examples_of_rfc_8032_pass(ask):
    assert_verdicts(ask, vectors.RFC_8032)


def test_honest_signatures_pass_and_altered_ones_fail(ask):
    assert_verdicts(ask, vectors.honest_and_altered())


def test_edge_cases_follow_zip_215(ask):
    assert_verdicts(ask, vectors.edge_cases())


def test_every_spelling_of_a_small_order_point_passes_as_key_and_as_r(ask):
    cases = vectors.small_order_pairs()[::5]
    assert len({key for key, *_ in cases}) == len({signature for _, _, signature, _ in cases}) == 14
    assert_verdicts(ask, cases)


def test_the_published_zip_215_cases_pass(ask, shared):
    published = json.loads((shared / "vectors" / "zip215.json").read_text())
    message = published["message"].encode()
    cases = [
        (bytes.fromhex(case["vk"]), message, bytes.fromhex(case["sig"]), True) for case in published["cases"]
    ]
    assert len(cases) == 196
    assert_verdicts(ask, cases)


def test_sha512_matches_hashlib_around_each_block_boundary(ask):
    chance = random.Random(512)
    messages = [
        chance.randbytes(size) for size in (0, 1, 110, 111, 112, 127, 128, 129, 141, 239, 240, 256, 400)
    ]
    messages += [bytes(128), b"\xff" * 128]
    expected = [hashlib.sha512(message).hexdigest() for message in messages]
    assert ask([line("digest", message) for message in messages]) == expected


def test_field_arithmetic_survives_carries_that_random_numbers_never_reach(ask):
    corners = [0, 1, 37, 38, 2**32 - 1, 2**224, P - 1, P, 2**255, 2**256 - 2**32, 2**256 - 38, 2**256 - 1]
    chance, halves = random.Random(19), (0, 1, 0x8000, 0xFFFF, 0xFFFF)
    patterned = [sum(chance.choice(halves) << shift for shift in range(0, 256, 16)) for _ in range(60)]
    pairs = [*product(corners, repeat=2), *zip(patterned, reversed(patterned), strict=True)]
    cases = [
        *((text, x, y, value) for x, y in pairs for text, value in
          (("x = x + y", x + y), ("x = x - y", x - y), ("x = x * y", x * y))),
        *((f"x = y ^ {times}", 0, y, y ** 2**times) for y in corners + patterned for times in (1, 3)),
    ]  # fmt: skip
    lines = [line("compute", formula(text), x.to_bytes(32), y.to_bytes(32)) for text, x, y, _ in cases]
    assert ask(lines) == [str(value % P) for *_, value in cases]
