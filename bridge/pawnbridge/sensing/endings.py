"""How two players at one board end a game: both kings in the centre, or the pieces set up again."""

from collections import deque

import chess

from pawnbridge.game import Result
from pawnbridge.sensing.evidence import Hypothesis, Revision
from pawnbridge.sensing.reading import EMPTY, Senses
from pawnbridge.sensing.sync import START, SyncState

CENTRE = (chess.D4, chess.E4, chess.D5, chess.E5)
OPENING_PLIES = 2  # back to the start from no further than this is a takeback, not a new game
START_VIEWS = {senses: senses.view(START) for senses in Senses}


class Endings:
    def __init__(self, state: SyncState) -> None:
        self._state = state
        self._made_ms: deque[int] = deque(maxlen=8)  # when the latest moves were made
        self._takeback: tuple[int, Revision] | None = None  # when the last was, and how to undo it
        self._result: Result | None = None

    def note_move(self) -> None:
        self._takeback = self._result = None
        self._made_ms.append(self._state.now)

    def note_revision(self, undo_takeback: Revision | None = None, result: Result | None = None) -> None:
        self._made_ms.clear()
        if undo_takeback and (earlier := self._recent_takeback()):  # tidying up can look like several
            kept = undo_takeback.moves[: earlier.keep - undo_takeback.keep]
            undo_takeback = Revision(undo_takeback.keep, kept + earlier.moves)
        self._takeback, self._result = (self._state.now, undo_takeback) if undo_takeback else None, result

    def _recent_takeback(self) -> Revision | None:
        then_ms, undo = self._takeback or (0, None)
        return undo if self._state.wrong_since - then_ms < self._state.hand.tidying_pause else None

    def shown(self) -> tuple[Hypothesis, Result] | None:
        """A new set-up is "*". The first steps may have been read as moves, which the revision undoes."""
        state, game, hand = self._state, self._state.game, self._state.hand
        if not (state.wrong and state.log.any_landing and (state.has_stood or self._result)):
            return None
        if not self._result and (result := self._kings_result()):
            keep = game.ply_count - self._last_move_is_a_signal()
            return Hypothesis((), Revision(keep), since_ms=state.log.still_since, wait_ms=hand.nag), result
        start = START_VIEWS[state.senses]
        if self._result == "*" or not (state.shows(start) or state.shows(start[::-1])):
            return None
        revision = self._recent_takeback() or Revision(self._plies_before_tidying())
        is_opening = max(game.ply_count, revision.keep + len(revision.moves)) <= OPENING_PLIES
        if not self._result and is_opening and state.shows(game.views[0]):
            return None
        return Hypothesis((), revision, since_ms=state.log.still_since, wait_ms=hand.second_hand), "*"

    def _kings_result(self) -> Result | None:
        """Both kings on light centre squares: White won. On dark ones: Black won. One on each: a draw."""
        state = self._state
        if state.senses is Senses.IDENTITY:
            kings = [square for square in CENTRE if state.squares[square] in "Kk"]
        else:
            homes = set(chess.SquareSet(state.position.kings))
            left_ms = min((lift.t_ms for lift in map(state.log.lift, homes) if lift), default=None)
            if left_ms is None or state.wrong.difference(CENTRE) != homes.difference(CENTRE, state.ignored):
                return None
            landed = {one.square for one in map(state.log.landing, CENTRE) if one and one.t_ms >= left_ms}
            kings = list(landed | (homes.intersection(CENTRE) - state.missing(homes)))
        if len(kings) != 2:
            return None
        on_light = sum(bool(chess.BB_SQUARES[square] & chess.BB_LIGHT_SQUARES) for square in kings)
        return "1-0" if on_light == 2 else "1/2-1/2" if on_light else "0-1"

    def _last_move_is_a_signal(self) -> bool:
        state = self._state
        if not self._made_ms or state.wrong_since - self._made_ms[-1] >= state.hand.kings_apart:
            return False
        square = state.position.peek().to_square
        return square in CENTRE and state.position.piece_type_at(square) == chess.KING

    def _plies_before_tidying(self) -> int:
        """Leaves out last moves that took a piece home, if the rest of the set-up followed at once."""
        game = self._state.game
        keep, next_ms = game.ply_count, self._state.wrong_since
        for made_ms in reversed(self._made_ms):
            square = game.position.move_stack[keep - 1].to_square
            went_home = START.piece_at(square) == game.position_at(keep).piece_at(square)
            is_prompt = next_ms - made_ms < self._state.hand.tidying_pause
            if not (is_prompt and went_home and game.views[keep - 1][square] == EMPTY):
                break
            keep, next_ms = keep - 1, made_ms
        return keep
