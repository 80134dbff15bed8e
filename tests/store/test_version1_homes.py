"""Whole homes that version 1's program left, by Ctrl-C and by SIGKILL. See version1/make_homes.py."""

import asyncio
import json
import signal
import socket
import sqlite3
import subprocess
import sys
import tarfile
import time
from contextlib import closing
from pathlib import Path

import chess
import pytest

from pawnbridge.store.home import Home
from pawnbridge.store.resume_state import ResumeState
from tests.rig.bridges import Bridges
from tests.rig.lichess import local_lichess
from tests.rig.seat import until
from tests.rig.tools import need

FILES = Path(__file__).parent / "version1"
MINUTE_S, YEARS_S = 60, 5 * 365 * 86_400


class OldHomes(Bridges):
    """Ann is White in every game, and the unfinished ones stand after 1. f3 e5."""

    def __init__(self, name, folder):
        super().__init__(folder)
        with tarfile.open(FILES / f"{name}.tar.xz") as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                (folder / member.name).write_bytes(archive.extractfile(member).read())
        facts = json.loads((FILES / f"{name}.json").read_text())
        self.games, self.site, self.printed = facts["games"], facts["site"], facts["printed"]
        self.ann, self.ben = folder / "ann", folder / "ben"
        self.touched = json.loads((self.ann / "keys" / "pieces.json").read_text())["value"]["touched"]

    def move_here(self, age_s=MINUTE_S, site=""):
        """Opens both homes, and then gives their games this age, a free port and this Lichess."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        with Home(self.ann) as home:
            shift_s = time.time() - age_s - home.games.find(None).updated
            if site:
                home.vault.put(f"lichess-token {site}", home.vault.get(f"lichess-token {self.site}"))
        for folder in (self.ann, self.ben):
            with Home(folder) as home, home.database.transaction() as sql:
                for statement in [
                    "UPDATE games SET started = started + :shift_s, updated = updated + :shift_s",
                    "UPDATE games SET detail = json_replace(detail, '$.address', :address, '$.site', :site)",
                    "UPDATE resume_states SET on_table_at = on_table_at + :shift_s",
                    "UPDATE signed_games SET origin = origin + :shift_s",
                    "UPDATE signed_games SET place = json_replace(place, '$.address', :address)",
                    "UPDATE friends SET place = json_replace(place, '$.address', :address)",
                ]:
                    sql.execute(statement, {"shift_s": shift_s, "address": address, "site": site})

    def resume(self, player, name):
        return self.start(player, "resume", self.games[name])

    def result(self, name):
        with Home(self.ann) as home:
            entry = home.games.get(self.games[name])
        return entry.closed and entry.heading.outcome.result

    def assert_whole(self, *, trusted=True):
        with Home(self.ann) as home:
            assert home.database.query("PRAGMA integrity_check")[0][0] == "ok"
            plies = {name: home.games.get(game).ply_count for name, game in self.games.items()}
            states = {name: home.resume_states.get(game) for name, game in self.games.items()}
        assert plies == dict.fromkeys(self.games, 2) | {"finished": 4}
        assert states == dict.fromkeys(self.games, ResumeState()) | {
            "untimed": ResumeState(aside=True),
            "record": ResumeState(trusted_at=self.touched if trusted else None),
        }


@pytest.fixture(params=["closed", "killed"])
def old(request, tmp_path):
    with OldHomes(request.param, tmp_path) as homes:
        yield homes


@pytest.fixture
def killed(tmp_path):
    with OldHomes("killed", tmp_path) as homes:
        yield homes


def test_every_game_and_friend_is_printed_as_version_1_printed_it(old, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    for line, printed in old.printed.items():
        now = old.run("ann", *line.split())
        assert now.returncode == 0, now.stderr
        if "--json" in line:  # which may gain fields
            for before, after in zip(printed.splitlines(), now.stdout.splitlines(), strict=True):
                assert json.loads(before).items() <= json.loads(after).items()
        else:
            assert now.stdout == printed


def test_settings_aside_and_trust_are_carried_over(old):
    old.assert_whole()
    with Home(old.ann) as home:
        assert (home.player_name, home.settings.patience, home.settings.public_relays) == ("Ann", 1.5, False)
        assert not home.vault.names("game-aside-") + home.vault.names("pieces")


def test_the_killed_home_has_its_last_game_only_in_the_log(killed):
    assert (killed.ann / "keys" / "serve.json").exists() and any((killed.ann / "claims").iterdir())
    with closing(sqlite3.connect(f"{(killed.ann / 'games.sqlite3').as_uri()}?immutable=1", uri=True)) as sql:
        assert killed.games["record"] not in "".join(sql.iterdump())


@pytest.mark.parametrize(
    "interruption",
    ["STEPS[1].insert(2, die)", "STEPS[1].append(die)", "pathlib.Path.unlink = die"],
    ids=["between tables", "before the commit", "after the commit"],
)
def test_an_interrupted_migration_loses_nothing(old, interruption):
    script = f"""
