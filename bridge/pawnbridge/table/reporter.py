"""Turns successive snapshots of a game into events: each move once, in order, and before the end."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from pawnbridge.events import Ended, Moved, Offered, Started, TableEvent, TookBack
from pawnbridge.game import Game, shared_length


class Reporter:
    def __init__(self, tell: Callable[[TableEvent], None]) -> None:
        self._tell = tell
        self._reported: Game | None = None

    def report(self, game: Game, *, may_start: bool = False) -> None:
        """Says nothing until the game may start, or is over."""
        if game is not self._reported and (self._reported or may_start or game.outcome):
            before, self._reported = self._reported, game
            for event in _changes(before, game):
                self._tell(event)


def _changes(before: Game | None, game: Game) -> Iterator[TableEvent]:
    if before is None:
        yield Started(game)
        before = replace(game, plies=(), outcome=None, draw_offer=None, takeback_offer=None)
    kept = shared_length(before.plies, game.plies)
    if kept < len(before.plies):
        yield TookBack(kept)
    for number in range(kept + 1, len(game.plies) + 1):
        yield Moved(game, number)
    if game.draw_offer not in (None, before.draw_offer):
        yield Offered("draw", game.draw_offer == game.color)
    if game.takeback_offer not in (None, before.takeback_offer):
        yield Offered("takeback", game.takeback_offer == game.color)
    if game.outcome and game.outcome != before.outcome:
        yield Ended(game, game.outcome)
