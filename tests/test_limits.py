"""Input at a limit is kept whole, and input past it is refused whole."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawnbridge import pgn
from pawnbridge.errors import PawnbridgeError
from pawnbridge.game import TimeControl
from pawnbridge.opponents.friend.endpoints import Endpoints
from pawnbridge.store.friends import Friends
from pawnbridge.support.text import printable
from tests.rig.friends import home_of, playing
from tests.rig.oversized import CASES, attempt

PERSIAN, FAMILY = "علی\u200cرضا", "👨\u200d👩\u200d👧"
SCOTLAND = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"


@pytest.mark.parametrize("name", CASES)
def test_input_past_its_limit_is_refused_within_a_gigabyte(tmp_path, name):
    refusal = attempt(CASES[name], tmp_path)
    assert refusal.status == CASES[name].status and CASES[name].says in refusal.errors


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b""])
def test_a_line_for_decode_may_fill_its_limit(end):
    line = b"0d08".ljust(pgn.MAX_LINE_CHARS)
    (text,) = pgn.hex_to_pgn(io.BytesIO(line + end))
    assert "1. e4 e5" in text
    with pytest.raises(PawnbridgeError, match="Line 1 is longer"):
        list(pgn.hex_to_pgn(io.BytesIO(line + b" " + end)))


async def test_no_part_of_a_long_line_is_obeyed_and_chat_arrives_whole(start):
    ann = await start("ann", "host", "--color", "white", "--listen", "127.0.0.1:0", "--name", PERSIAN)
    ben = await start("ben", "join", (await ann.next("invite"))["invite"])
    assert (await ben.has("start"))["white"] == PERSIAN
    await ann.has("link", up=True)
    for size in (4096, 8192, 16_384):
        ann.type("say ".ljust(size, "x") + "resign")
    ann.type("resign".ljust(4097))
    ann.type("d4".ljust(30) + "is what I did not play")
    ann.type("say " + "x" * 501)
    ann.type(f"say {FAMILY.ljust(500, 'y')}")
    ann.type("e4".ljust(4096) + "\r")
    assert (await ben.has("chat"))["text"] == FAMILY.ljust(500, "y")
    assert (await ben.has("move"))["san"] == "e4"
    ben.type("resign")
    assert (await ann.has("end"))["result"] == "1-0"
    _, errors = await ann.exit()
    assert (errors.count("at most 4,096 bytes"), errors.count("at most 500 characters")) == (4, 1)


@pytest.mark.parametrize("text", [PERSIAN, FAMILY, SCOTLAND, "क्\u200dष", "\U0001fae8"])
def test_joined_letters_and_emoji_are_kept(text):
    assert printable(f"\x1b{text}\u202e") == text


@given(st.text(st.sampled_from("a \n\x1b\x9b\u202e\u2066\u200b\u200c\u200d\U000e0067🏴")))
def test_nothing_else_that_is_invisible_is_kept(text):
    shown = printable(text)
    assert set(shown) <= set("a \u200c\u200d🏴") and printable(shown) == shown
    assert shown.strip("\u200c\u200d ") or not shown


def test_a_joiner_does_not_make_a_friends_name_another(home):
    Friends(home).remember(b"b" * 32, "Ben", Endpoints().to_json())
    assert [friend.name for friend in Friends(home).named("b\u200den")] == ["Ben"]


@pytest.mark.parametrize(
    ("typed", "tag"), [("0+30", "0+30"), ("0.5+30", "30+30"), ("0.1+6", "6+6"), ("0+6", "0+6")]
)
async def test_both_friends_see_the_clock_as_it_was_asked_for(tmp_path, typed, tag):
    with home_of(tmp_path / "ann", "Ann") as ann, home_of(tmp_path / "ben", "Ben") as ben:
        async with playing(ann, ben, time_control=TimeControl.parse(typed)) as seats:
            assert [str(seat.game.time_control) for seat in seats] == [typed, typed]
        assert f'[TimeControl "{tag}"]' in pgn.stored_pgn(ben.games, ben.games.find(None), "")