import os, pathlib, signal, sys
from pawnbridge.store.database import Database
from pawnbridge.store.schema import STEPS
def die(*_, **__): os.kill(os.getpid(), signal.SIGKILL)
{interruption}
Database(pathlib.Path(sys.argv[1]))
"""
    assert subprocess.call([sys.executable, "-c", script, old.ann / "games.sqlite3"]) == -signal.SIGKILL
    old.assert_whole()


@pytest.mark.parametrize(
    "damage",
    [
        b"",
        b"\xff\x00",
        b'{"version": 1, "value": [1]}',
        b'{"version": 1, "value": {"game": ["RECORD"], "touched": 1}}',
        b'{"version": 1, "value": {"game": "RECORD"}}',
        b'{"version": 1, "value": {"game": "RECORD", "touched": "noon"}}',
        None,
    ],
)
def test_a_damaged_note_costs_only_the_trust_in_the_pieces(killed, damage):
    for name in ("pieces", f"game-aside-{killed.games['untimed']}"):
        path = killed.ann / "keys" / f"{name}.json"
        if damage is None:  # it can be neither read nor removed
            path.unlink()
            path.mkdir()
        else:
            path.write_bytes(damage.replace(b"RECORD", killed.games["record"].encode()))
    killed.assert_whole(trusted=False)


@pytest.mark.parametrize("is_damaged", [False, True])
def test_serve_starts_over_a_dead_daemons_notes_and_takes_up_the_last_game(killed, is_damaged):
    if is_damaged:
        (killed.ann / "keys" / "serve.json").write_text("{")
    killed.move_here()
    daemon = killed.start("ann", "serve", "--listen", "127.0.0.1:0")
    daemon.expect("start", game=killed.games["record"])
    daemon.type("g4")
    daemon.expect("move", game=killed.games["record"], ply=3, san="g4")


def mate(white, black):
    white.expect("move", ply=2)
    white.type("g4")
    black.expect("move", ply=3)
    black.type("Qh4")
    white.expect("end", result="0-1")


@pytest.mark.parametrize(
    ("name", "age_s"),
    [("untimed", YEARS_S), ("timed", MINUTE_S), ("chessserver", YEARS_S)],
)
def test_a_game_with_ben_can_be_finished(old, name, age_s, tmp_path):
    old.move_here(age_s)
    ann = old.resume("ann", name)
    ben = old.start("ben", "resume") if name == "chessserver" else old.resume("ben", name)
    mate(ann, ben)
    assert ann.exits_cleanly() and ben.exits_cleanly() and old.result(name) == "0-1"
    if name != "chessserver":
        old.run("ann", "games", "export", old.games[name], "--signed", "-o", tmp_path / "signed")
        assert '[Proof "final"]' in old.run("ben", "verify", tmp_path / "signed").stdout


def test_a_timed_game_with_ben_is_lost_on_time_years_later(killed):
    killed.move_here(YEARS_S)
    ann, ben = killed.resume("ann", "timed"), killed.resume("ben", "timed")
    assert ann.expect("end")["reason"] == ben.expect("end")["reason"] == "time"
    assert ann.exits_cleanly() and killed.result("timed") == "0-1"


def test_the_recorded_game_can_be_finished(old):
    both = old.resume("ann", "record")
    mate(both, both)
    assert old.result("record") == "0-1"


def test_the_engine_game_can_be_finished(old):
    need("stockfish")
    ann = old.resume("ann", "engine")
    ann.expect("move", ply=2)
    ann.type("Kf2")
    ann.expect("move", ply=4)
    ann.type("resign")
    assert ann.exits_cleanly() and old.result("engine") == "0-1"


async def test_the_lichess_game_can_be_finished_with_the_stored_login(old, monkeypatch):
    async with local_lichess(monkeypatch) as lichess:
        lichess.token = "made_up_token"
        game = lichess.start_game(chess.WHITE, old.games["lichess"], clock=(900, 10))
        game.board.push_san("f3")
        game.play("e7e5")
        old.move_here(site=lichess.url)
        ann = old.resume("ann", "lichess")
        await asyncio.to_thread(ann.expect, "move", ply=2)
        ann.type("g4")
        await until(lambda: game.board.turn == chess.BLACK)
        game.play("d8h4")
        assert await asyncio.to_thread(ann.exits_cleanly) and old.result("lichess") == "0-1"
