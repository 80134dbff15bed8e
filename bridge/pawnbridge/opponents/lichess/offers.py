"""Which offers are open, and which ones Lichess would take. It answers 200 to the others too. No I/O."""

from collections.abc import Iterator

import chess

from pawnbridge.game import Action, Game
from pawnbridge.opponents.lichess.messages import ReportedState, ai_level, opponent_of
from pawnbridge.opponents.scoresheet import has_moved

DRAW_OFFER_PLIES = 20  # between two offers by one player


class Offers:
    def __init__(self) -> None:
        self.allows_takebacks = True
        self._offered_at: int | None = None  # the ply count at our last draw offer
        self._declined: tuple[chess.Color, int] | None = None  # whose offer a move declined, and when

    def draw_offer(self, before: Game, state: ReportedState, *, is_whole: bool) -> chess.Color | None:
        """A move declines the other side's offer, but its flag can stay up. To accept then would offer."""
        offer, count = state.draw_offer, len(state.moves)
        if offer is None or is_whole:
            self._declined = None
        elif count > len(before.plies) and before.mover(count) != offer:
            self._declined = (offer, count)
        if self._declined and self._declined[0] == offer and count - self._declined[1] < DRAW_OFFER_PLIES:
            return None
        if offer == before.color and before.draw_offer != offer:
            self._offered_at = count
        return offer

    def actions(self, game: Game) -> Iterator[Action]:
        count = len(game.plies)
        if game.draw_offer == (not game.color):
            yield from (Action.ACCEPT_DRAW, Action.DECLINE_DRAW)
        elif game.draw_offer is None and game.position(0).ply() + count >= 2:
            is_too_soon = self._offered_at is not None and count - self._offered_at <= DRAW_OFFER_PLIES
            if not (is_too_soon or ai_level(opponent_of(game))):
                yield Action.OFFER_DRAW
        if game.takeback_offer == (not game.color):
            yield from (Action.ACCEPT_TAKEBACK, Action.DECLINE_TAKEBACK)
        elif game.takeback_offer is None and has_moved(game) and self.allows_takebacks:
            yield Action.OFFER_TAKEBACK
