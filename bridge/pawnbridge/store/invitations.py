"""Invitations and challenges that have not become games yet, whether made here or joined from here."""

import json
import secrets
import sqlite3
import time
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from pawnbridge.errors import Refused
from pawnbridge.store.database import Database, StoreError
from pawnbridge.store.values import read_endpoints

KIND = "friend"
GOOD_DAYS = 14
GOOD_S = GOOD_DAYS * 86_400
ACCEPTED_S = 60 * 86_400  # a guest who has accepted may come back later, and find that the game has begun

Ending = Literal["used", "withdrawn", "declined", "expired"]


@dataclass(frozen=True)
class StoredInvitation:
    id: str
    hosting: bool
    secret: bytes = field(repr=False)
    peer: bytes | None  # the other side's key. None if anybody may join.
    name: str  # theirs, if it is known
    endpoints: dict[str, Any] = field(repr=False)
    terms: bytes  # encoded. Empty for a guest who takes any.
    nonce: bytes = field(repr=False)
    restore_mark: str
    created: float
    message: bytes = b""  # our CHALLENGE, or our ACCEPT once there is one
    line: str = field(default="", repr=False)  # for the host to pass on
    call: bytes = field(default=b"", repr=False)  # instead of a line, for a known friend
    call_endpoints: dict[str, Any] | None = field(default=None, repr=False)  # where that friend listens
    ending: Ending | None = None
    last_word: bytes = b""  # for the other side to find, once it has ended
    is_word_left: bool = False
    game: str | None = None

    @property
    def expires(self) -> float:
        return self.created + GOOD_S


_NAMES = [each.name for each in fields(StoredInvitation)]
_LAST_DAY = f"created + iif(hosting OR ending IS NOT NULL OR NOT length(message), {GOOD_S}, {ACCEPTED_S})"
_AS_JSON = ("endpoints", "call_endpoints")


def new_invitation_id() -> str:
    return secrets.token_hex(16)


class Invitations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, invitation: StoredInvitation) -> None:
        """Replaces any other with its secret. One that has ended gives up its id."""
        values = [
            json.dumps(value) if name in _AS_JSON else value for name, value in vars(invitation).items()
        ]
        with self._database.transaction() as sql:
            sql.execute(
                "UPDATE invitations SET id = ? WHERE id = ? AND secret != ?",
                (new_invitation_id(), invitation.id, invitation.secret),
            )
            sql.execute(
                f"INSERT OR REPLACE INTO invitations ({', '.join(_NAMES)})"
                f" VALUES ({', '.join('?' * len(values))})",
                values,
            )

    def note_accepted(self, invitation_id: str, message: bytes, name: str) -> None:
        with self._database.transaction() as sql:
            values = (message, name, invitation_id)
            sql.execute("UPDATE invitations SET message = ?, name = ? WHERE id = ?", values)

    def end(
        self, invitation_id: str, ending: Ending, last_word: bytes = b"", game: str | None = None
    ) -> bool:
        """Returns whether it was still open. Of two processes that try, one succeeds."""
        with self._database.transaction() as sql:
            changed = sql.execute(
                "UPDATE invitations SET ending = ?, last_word = ?, game = ? WHERE id = ? AND ending IS NULL",
                (ending, last_word, game, invitation_id),
            )
            return bool(changed.rowcount)

    def withdraw(self, id_start: str) -> StoredInvitation:
        found = self.find(id_start)
        if found and found.game:
            raise Refused("That invitation has become a game. Abort or resign that instead.")
        if not (found and self.end(found.id, "withdrawn")):
            raise Refused("No open invitation has that id. It may have run out, or been withdrawn already.")
        return replace(found, ending="withdrawn")

    def note_word_left(self, invitation: StoredInvitation) -> None:
        with self._database.transaction() as sql:
            sql.execute("UPDATE invitations SET is_word_left = 1 WHERE secret = ?", (invitation.secret,))

    def remove(self, invitation: StoredInvitation) -> None:
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM invitations WHERE secret = ?", (invitation.secret,))

    def open(self) -> list[StoredInvitation]:
        """The newest first."""
        return self._where(f"ending IS NULL AND {_LAST_DAY} > ?", time.time())

    def to_tidy(self) -> list[StoredInvitation]:
        """Those that have ended with no word of it at their relays, and those whose time is up."""
        now = time.time()
        return self._where(f"(ending IS NOT NULL AND NOT is_word_left) OR {_LAST_DAY} <= ?", now)

    def get(self, invitation_id: str) -> StoredInvitation | None:
        return next(iter(self._where("id = ?", invitation_id)), None)

    def with_secret(self, secret: bytes) -> StoredInvitation | None:
        return next(iter(self._where("secret = ?", secret)), None)

    def find(self, id_start: str) -> StoredInvitation | None:
        """The only one whose id starts so."""
        start = id_start.strip().lower()
        found = self._where("substr(id, 1, ?) = ?", len(start), start) if start else []
        return found[0] if len(found) == 1 else None

    def _where(self, condition: str, *values: object) -> list[StoredInvitation]:
        rows = self._database.query(
            f"SELECT * FROM invitations WHERE {condition} ORDER BY created DESC", values
        )
        return [each for row in rows if (each := self._read(row))]

    def _read(self, row: sqlite3.Row) -> StoredInvitation | None:
        """A damaged one counts as gone. It holds no game, and must not stop those that a daemon runs."""
        values = {name: row[name] for name in _NAMES}
        values.update(hosting=bool(row["hosting"]), is_word_left=bool(row["is_word_left"]))
        try:
            for name in _AS_JSON:
                is_none = row[name] == "null"
                values[name] = None if is_none else read_endpoints(self._database, "An invitation", row[name])
        except StoreError:
            return None
        return StoredInvitation(**values)
