"""Carries on a stored game, whoever its opponent."""

import importlib

from pawnbridge.errors import PawnbridgeError
from pawnbridge.opponents.base import Opponent
from pawnbridge.store.games import StoredGame
from pawnbridge.store.home import Home
from pawnbridge.store.signed import SignedGames


def unfinished(home: Home, id_start: str | None) -> StoredGame:
    """The named game, or else the latest that is still being played, or else one that awaits its END."""
    unsettled = SignedGames(home).unsettled()
    if id_start is not None:
        entry = home.games.find(id_start)
        if entry.closed and entry.id not in unsettled:
            raise PawnbridgeError(f"That game is over. See it with `pawnbridge games export {entry.id[:8]}`.")
        return entry
    entries = [*home.games.entries(open_only=True), *filter(None, map(home.games.get, unsettled))]
    if not entries:
        raise PawnbridgeError("There is no unfinished game. Start one with `pawnbridge host`.")
    return min(entries, key=lambda entry: entry.heading.outcome is not None)


def resume(home: Home, entry: StoredGame) -> Opponent:
    # Each kind is a module here, loaded only when needed since some bring heavy libraries.
    opponent: Opponent = importlib.import_module(f"pawnbridge.opponents.{entry.kind}").resume(home, entry)
    return opponent
