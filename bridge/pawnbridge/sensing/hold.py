"""The hold: how long a move that was seen must stand before it is made.

A sensor cannot tell a piece that was let go from one with a finger on it. Only time can, so a move
that cannot be called back waits for as long as the game's clock can afford.
"""

from dataclasses import dataclass

import chess

from pawnbridge.game import TimeControl

LONGEST_HOLD_S = 3.0
SHORTEST_HOLD_MS = 750
HURRY_MS = 30_000  # with less time left there is no hold
MOVES_TO_PLAN_FOR = 40
SHARE_OF_A_MOVE = 0.05
STEP_MS = 25  # so that a running clock changes the hold only now and then


def hold_for(clock: TimeControl | None, left_ms: int | None = None, setting_s: float = LONGEST_HOLD_S) -> int:
    """In milliseconds. The setting is the hold of a game with no clock, and scales the others with it."""
    hold_ms = LONGEST_HOLD_S * 1000
    if clock:
        left_ms = clock.starting_ms if left_ms is None else left_ms
        affordable = SHARE_OF_A_MOVE * (left_ms / MOVES_TO_PLAN_FOR + clock.increment_ms)
        hold_ms = 0 if left_ms < HURRY_MS else min(hold_ms, max(SHORTEST_HOLD_MS, affordable))
    return round(hold_ms * setting_s / LONGEST_HOLD_S / STEP_MS) * STEP_MS


@dataclass(frozen=True)
class Seen:
    """A move that stands on the board and is not made yet. Times are on the board's clock."""

    move: chess.Move
    t_ms: int  # when it was first shown
    landed_ms: int  # the hold runs from here
    due_ms: int | None  # None while the hold is endless


class Hold:
    def __init__(self, length_ms: int | None) -> None:
        self.length_ms = length_ms  # None is endless
        self.seen: Seen | None = None
        self.awaits_reading = False  # it was ended early, and the next reading says for which move
        self._ended_ms = -1

    def note_reading(self, t_ms: int, *, after_gap: bool) -> None:
        if after_gap:
            self._ended_ms = -1
        elif self.awaits_reading:
            self._ended_ms = t_ms
        self.awaits_reading = False

    def was_ended(self, landed_ms: int) -> bool:
        return landed_ms <= self._ended_ms

    def is_over(self, move: chess.Move, landed_ms: int, now: int) -> bool:
        """If not, the move is now the one that is seen."""
        due_ms = None if self.length_ms is None else landed_ms + self.length_ms
        if self.was_ended(landed_ms) or (due_ms is not None and now >= due_ms):
            return True
        self.seen = Seen(move, self.seen_ms(move, now), landed_ms, due_ms)
        return False

    def seen_ms(self, move: chess.Move, now: int) -> int:
        return self.seen.t_ms if self.seen and self.seen.move == move else now

    def clear(self) -> None:
        """For the next move."""
        self.seen, self.awaits_reading, self._ended_ms = None, False, -1
