"""What is said and allowed when the opponent has left a game, or has run out of time."""

import asyncio
import time
from collections.abc import Callable

from pawnbridge.events import Presence
from pawnbridge.game import Game

FLAG_GRACE_S = 3  # Lichess allows for lag


class GoneWatch:
    def __init__(self, on_claimable: Callable[[], None]) -> None:
        self.is_gone = self.is_claimable = False
        self._on_claimable = on_claimable
        self._timer: asyncio.TimerHandle | None = None

    def begin(self, wait_s: int) -> Presence:
        self.end()
        self.is_gone = True
        self._timer = asyncio.get_running_loop().call_later(wait_s, self._allow_claim)
        return Presence(False, f"your opponent has left; you can claim the game in {wait_s} s")

    def end(self) -> None:
        self.is_gone = self.is_claimable = False
        if self._timer:
            self._timer.cancel()

    def allows_claim(self, game: Game) -> bool:
        """Lichess ignores a claim by the side to move."""
        return self.is_claimable and not game.is_local(len(game.plies) + 1)

    def presence(self, game: Game) -> Presence:
        if not self.is_gone:
            return Presence(True)
        claim = "; you can claim the game" + ("" if self.allows_claim(game) else " after your move")
        return Presence(False, "your opponent has left" + claim * self.is_claimable)

    def _allow_claim(self) -> None:
        self.is_claimable = True
        self._on_claimable()


class FlagWatch:
    """A game can stay open with the opponent at 0:00. `on_fall` is then called, once for that turn."""

    def __init__(self, on_fall: Callable[[], None]) -> None:
        self._on_fall = on_fall
        self._timer: asyncio.TimerHandle | None = None
        self._told_at: int | None = None

    def follow(self, game: Game) -> None:
        self.stop()
        clocks, count = game.clocks, len(game.plies)
        if clocks and clocks.running == (not game.color) and self._told_at != count:
            left_s = clocks.left_ms(not game.color, time.monotonic()) / 1000
            self._timer = asyncio.get_running_loop().call_later(left_s + FLAG_GRACE_S, self._fall, count)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _fall(self, count: int) -> None:
        self._told_at = count
        self._on_fall()
