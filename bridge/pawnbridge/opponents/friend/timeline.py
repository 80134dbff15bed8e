"""A player's own `at`: milliseconds since the game began. No I/O; the computer's clocks are passed in.

It runs with the uptime, so it counts sleep, ignores the calendar, and stays exact when the program restarts.
After a reboot the time away is unknown. Until the friend's clock has settled it, `at` counts none of it.

There are two witnesses, and either may be wrong: the calendar, and the friend's program. So a running clock
of ours is charged only what both say. The friend's word stands alone if no clock of ours runs, as it costs
nothing then, or if the calendar shows a date from before our last record.
"""

import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from pawnbridge.opponents.friend.channel import MessageType
from pawnbridge.opponents.friend.sync import RecordSync
from pawnbridge.pawnshake.encoding import U32_MAX
from pawnbridge.store.timelines import Anchor
from pawnbridge.support.uptime import Moment

STEP_S = 1  # the calendar may drift so far before the anchor is renewed
FIND_FRIEND_S = 15  # after a reboot, so long passes before a claim may rest on the calendar
BEATS_WITHOUT_CLOCK = 3  # then the friend's program is one that does not tell its time
_CLOCK = struct.Struct(">I?")  # `at`, and whether it is settled. If not, it is that side's calendar's word.


class Timeline:
    """Whoever drives it passes on each message before the sync hears it, calls `update` before each store
    write, and stores `anchor` when that changes."""

    def __init__(
        self, sync: RecordSync, origin: float, anchor: Anchor | None, now: Callable[[], Moment]
    ) -> None:
        """The `origin` is the Unix time at which the game began. It serves if no `anchor` was stored."""
        self._sync, self._now, self._started = sync, now, now()
        self._is_timed = sync.log.genesis.terms.time_control is not None
        self.anchor = anchor or Anchor(0, Moment(origin, 0, ""))
        then, present = self.anchor.moment, self._started
        sync.knows_time = bool(then.boot) and then.boot == present.boot and then.uptime <= present.uptime
        self._base = self.anchor if sync.knows_time else Anchor(self.anchor.at, present)
        sync.known_until = self.anchor.at
        self._friends: tuple[Anchor, bool] | None = None
        self._beats_without_clock = 0
        self._could_claim = False
        if not sync.knows_time and not (self._is_timed and sync.log.count(sync.color)):
            self._settle_at(self.estimate())  # no clock depends on it

    def at(self) -> int:
        """It never falls behind what has been signed, which a restored backup may get back."""
        present = self._now()
        if _carried_on(self._base, present) < self._sync.last_at:
            self._base = Anchor(self._sync.last_at, present)
        return min(_carried_on(self._base, present), U32_MAX)

    def estimate(self) -> int:
        """`at`, with the time away as the calendar has it, if that is not settled yet."""
        return self.at() if self._sync.knows_time else min(max(self.at(), self._by_calendar()), U32_MAX)

    def move_at(self) -> int:
        """The date for a move. If it rests on the calendar, the move waits to be dated afresh."""
        return self.estimate() if self._sync.log.state.runs_clock_of(self._sync.color) else self.at()

    def claim_at(self) -> int:
        """The date for a claim. A friend who stays away cannot settle the time, so the calendar must do."""
        sync = self._sync
        has_looked = self._now().uptime - self._started.uptime >= FIND_FRIEND_S
        is_friends_turn = sync.log.state.mover != sync.color
        return self.estimate() if has_looked and is_friends_turn and not sync.here else self.at()

    def beat(self) -> None:
        if self._is_timed and not self._sync.log.state.final:
            clock = _CLOCK.pack(self.estimate(), self._sync.knows_time)
            self._sync.outbox.append(MessageType.CLOCK.message(clock))

    def hear(self, kind: int, payload: bytes) -> None:
        if kind == MessageType.HEADS:
            self._beats_without_clock += 1
        elif kind == MessageType.CLOCK:
            with suppress(struct.error):
                at, is_settled = _CLOCK.unpack(payload)
                self._friends, self._sync.peer_at = (Anchor(at, self._now()), is_settled), at

    def update(self) -> None:
        """Settles the time away as soon as it can, and signs what waited for that."""
        sync = self._sync
        if not sync.knows_time and sync.synced:
            if self._friends:
                self._settle(_carried_on(self._friends[0], self._now()), self._friends[1])
            elif claim := sync.claim_against_us:
                self._settle(claim.record.at, is_settled=True)
            elif self._beats_without_clock >= BEATS_WITHOUT_CLOCK:
                self._settle(None, is_settled=False)
            sync.tick(self.at())
        if sync.knows_time and self._is_timed:
            # With these stored, a reboot can neither take a claim away nor make a waiting move late.
            has_stepped = abs(self._now().calendar_step_since(self.anchor.moment)) > STEP_S
            can_claim = sync.log.state.may_claim(sync.color, self.at()) and not sync.log.outcome
            has_moved = sync.waiting and sync.waiting.at > self.anchor.at
            if has_stepped or has_moved or (can_claim and not self._could_claim):
                self.anchor = Anchor(self.at(), self._now())
            self._could_claim = can_claim

    def _settle(self, friends_at: int | None, is_settled: bool) -> None:
        state, color = self._sync.log.state, self._sync.color
        least, estimate = self.at(), self.estimate()
        is_running, lead_ms = state.runs_clock_of(color), state.transit.least_lead_ms(color)
        if friends_at is None or lead_ms is None:
            self._settle_at(least if is_running else estimate)
            return
        is_calendar_wrong = self._by_calendar() < least - STEP_S * 1000
        stands_alone = is_settled and (is_calendar_wrong or not is_running)
        word = friends_at + lead_ms
        self._settle_at(max(least, word if stands_alone else min(word, estimate)))

    def _settle_at(self, at: int) -> None:
        sync, waiting = self._sync, self._sync.waiting
        if waiting and waiting.at > sync.known_until:
            made_at = waiting.at - (self.move_at() - at)  # it was dated by the clock that is now corrected
            sync.waiting = replace(waiting, at=min(max(made_at, sync.known_until), at))
        sync.knows_time = True
        self.anchor = self._base = Anchor(min(at, U32_MAX), self._now())

    def _by_calendar(self) -> int:
        return self.anchor.at + round((self._now().calendar - self.anchor.moment.calendar) * 1000)


def _carried_on(anchor: Anchor, present: Moment) -> int:
    return anchor.at + round((present.uptime - anchor.moment.uptime) * 1000)
