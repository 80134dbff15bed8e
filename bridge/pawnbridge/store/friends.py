"""People played before. A friend is a key; two of them may share a name."""

import json
import time
from dataclasses import dataclass
from typing import Any

from pawnbridge.errors import PawnbridgeError
from pawnbridge.pawnshake.keys import fingerprint
from pawnbridge.store.home import Home
from pawnbridge.store.values import read_endpoints
from pawnbridge.support.text import MAX_NAME_CHARS, folded, printable

MIN_FINGERPRINT_CHARS = 4


@dataclass(frozen=True)
class Friend:
    key: bytes
    name: str
    endpoints: dict[str, Any]  # where the last game was played; it may hold a relay's password
    last_played: float

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.key)


class Friends:
    def __init__(self, home: Home) -> None:
        self._database = home.database

    def all(self) -> list[Friend]:
        """The most recently played first."""
        rows = self._database.query("SELECT * FROM friends ORDER BY last_played DESC")
        return [
            Friend(key, name, read_endpoints(self._database, f"Friend {name}", endpoints), played)
            for key, name, endpoints, played in rows
        ]

    def named(self, name: str) -> list[Friend]:
        return [friend for friend in self.all() if folded(friend.name) == folded(name)]

    def find(self, who: str) -> Friend:
        """By name, or by the start of a fingerprint."""
        who = printable(who, 2 * MAX_NAME_CHARS)
        # Both ways count alike, or somebody could take another's fingerprint for a name.
        found = self.named(who)
        if len(who) >= MIN_FINGERPRINT_CHARS:
            found += [
                each for each in self.all() if each.fingerprint.startswith(who.lower()) and each not in found
            ]
        if not found:
            raise PawnbridgeError(f"You have no friend called {who!r}. See `pawnbridge friends list`.")
        if len(found) > 1:
            choices = " or ".join(friend.fingerprint for friend in found)
            raise PawnbridgeError(f"Several friends go by {who!r}. Give the key instead: {choices}.")
        return found[0]

    def remember(self, key: bytes, name: str, endpoints: dict[str, Any]) -> None:
        with self._database.transaction() as sql:
            values = (key, name, json.dumps(endpoints), time.time())
            sql.execute("INSERT OR REPLACE INTO friends VALUES (?, ?, ?, ?)", values)

    def relocate(self, key: bytes, endpoints: dict[str, Any]) -> None:
        with self._database.transaction() as sql:
            sql.execute("UPDATE friends SET place = ? WHERE key = ?", (json.dumps(endpoints), key))

    def remove(self, friend: Friend) -> None:
        """Their games stay."""
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM friends WHERE key = ?", (friend.key,))
