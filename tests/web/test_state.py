"""What the page's API keeps, refuses and words, with no browser."""

import ast
import asyncio
import re
from pathlib import Path

import pawnbridge
from pawnbridge.store.home import Home
from pawnbridge.web.messages import for_page
from tests.rig.seat import until
from tests.rig.tools import need
from tests.web.daemons import client_of, daemon, following, new_home


async def test_a_restart_keeps_the_board_choice_and_the_clock_waits_for_the_player(tmp_path):
    need("stockfish")
    folder, port = new_home(tmp_path / "ann", "Ann"), str(tmp_path / "ttyACM0")

    def stored_ms():
        with Home(folder) as home:
            return home.games.find(None).detail.get("turn", [0, 0])[1]

    async with daemon(folder, port) as url, following(url) as ann:
        await ann.post("start", kind="engine", color="white", level=1, time="10+0")
        await ann.post("board", screen=True)
        await until(lambda: ann.game)
        await ann.play("e4")
        await until(stored_ms)
    left_ms = stored_ms()
    assert left_ms < 596_000
    async with daemon(folder, port) as url:
        await asyncio.sleep(6)  # with nobody there, for longer than the time to carry out a move
        async with following(url) as ann:
            await until(lambda: ann.game)
            assert ann.state["on_screen"] and ann.state["tappable"] and len(ann.game["moves"]) == 2
            assert left_ms - 1000 < ann.game["clocks"]["white"] <= left_ms
            await until(lambda: ann.game["clocks"]["running"] == "white")


async def test_a_stale_or_refused_command_changes_nothing(tmp_path):
    async with daemon(new_home(tmp_path, "Ann")) as url, following(url) as ann:
        await ann.start("record")
        await ann.play("e4 e5")
        seen = {"game": ann.game["id"], "ply": 3}
        await ann.post("act", action="offer-takeback", **seen)
        for path, fields, why in (
            ("act", {"action": "offer-takeback", **seen}, "The position has changed"),
            ("stop-recording", seen, "The position has changed"),
            ("start", {"kind": "record", "game": ""}, "Another game"),
            ("start", {"kind": "record", "time": "5+5"}, "no option 'time'"),
            ("start", {"kind": "friend", "time": "soon", "name": "Eve", "public_relays": True}, "time"),
            ("settings", {"name": "Eve", "engine": "/bin/true"}, "cannot change 'engine'"),
            ("settings", {"name": "Eve", "hold": 31}, "The hold must be"),
        ):
            status, text = await ann.ask(path, **fields)
            assert status == 409 and why in text
        settings = (await ann.get("settings"))["settings"]
        assert (settings["name"], settings["public_relays"]) == ("Ann", None)
        await until(lambda: (ann.game["id"], ann.game["moves"]) == (seen["game"], ["e4"]))
        await ann.post("stop-recording")
    async with daemon(tmp_path) as url, following(url) as ann:
        assert not ann.state["busy"]
        assert [each["last_move"] for each in (await ann.get("overview"))["games"]] == ["1. e4"]


async def test_settings_keep_a_password_without_showing_it(tmp_path):
    relay = "mqtt://ann:s3cret@127.0.0.1:1"
    async with daemon(new_home(tmp_path, "Ann")) as url, following(url) as ann, client_of(url) as client:
        await ann.post("settings", relays=[relay], notify="http://127.0.0.1:1/s3cret", turned=True)
        assert "s3cret" not in await (await client.get("/api/settings")).text()
        shown = (await ann.get("settings"))["settings"]["relays"]
        await ann.post("settings", relays=[*shown, "mqtt://127.0.0.1:2"], turned=None)
    settings = Home(tmp_path).settings
    assert (settings.relays, settings.turned) == ((relay, "mqtt://127.0.0.1:2"), None)


def test_no_message_sends_the_user_to_a_terminal():
    assert for_page("The engine failed: it quit. The game is kept: carry on with `pawnbridge resume`.") == (
        "The engine failed: it quit. Look under Games."
    )
    assert for_page("Ann's END has not come.") == "Ann's signature on the result has not come."
    assert for_page("Switch it on, or run `pawnbridge doctor`.").startswith("Switch it on. The manual")
    for path in Path(pawnbridge.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                assert not re.search(r"(?i)(run |`)pawnbridge| --[a-z]", for_page(node.value)), path
