"""The examples published with the API, served to the real client; and messages of any other shape."""

import asyncio
import json
from contextlib import suppress

import chess
import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from pawnbridge.errors import PawnbridgeError
from pawnbridge.events import Chat, Invite, Presence
from pawnbridge.game import Game, Outcome, TimeControl
from pawnbridge.opponents import lichess
from pawnbridge.opponents.lichess import new_game
from pawnbridge.opponents.lichess.game_request import GameRequest
from pawnbridge.opponents.lichess.messages import read_challenge, read_heading, read_running_game, read_state
from tests.rig import lichess_game
from tests.rig.seat import seated, until

GAME = Game("abcdefgh", chess.WHITE, "Ann", "Bob", time_control=TimeControl(600_000, 0))


@pytest.fixture
def example(shared):
    groups = json.loads((shared / "vectors" / "lichess-examples.json").read_text(encoding="utf-8"))
    del groups["source"]
    return {name: entry["payload"] for group in groups.values() for name, entry in group.items()}


@pytest.fixture
async def bobby(site, home, example):
    site.profile = example["GET /api/account"]
    assert await lichess.login_with_token(home, site.token) == "Bobby"
    return site


async def test_the_published_game_stream(home, bobby, example):
    game = bobby.start_game(game_id="BEOucQJo")
    game.full = lambda: example["gameFull"]
    async with seated(new_game.attach(home, game.id)) as seat:
        await seat.plies(1)
        assert (seat.game.color, seat.game.black, str(seat.game.time_control)) == (True, "Mary", "15+0")
        for name in ("gameState", "chatLine", "opponentGone"):
            game.stream.send(example[name])
        await seat.until(lambda: "8 s" in seat.all(Presence)[-1].text)
        assert (len(seat.moves), seat.game.plies[10].san, seat.game.draw_offer) == (13, "O-O", None)
        assert seat.all(Chat) == [Chat("thibault", "Good luck, have fun")]


async def test_the_published_lists(home, bobby, example):
    bobby.fail_next("/playing", web.json_response(example["GET /api/account/playing"]))
    bobby.fail_next("/challenge", web.json_response(example["GET /api/challenge"]))
    listed = await lichess.running_games(home) + await lichess.incoming_challenges(home)
    assert [(each.id, each.opponent, each.summary, each.obstacle) for each in listed] == [
        ("rCRw1AuO", "Philippe", "correspondence, casual, you play black, their turn", None),
        ("uGK4MHaQ", "Bobby", "no clock, casual, you play black", None),
    ]


async def test_the_published_events_start_only_the_game_that_was_asked_for(home, bobby, example):
    bobby.fail_next("/open", web.json_response(example["POST /api/challenge/open"]))
    bobby.fail_next("/accept", web.json_response(example["POST /api/challenge/{id}/accept"]))
    bobby.fail_next("/game/stream", "hang")
    async with seated(new_game.open_challenge(home, GameRequest())) as seat:
        await seat.until(lambda: seat.all(Invite))
        for name, event in example.items():
            if name.startswith(("challenge", "gameStart", "gameFinish")) and "type" in event:
                bobby.events.send(event)
        bobby.events.send({"type": "gameStart", "game": {"gameId": "Ceofnzd3", "fullId": "Ceofnzd3abcd"}})
        (request,) = await seat.until(lambda: bobby.asked("/game/stream"))
        assert (request.path[-8:], bobby.events.openings) == ("Ceofnzd3", 1)


async def test_the_published_challenge_event(home, bobby, example):
    waiting = asyncio.create_task(lichess.next_challenge(home))
    await until(lambda: bobby.events.reader, waiting)
    bobby.events.send(
        {"type": "challenge", "challenge": example["POST /api/challenge/{username}"]}
    )  # our own
    bobby.events.send(example["challenge"])
    assert ((await waiting).opponent, (await waiting).color) == ("Adriana", chess.WHITE)


async def test_the_published_ai_game(home, bobby, example):
    bobby.fail_next("/ai", web.json_response(example["POST /api/challenge/ai"], status=201))
    bobby.fail_next("/game/stream", "hang")
    async with seated(new_game.challenge_ai(home, 1, GameRequest())) as seat:
        await seat.until(lambda: bobby.asked("/game/stream/v8BRXYtM"))


@pytest.mark.parametrize(
    ("name", "words"), [("Error", "is invalid"), ("NotFound", "Not found"), ("OAuthError", "code_verifier")]
)
async def test_the_published_errors(home, bobby, example, name, words):
    bobby.fail_next("/playing", web.json_response(example[name], status=400))
    with pytest.raises(PawnbridgeError, match=words):
        await lichess.running_games(home)


@pytest.mark.parametrize(
    ("status", "winner", "outcome"),
    [
        ("created", None, None),
        ("outoftime", None, Outcome("1/2-1/2", "time")),
        ("timeout", "black", Outcome("0-1", "abandonment")),
        ("noStart", None, Outcome("*", "no first move")),
        ("noStart", "white", Outcome("1-0", "no first move")),
        ("somethingNew", None, Outcome("*", "ended by lichess")),
    ],
)
def test_the_result_comes_from_the_winner(status, winner, outcome):
    state = {"moves": "", "wtime": 1, "btime": 1, "status": status, "winner": winner}
    assert read_state(state, GAME, 0).outcome == outcome


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=9) | st.just("0000"),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["key", "id", "type"]), inner)
    ),
    max_leaves=3,
)
SAMPLE = lichess_game.Game("abcdefgh", chess.WHITE, None, clock=(600, 0))
CHALLENGE = {"id": "abcdefgh", "challenger": {}, "timeControl": {"type": "unlimited"}, "initialFen": None}


@given(st.data(), JUNK)
@pytest.mark.parametrize(
    ("read", "message"),
    [
        (lambda full: read_heading(full, "ann"), SAMPLE.full()),
        (lambda state: read_state(state, GAME, 0), SAMPLE.state() | {"winner": None, "expiration": None}),
        (read_running_game, SAMPLE.summary()),
        (read_challenge, CHALLENGE),
    ],
)
def test_a_field_of_any_shape_is_read_or_explained(read, message, data, junk):
    assert read(message)
    with suppress(PawnbridgeError):
        assert read(message | {data.draw(st.sampled_from(sorted(message))): junk})
