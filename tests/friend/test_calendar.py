"""Real processes whose calendar is set under them."""

import sqlite3
import time
from contextlib import closing

import pytest

from pawnbridge.store.home import Home
from pawnbridge.store.signed import SignedGames
from tests.rig.calendars import Calendar
from tests.rig.tools import need

LISTEN = "127.0.0.2:0"  # on 127.0.0.1, any outgoing connection may take the port while the host is down
HOURS_S, DAY_S = 7200, 86_400
MOVES = ["e2e4", "e7e5", "g1f3", "b8c6", "f1b5", "a7a6", "b5a4", "g8f6"]


@pytest.fixture
def calendar(tmp_path):
    return Calendar(tmp_path / "calendar")


async def begin(start, calendar, clock):
    """Ann has White, and the calendar that is set."""
    hosting = ("--name", "Ann", "--color", "white", "--listen", LISTEN, "--time", clock)
    ann = await start("ann", "host", *hosting, env=calendar.environment)
    ben = await start("ben", "join", (await ann.has("invite"))["invite"], "--name", "Ben")
    for side in (ann, ben):
        await side.has("start")
    return ann, ben


async def play(ann, ben, first, last):
    for ply in range(first, last + 1):
        (ann if ply % 2 else ben).type(MOVES[ply - 1])
        for side in (ann, ben):
            await side.has("move", ply=ply)


def stored(folder):
    with Home(folder) as home:
        entry = home.games.find(None)
        return entry, home.games.load(entry)


def change(folder, statement):
    with Home(folder) as home, closing(sqlite3.connect(home.database.path)) as sql, sql:
        assert sql.execute(statement).rowcount == 1


async def test_steps_on_either_players_turn_decide_no_friend_game(start, calendar, tmp_path):
    ann, ben = await begin(start, calendar, "15+10")
    await play(ann, ben, 1, 2)
    for ply, error_s in enumerate((HOURS_S, 2 * HOURS_S, -HOURS_S, -DAY_S, DAY_S), 3):
        calendar.set(error_s)
        await play(ann, ben, ply, ply)
    entry, game = stored(tmp_path / "ann")
    assert entry.updated > time.time() + DAY_S / 2, "the calendar was not set"
    assert game.outcome is None and all(ply.clock_ms > 800_000 for ply in game.plies)
    with Home(tmp_path / "ben") as home:
        assert SignedGames(home).load(game.id).state.transit.paused_ms < 60_000


@pytest.mark.parametrize(("plies", "error_s"), [(3, -DAY_S), (2, HOURS_S)])
async def test_a_reboot_with_the_wrong_date_decides_nothing(start, calendar, tmp_path, plies, error_s):
    ann, ben = await begin(start, calendar, "4+0")
    await play(ann, ben, 1, plies)
    await ann.kill()
    if plies == 3:
        # Ben replies, and for him the power cut lasts longer than Ann's whole clock.
        ben.type(MOVES[3])
        await ben.has("move", ply=4)
        await ben.kill()
        change(tmp_path / "ben", "UPDATE anchors SET at = at + 280000")
        ben = await start("ben", "resume")
    change(tmp_path / "ann", "UPDATE anchors SET boot = 'an earlier one'")
    calendar.set(error_s)
    ann = await start("ann", "resume", env=calendar.environment)
    done = plies + (plies == 3)
    await ann.has("move", ply=done)
    await play(ann, ben, done + 1, 7)
    assert stored(tmp_path / "ann")[1].outcome is stored(tmp_path / "ben")[1].outcome is None


async def test_a_friend_who_walked_away_can_be_claimed_against_after_a_restart(start, calendar, tmp_path):
    ann, ben = await begin(start, calendar, "15+0")
    await play(ann, ben, 1, 3)
    ben.type("say I have your move")
    await ann.has("chat")
    await ben.kill()
    await ann.kill()
    calendar.set(HOURS_S)
    ann = await start("ann", "resume", env=calendar.environment)
    await ann.has("link", up=False)
    ann.type("claim")
    assert b"cannot use 'claim'" in await ann.process.stderr.readline()
    await ann.kill()
    change(tmp_path / "ann", "UPDATE anchors SET at = at + 1000000")  # now the time has truly passed
    ann = await start("ann", "resume", env=calendar.environment)
    await ann.has("link", up=False)
    ann.type("claim")
    assert (await ann.has("end", result="1-0"))["reason"] == "time"


async def test_steps_decide_no_game_against_an_engine(start, calendar, tmp_path):
    options = ("--color", "white", "--time", "15+0", "--level", "1")
    ann = await start("ann", "engine", need("stockfish"), *options, env=calendar.environment)
    await ann.has("start")
    for number, (move, error_s) in enumerate((("g1f3", HOURS_S), ("f3g1", -HOURS_S), ("b1c3", DAY_S))):
        if number == 2:
            await ann.kill()
            calendar.set(HOURS_S)
            ann = await start("ann", "resume", env=calendar.environment)
            await ann.has("move", ply=4)
        ann.type(move)
        await ann.has("move", ply=2 * number + 1)
        calendar.set(error_s)
        await ann.has("move", ply=2 * number + 2)
    entry, game = stored(tmp_path / "ann")
    assert entry.updated > time.time() + HOURS_S / 2, "the calendar was not set"
    assert game.outcome is None and all(ply.clock_ms > 800_000 for ply in game.plies)
