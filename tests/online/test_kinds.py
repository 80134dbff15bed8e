"""Starting, resuming and repeating games by the name of their kind, as the Bridge does."""

import chess
import pytest

from pawnbridge.errors import PawnbridgeError, Refused
from pawnbridge.game import Action, TimeControl
from pawnbridge.opponents.fair_play import playing_lichess
from pawnbridge.opponents.kinds import Options, kind_named
from tests.rig.seat import seated


def new(home, kind, **options):
    assert set(options) <= set(kind_named(kind).options)
    return kind_named(kind).new(home, Options(options))


def rematch(home):
    entry = home.games.find(None)
    return kind_named(entry.kind).rematch(home, entry)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("record", {}),
        ("engine", {"program": "true"}),
        ("chessserver", {"listen": "0"}),
        ("lichess", {"mode": "seek", "time": "15+10", "rating": "1500-1800", "rated": True}),
        ("lichess", {"mode": "open", "days": 3}),
        ("lichess", {"mode": "challenge", "username": "Bob"}),
        ("lichess", {"mode": "ai", "level": 2}),
        ("lichess", {"mode": "accept", "id": "abcd1234"}),
    ],
)
async def test_nothing_happens_before_a_new_opponent_runs(home, server, kind, options):
    with playing_lichess(home):  # as the game before it may, which stops only afterwards
        assert new(home, kind, **options).game_id is None
    assert not server.requests and not list(home.games.entries())


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("engine", {"program": "true", "elo": "strong"}, "whole number"),
        ("chessserver", {}, "either"),
        ("chessserver", {"listen": "0", "connect": "5000"}, "either"),
        ("chessserver", {"listen": "0", "color": "random"}, "white or black"),
        ("lichess", {}, "mode"),
        ("lichess", {"mode": "ai"}, "levels 1 to 8"),
        ("lichess", {"mode": "open", "variant": "atomic"}, "standard chess"),
        ("lichess", {"mode": "open", "site": "http://127.0.0.1:1"}, "PAWNBRIDGE_LICHESS_URL"),
    ],
)
async def test_wrong_options_are_refused(home, server, kind, options, message):
    with pytest.raises(PawnbridgeError, match=message):
        new(home, kind, **options)


async def test_the_next_recording_keeps_the_names_and_a_rematch_swaps_them(home):
    async with seated(new(home, "record", white="Ann", black="Ben")) as seat:
        await seat.plies(0)
        with pytest.raises(Refused):
            seat.act(Action.RESIGN)
        seat.move("e2e4")
    async with seated(kind_named("record").resume(home, home.games.find(None))) as again:
        assert again.id == seat.id
        await again.plies(1)
        again.act(Action.RESIGN)
    for opponent, names in [(again.opponent.following(), ("Ann", "Ben")), (rematch(home), ("Ben", "Ann"))]:
        async with seated(opponent) as seat:
            await seat.plies(0)
            assert (seat.game.white, seat.game.black) == names


async def test_an_engines_rematch_has_the_same_strength_and_clock(home, stockfish):
    async with seated(new(home, "engine", color="black", elo="1500", time="5+3")) as first:
        await first.plies(1)
        first.act(Action.RESIGN)
    async with seated(rematch(home)) as seat:
        await seat.plies(0)
    assert (seat.game.color, seat.game.black) == (chess.WHITE, first.game.white)
    assert seat.game.time_control == TimeControl(300_000, 3000) and seat.game.black.endswith("(1500)")


async def test_a_lichess_rematch_challenges_the_same_player(home, server):
    game = server.start_game(chess.WHITE, clock=(600, 5))
    async with seated(
        new(home, "lichess", mode="attach", id=f"{server.url}/{game.id}", site=server.url)
    ) as seat:
        assert seat.id == game.id
        await seat.plies(0)
        seat.act(Action.RESIGN)
        await seat.ended()
    async with seated(rematch(home)) as seat:
        (request,) = await seat.until(lambda: server.asked("/api/challenge/Bob"))
    assert (request.form["color"], request.form["clock.limit"]) == ("black", "600")
