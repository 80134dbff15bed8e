"""Signed games: their genesis and records, and the form in which anybody can verify them."""

import json
import sqlite3
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import chess

from pawnbridge.errors import PawnbridgeError
from pawnbridge.game import Game
from pawnbridge.pawnshake import compact
from pawnbridge.pawnshake.encoding import Invalid, parse
from pawnbridge.pawnshake.genesis import Genesis
from pawnbridge.pawnshake.keys import fingerprint
from pawnbridge.pawnshake.record_log import RecordLog
from pawnbridge.pawnshake.records import Fork, Linked, Record
from pawnbridge.pawnshake.state import changes
from pawnbridge.pgn import pgn_text
from pawnbridge.store.database import StoreError
from pawnbridge.store.files import read_text
from pawnbridge.store.games import StoredGame
from pawnbridge.store.home import Home
from pawnbridge.store.mailboxes import KEEP_S
from pawnbridge.store.values import read_endpoints

KIND = "friend"


@dataclass(frozen=True)
class ConnectionDetails:
    """What it takes to find the opponent again."""

    secret: bytes
    endpoints: dict[str, Any]
    origin: float  # the Unix time from which this side's `at` counts


class SignedGames:
    def __init__(self, home: Home) -> None:
        self._database, self._games = home.database, home.games

    def add(self, log: RecordLog, color: chess.Color, details: ConnectionDetails) -> None:
        genesis = log.genesis
        with self._database.transaction() as sql:
            self._games.add(log.heading(color), KIND)
            sql.execute(
                "INSERT INTO signed_games (game, genesis, secret, place, origin) VALUES (?, ?, ?, ?, ?)",
                (
                    genesis.game_id,
                    genesis.encoded,
                    details.secret,
                    json.dumps(details.endpoints),
                    details.origin,
                ),
            )

    def save(
        self,
        game: Game,
        unchanged: int,
        records: Iterable[Linked],
        forks: Iterable[Fork],
        *,
        closed: bool,
        delivered: bool,
    ) -> None:
        """Stores new records with the game that they make, in one sync. Nothing may be sent before."""
        with self._database.transaction() as sql:
            try:
                sql.executemany(
                    "INSERT INTO records VALUES (?, ?, ?, ?)",
                    [
                        (game.id, linked.color, linked.record.seq, linked.record.encode())
                        for linked in records
                    ],
                )
            except sqlite3.IntegrityError as error:
                raise StoreError(
                    "Another pawnbridge has carried this game on. Nothing was sent from here. "
                    "Play it there, or stop that one and resume."
                ) from error
            sql.executemany(
                "INSERT OR IGNORE INTO forks VALUES (?, ?, ?)",
                [(game.id, fork.first.color, fork.encode()) for fork in forks],
            )
            if delivered:
                sql.execute("UPDATE signed_games SET delivered = 1 WHERE game = ?", (game.id,))
            self._games.save(game, unchanged, closed)

    def details(self, game_id: str) -> ConnectionDetails:
        row = self._row(game_id)
        endpoints = read_endpoints(self._database, f"Game {game_id}", row["place"])
        return ConnectionDetails(row["secret"], endpoints, row["origin"])

    def opponents_fingerprint(self, entry: StoredGame) -> str:
        genesis = parse(self._row(entry.id)["genesis"], Genesis.read)
        return fingerprint(genesis.key(not entry.heading.color))

    def relocate(self, game_id: str, endpoints: dict[str, Any]) -> None:
        with self._database.transaction() as sql:
            sql.execute("UPDATE signed_games SET place = ? WHERE game = ?", (json.dumps(endpoints), game_id))

    def with_secret(self, secret: bytes) -> StoredGame | None:
        rows = self._database.query("SELECT game FROM signed_games WHERE secret = ?", (secret,))
        return self._games.get(rows[0]["game"]) if rows else None

    def end_undelivered(self) -> list[str]:
        """Final games of the last 60 days, in which the opponent may lack our END."""
        rows = self._database.query(
            "SELECT game FROM signed_games CROSS JOIN games ON id = game"
            " WHERE NOT delivered AND closed AND updated > ?",
            (time.time() - KEEP_S,),
        )
        return [row["game"] for row in rows]

    def load(self, game_id: str) -> RecordLog:
        genesis = self._row(game_id)["genesis"]
        rows = self._database.query("SELECT color, wire FROM records WHERE game = ? ORDER BY seq", (game_id,))
        forks = self._database.query("SELECT evidence FROM forks WHERE game = ?", (game_id,))
        try:
            white, black = (
                [parse(wire, Record.read) for signer, wire in rows if signer == color]
                for color in (chess.WHITE, chess.BLACK)
            )
            evidence = [parse(row["evidence"], Fork.read) for row in forks]
            return RecordLog.rebuild(parse(genesis, Genesis.read), white, black, evidence)
        except Invalid as error:
            raise self._database.damage(f"Game {game_id}", error) from error

    def _row(self, game_id: str) -> sqlite3.Row:
        rows = self._database.query("SELECT * FROM signed_games WHERE game = ?", (game_id,))
        if not rows:
            raise PawnbridgeError("Only games with a friend are signed. Export this one as PGN.")
        return rows[0]


def export_signed(home: Home, entry: StoredGame) -> str:
    """One line of ASCII, with its line break."""
    return compact.encode(SignedGames(home).load(entry.id))


@dataclass(frozen=True)
class VerifiedGame:
    """What both players signed. The names are their own claims: only the keys say who played."""

    game: Game
    white_key: str  # a fingerprint
    black_key: str
    final: bool  # both have signed the end, so nothing can follow
    proof: str  # how far the signatures go, in words

    @property
    def pgn(self) -> str:
        keys = {"WhiteKey": self.white_key, "BlackKey": self.black_key}
        return pgn_text(self.game, more_tags=keys | {"GameId": self.game.id, "Proof": self.proof})


def verify_game(path: Path | str) -> VerifiedGame:
    """Checks every signature and move in a file that `games export --signed` wrote."""
    try:
        log = compact.decode(read_text(Path(path), compact.MAX_BYTES))
    except Invalid as error:
        raise PawnbridgeError(f"{path} is not a valid signed game: {error}. Ask for a new export.") from error
    _, line = changes(None, log.state.position)
    game = replace(log.heading(None), plies=tuple(played.ply for played in line))
    white_key, black_key = (fingerprint(log.genesis.key(color)) for color in (chess.WHITE, chess.BLACK))
    return VerifiedGame(game, white_key, black_key, log.state.final, _standing(log))


def _standing(log: RecordLog) -> str:
    if log.state.final:
        return "final"
    if log.forked:
        signers = " and ".join(chess.COLOR_NAMES[color].title() for color in log.forks)
        return f"fork: {signers} signed two records under one number"
    if log.state.outage:
        return "cancelled by an outage, unless both players resume"
    return "pending: an END is missing, so later records may exist"
