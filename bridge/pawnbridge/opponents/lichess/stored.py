"""Lichess games in the store."""

from contextlib import suppress

from pawnbridge.errors import PawnbridgeError
from pawnbridge.opponents.lichess.account import Account, load_account
from pawnbridge.store.games import StoredGame
from pawnbridge.store.home import Home

KIND = "lichess"


def is_of_account(entry: StoredGame, account: Account) -> bool:
    player = entry.heading.white if entry.heading.color else entry.heading.black
    return entry.detail.get("site") == account.site and player.lower() == account.username.lower()


def open_games(home: Home, account: Account) -> list[StoredGame]:
    games = home.games.open_entries()
    return [entry for entry in games if entry.kind == KIND and is_of_account(entry, account)]


def correspondence_ids(home: Home) -> list[str]:
    """The unfinished games without a clock, of the account that is logged in. A daemon asks every second."""
    rows = home.database.query(
        "SELECT id, json_extract(detail, '$.site'), lower(CASE WHEN color THEN white ELSE black END)"
        " FROM games WHERE NOT closed AND kind = ? AND initial_ms IS NULL",
        (KIND,),
    )
    with suppress(PawnbridgeError):  # whoever follows the account reports it
        if account := rows and load_account(home):
            return [row[0] for row in rows if (row[1], row[2]) == (account.site, account.username.lower())]
    return []
