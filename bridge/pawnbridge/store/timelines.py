"""What a signed game must remember about time over a restart."""

from dataclasses import astuple, dataclass

from pawnbridge.store.database import Database
from pawnbridge.support.uptime import Moment


@dataclass(frozen=True)
class Anchor:
    """This side's `at`, and what the computer's clocks showed then."""

    at: int
    moment: Moment


@dataclass(frozen=True)
class Wait:
    """A game with no clock has waited for the friend's move after this ply, since this Unix time."""

    ply_count: int
    since: float


class Timelines:
    def __init__(self, database: Database) -> None:
        self._database = database

    def anchor(self, game_id: str) -> Anchor | None:
        rows = self._database.query(
            "SELECT at, calendar, uptime, boot FROM anchors WHERE game = ?", (game_id,)
        )
        return Anchor(rows[0][0], Moment(*rows[0][1:])) if rows else None

    def put_anchor(self, game_id: str, anchor: Anchor) -> None:
        with self._database.transaction() as sql:
            values = (game_id, anchor.at, *astuple(anchor.moment))
            sql.execute("INSERT OR REPLACE INTO anchors VALUES (?, ?, ?, ?, ?)", values)

    def wait(self, game_id: str) -> Wait | None:
        rows = self._database.query("SELECT ply_count, since FROM waits WHERE game = ?", (game_id,))
        return Wait(*rows[0]) if rows else None

    def put_wait(self, game_id: str, wait: Wait | None) -> None:
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM waits WHERE game = ?", (game_id,))
            if wait:
                sql.execute("INSERT INTO waits VALUES (?, ?, ?)", (game_id, *astuple(wait)))
