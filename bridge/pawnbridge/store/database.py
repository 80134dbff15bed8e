"""The SQLite file: durable transactions, versions, and failures in the player's words."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pawnbridge.errors import PawnbridgeError
from pawnbridge.store.schema import STEPS

BUSY_TIMEOUT_S = 10


class StoreError(PawnbridgeError):
    """Nothing of the failed transaction was stored."""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._explained():
            if not path.exists():
                path.touch(mode=0o600)  # it holds the secrets shared with friends
            self._connection = sqlite3.connect(path, timeout=BUSY_TIMEOUT_S, isolation_level=None)
            self._connection.row_factory = sqlite3.Row
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    def _prepare(self) -> None:
        version = self._version()
        self._connection.execute("PRAGMA journal_mode = WAL")
        self._connection.execute("PRAGMA synchronous = FULL")
        self._connection.execute("PRAGMA fullfsync = ON")
        self._connection.execute("PRAGMA foreign_keys = ON")
        self._connection.execute("PRAGMA cache_size = -128")  # KiB; more would only keep old games in memory
        if version < len(STEPS):
            self._migrate()

    def _migrate(self) -> None:
        needless = []
        with self.transaction() as sql:
            for step in STEPS[self._version() :]:
                for statement in step:
                    if isinstance(statement, str):
                        sql.execute(statement)
                    else:
                        needless += statement(sql, self.path.parent)
            sql.execute(f"PRAGMA user_version = {len(STEPS)}")
        for path in needless:
            with suppress(OSError):  # one that stays is never read again
                path.unlink()

    def _version(self) -> int:
        version, tables = self.query(
            "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
        )[0]
        if version > len(STEPS):
            raise StoreError(f"{self.path} was written by a newer pawnbridge. Upgrade pawnbridge to open it.")
        if tables and not version:
            raise StoreError(f"{self.path} belongs to another program. Move it elsewhere and try again.")
        return int(version)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on the disk when the outermost one ends. No other process writes meanwhile."""
        if self._connection.in_transaction:
            yield self._connection
            return
        with self._explained(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield self._connection

    def query(self, statement: str, values: Sequence[object] = ()) -> list[sqlite3.Row]:
        with self._explained():
            return self._connection.execute(statement, values).fetchall()

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                advice = (
                    "is damaged, and was left as it is. Restore a backup, or move it away to start afresh."
                )
            elif code == sqlite3.SQLITE_FULL:
                advice = "cannot grow: the disk is full. Nothing was sent. Free some space and resume."
            else:
                advice = (
                    f"cannot be used ({error}). Nothing was sent. Check the disk's space and permissions."
                )
            raise StoreError(f"{self.path} {advice}") from error
