"""What other processes, and later ones, must know of the game at this table."""

import time

from pawnbridge.errors import PawnbridgeError
from pawnbridge.game import Game
from pawnbridge.store.games import StoredGame
from pawnbridge.store.home import Home
from pawnbridge.store.locks import ProcessLock
from pawnbridge.table.watch import IDLE_S, Watch

_ASIDE = "game-aside-{}"
_PIECES = "pieces"
_GRAIN_S = 600  # times are rounded down to this, so that hardly any move costs a write


def lies_aside(home: Home, entry: StoredGame) -> bool:
    """Whether the game was put aside, or would have put itself aside by now."""
    is_old = not entry.heading.time_control and time.time() - entry.updated > IDLE_S
    return is_old or bool(home.vault.get(_ASIDE.format(entry.id)))


class Custody:
    def __init__(self, home: Home, has_pieces: bool) -> None:
        self._home, self._has_pieces = home, has_pieces
        self._claim: ProcessLock | None = None
        self._kept: dict[str, object] = {}

    def trusted(self) -> str | None:
        """`Watch.trusted`, as the last table left it."""
        pieces = self._home.vault.get(_PIECES)
        return pieces["game"] if pieces and 0 <= time.time() - pieces["touched"] < IDLE_S else None

    def keep(self, game: Game, watch: Watch) -> None:
        """Raises if another process plays this game, since both would write their moves into it."""
        if self._claim is None:
            claim = ProcessLock(self._home, f"table-{game.id}")
            if not claim.take():
                raise PawnbridgeError("Another pawnbridge is playing this game. Play it there, or stop it.")
            self._claim = claim
            if not self._has_pieces and self.trusted() == game.id:
                self._store(_PIECES, None)
        self._store(_ASIDE.format(game.id), watch.aside and not game.outcome)
        if self._has_pieces:
            # A takeback may be granted while nobody is here to see its move withdrawn.
            is_trusted = watch.trusted == game.id and game.takeback_offer is None
            touched = watch.touched // _GRAIN_S * _GRAIN_S
            self._store(_PIECES, is_trusted and {"game": game.id, "touched": touched})

    def release(self) -> None:
        if self._claim:
            self._claim.release()
        self._claim, self._kept = None, {}

    def _store(self, name: str, value: object) -> None:
        if name not in self._kept or self._kept[name] != value:
            self._kept[name] = value
            if value:
                self._home.vault.put(name, value)
            else:
                self._home.vault.remove(name)
