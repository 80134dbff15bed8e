"""What version 1 stored and sent, which every later version must still take. Never write these anew."""

import sqlite3
from contextlib import closing
from pathlib import Path

import chess
import pytest

from pawnbridge.game import Action, Outcome, TimeControl
from pawnbridge.opponents.friend.challenges import ChallengeReceiver
from pawnbridge.opponents.friend.channel import SecureChannel
from pawnbridge.opponents.friend.game_handler import GameHandler
from pawnbridge.opponents.friend.invitation import Invitation
from pawnbridge.pawnshake.keys import public_key
from pawnbridge.store.database import Database
from pawnbridge.store.friends import Friends
from pawnbridge.store.home import Home
from pawnbridge.store.signed import SignedGames, export_signed, verify_game
from tests.rig.friends import KEYS

FILES = Path(__file__).parent / "version1"
ANN = KEYS[chess.WHITE]
INVITATION = (
    "pawnbridge1onzxg43tonzxg43tonzxg43toousp3xf625k4pndpny6kmnx5h6djbwhyjxdicx5r3lb7"
    "yk6qlftydrrgi3s4mbogaxdcorvgaydaairnvyxi5dthixs6mjsg4xdalrqfyyyepd5he"
)


@pytest.fixture
def old(tmp_path):
    """Ann's folder: a recorded game, a mate by Ben after a takeback, and a game with him under way."""
    with closing(sqlite3.connect(tmp_path / "games.sqlite3")) as sql:
        sql.executescript((FILES / "games.sql").read_text())
    (tmp_path / "keys").mkdir()
    (tmp_path / "keys" / "device-key.json").write_text(f'{{"version": 1, "value": "{bytes(ANN).hex()}"}}')
    (tmp_path / "settings.toml").write_text('version = 1\nname = "Ann"\npublic_relays = false\n')
    with Home(tmp_path) as home:
        yield home


def test_its_tables_become_those_of_a_new_database(old, tmp_path):
    with closing(Database(tmp_path / "new.sqlite3")) as new:
        opened, made = (
            [tuple(row) for row in database.query("SELECT name, sql FROM sqlite_master ORDER BY name")]
            for database in (old.database, new)
        )
    assert opened == made


def test_its_games_settings_and_proof_read_the_same(old):
    games = [old.games.load(entry) for entry in old.games.entries()]
    assert [" ".join(ply.san for ply in game.plies) for game in games] == [
        "e4 e5",
        "f3 e5 g4 Qh4#",
        "d4 d5 c4",
    ]
    assert games[1].outcome == Outcome("0-1", "checkmate")
    assert games[1].time_control == TimeControl(900_000, 10_000)
    assert export_signed(old, old.games.get(games[1].id)) == (FILES / "game.signed").read_text()
    verified = " ".join(verify_game(FILES / "game.signed").pgn.split())
    assert '[Proof "final"]' in verified and "Qh4# {[%clk 0:15:10]} 0-1" in verified
    assert (old.player_name, old.settings.public_relays) == ("Ann", False)


async def test_its_unfinished_game_can_be_carried_on(old):
    game_id = old.games.find(None).id
    GameHandler(old, game_id, print, print).act(Action.RESIGN)
    assert SignedGames(old).load(game_id).outcome == Outcome("0-1", "resignation")


async def test_its_invitations_and_friends_lead_to_the_same_rooms(old):
    invitation = Invitation.parse(INVITATION)
    assert (invitation.host_key, str(invitation.endpoints)) == (
        public_key(ANN),
        "127.0.0.1:5000, mqtts://127.0.0.1:8883",
    )
    assert (
        SecureChannel(invitation.secret, True, ANN, None, print, None).topic_in.hex()
        == "a27cfb956b42d8c072682addfe2ccf6b"
    )
    assert (
        ChallengeReceiver(old, Friends(old).find("Ben"), print, print).connection.channel.topic_in.hex()
        == "d899e7578b8419509ad1affbb6b60508"
    )
