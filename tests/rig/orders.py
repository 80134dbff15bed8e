"""Every order of playing, delivery, loss and restart for a few records, in the real protocol code.

A state is both sides and what lies between them. A side's answer to an event depends on that side alone, so
it is worked out once, and the search itself handles only numbers.

On the channel, any message may be lost, and one that is overtaken is, as the counters must rise. A relay may
miss a write or forget a mailbox, and if told so, go back to the mail before. A crash before a store write is
a lost message and a restart. A crash after it is the same, for the answer.
"""

import copy
from collections import defaultdict
from dataclasses import astuple, dataclass
from functools import cache
from typing import NamedTuple

import chess
from chess import BLACK, WHITE

from pawnbridge.game import Action, TimeControl
from pawnbridge.opponents.friend.chat import ChatLog
from pawnbridge.opponents.friend.mailbox import Mailbox
from pawnbridge.opponents.friend.sync import RecordSync
from pawnbridge.pawnshake.record_log import RecordLog
from pawnbridge.pawnshake.state import changes
from pawnbridge.store.mailboxes import MailboxState
from tests.rig.duel import Duel
from tests.rig.friends import KEYS, NOW

SECRET = b"s" * 16
MAX_STATES = 2_000_000


@dataclass(frozen=True)
class Scenario:
    """After the `opening`, each player does their things in order, at any moment when they can."""

    name: str
    opening: str
    white: tuple
    black: tuple
    time_control: TimeControl | None = None
    at: int = 0  # when all happens, but for moves, which are made at 0


SCENARIOS = [
    Scenario("two resignations", "", (Action.RESIGN,), (Action.RESIGN,)),
    Scenario("a mate and a resignation", "f3 e5 g4", (Action.RESIGN,), ("Qh4#",)),
    Scenario("an abort and a move", "e4", (Action.ABORT,), ("e5",)),
    Scenario("a draw offer and a move", "e4", (Action.OFFER_DRAW,), ("e5", Action.ACCEPT_DRAW)),
    Scenario("a takeback and a move", "e4 e5", (Action.OFFER_TAKEBACK, "Nf3"), (Action.ACCEPT_TAKEBACK,)),
    Scenario(
        "a claim and a move", "e4 e5 Nf3", (Action.CLAIM_WIN,), ("Nc6",), TimeControl(60_000, 0), 70_000
    ),
]


class Side:
    """Everything in `log`, `waiting` and the mailbox's state counts as stored once an event is over."""

    def __init__(self, scenario, color, log, has_mailbox):
        self.color, self.has_mailbox = color, has_mailbox
        self.plans = scenario.white if color == WHITE else scenario.black
        self.at = scenario.at
        self._load(log, None, MailboxState())

    def _load(self, log, waiting, state):
        self.sync = RecordSync(log, self.color, KEYS[self.color])
        self.sync.waiting = waiting
        self.mailbox = self.has_mailbox and Mailbox(
            self.sync, KEYS[self.color], SECRET, state, ChatLog(self.color, ())
        )
        if self.mailbox:
            self.mailbox.start("", NOW)

    def clone(self):
        log, mailbox = self.sync.log, self.mailbox
        unchanging = [log.genesis, *log._states, *log._order, *KEYS.values(), self.plans]
        unchanging += [mailbox.ours, mailbox.theirs, mailbox._mail] if mailbox else []
        return copy.deepcopy(self, {id(each): each for each in unchanging})

    def key(self):
        sync, mailbox = self.sync, self.mailbox
        channel = (sync.here, sync.synced, str(sync._peer_has), tuple(sorted(sync._held.items(), key=str)))
        mail = mailbox and (
            astuple(mailbox.state),
            mailbox._has_read_relays,
            mailbox._mail and mailbox._mail.encode(),
        )
        return self.color, self.chains, self.plans, sync.waiting, channel, mail

    @property
    def chains(self):
        return tuple(tuple(each.id for each in self.sync.log.chains[color]) for color in (BLACK, WHITE))

    # The events

    def play(self):
        sync, plan = self.sync, self.plans[0] if self.plans else None
        board = sync.log.state.position.board
        if plan in sync.actions(self.at):
            sync.act(plan, self.at)
        elif (
            plan
            and not isinstance(plan, Action)
            and board.turn == self.color
            and not (sync.log.outcome or sync.waiting)
        ):
            if not sync.move(board.parse_san(plan), 0) and self.mailbox:
                self.mailbox.carry_on(self.at)
        else:
            return
        self.plans = self.plans[1:]

    def restart(self):
        log = self.sync.log
        records = ([each.record for each in log.chains[color]] for color in (WHITE, BLACK))
        self._load(
            RecordLog.rebuild(log.genesis, *records), self.sync.waiting, self.mailbox and self.mailbox.state
        )

    def reset_channel(self):
        self.sync.reset_channel()

    def beat(self):
        self.sync.beat()

    def hear(self, message):
        self.sync.hear(message[0], message[1:], self.at)

    def read(self, ours, theirs):
        if ours:
            self.mailbox.read_ours(ours, NOW)
        if theirs:
            self.mailbox.read_theirs(theirs, self.at, NOW)
        self.mailbox.relays_read(self.at, NOW)

    def write(self):
        if self.mailbox and self.mailbox._has_read_relays:
            self.mailbox.write(NOW)


class State(NamedTuple):
    """Each pair is by colour."""

    sides: tuple[int, int]
    sent: tuple[tuple, tuple]  # in flight on the channel; or at the relay, the earlier mail and the latest
    is_linked: bool  # both have the same channel
    restarts: int


class Search:
    def __init__(self, scenario, *, by_mailbox, restarts, serves_old_mail=False):
        self._by_mailbox, self._sides, self._numbers, self._sealed = by_mailbox, [], {}, {}
        self._after, self._check = cache(self._after), cache(self._check)
        logs = {
            color: side.log for color, side in Duel(scenario.time_control, scenario.opening).sides.items()
        }
        sides = tuple(
            self._number(Side(scenario, color, logs[color], by_mailbox)) for color in (BLACK, WHITE)
        )
        self._first = State(sides, ((), ()), True, restarts)
        self.outcomes, self._serves_old_mail = set(), serves_old_mail

    def run(self):
        """Checks every state, and that from each the two sides can still come level. Returns their number."""
        numbers, states, leads_here = {self._first: 0}, [self._first], defaultdict(list)
        level = []
        for number, state in enumerate(states):
            assert number < MAX_STATES, "there is no end to the states"
            if self._check(*state.sides):
                level.append(number)
            for is_fault, following in self._steps(state):
                if following not in numbers:
                    numbers[following] = len(states)
                    states.append(following)
                if not is_fault:
                    leads_here[numbers[following]].append(number)
        can_level = set(level)
        for number in level:
            level += (new := [each for each in set(leads_here[number]) if each not in can_level])
            can_level.update(new)
        assert len(can_level) == len(states), f"stuck at {states[min(set(range(len(states))) - can_level)]}"
        return len(states)

    def _check(self, *numbers):
        """Returns whether both have the same records, with nothing waiting, and any end is final."""
        sides = [self._sides[number] for number in numbers]
        for side in sides:
            assert not side.sync.log.forks and not side.sync.strikes
            own, copied = side.chains[side.color], sides[not side.color].chains[side.color]
            assert own[: len(copied)] == copied, "a record is known that its signer does not have"
        black, white = (side.sync.log for side in sides)
        for log, other in ((black, white), (white, black)):
            if log.state.final:
                self.outcomes.add(log.outcome)
                assert _line(log) == _line(other) and log.outcome == other.outcome
        if sides[0].chains != sides[1].chains:
            return False
        assert _line(black) == _line(white) and black.outcome == white.outcome
        assert (black.state.turn, black.state.transit) == (white.state.turn, white.state.transit)
        return not any(side.sync.waiting for side in sides) and bool(black.outcome) == black.state.final

    def _steps(self, state):
        for color in chess.COLORS:
            yield False, self._do(state, color, "play")
            if state.restarts:
                after = self._do(state, color, "restart")._replace(restarts=state.restarts - 1)
                yield (
                    True,
                    after if self._by_mailbox else _with_sent(after, not color, ())._replace(is_linked=False),
                )
            yield from (self._relay_steps if self._by_mailbox else self._channel_steps)(state, color)
        if not self._by_mailbox:
            afresh = self._do(self._do(state, WHITE, "reset_channel"), BLACK, "reset_channel")
            yield state.is_linked, afresh._replace(sent=((), ()), is_linked=True)

    def _channel_steps(self, state, color):
        if not any(state.sent):  # a heartbeat is slower than the network
            yield False, self._do(state, color, "beat")
        if flying := state.sent[not color]:
            rest = _with_sent(state, not color, flying[1:])
            yield True, rest
            yield False, self._do(rest, color, "hear", flying[0])

    def _relay_steps(self, state, color):
        ours, theirs = state.sent[color], state.sent[not color]
        yield False, self._do(state, color, "read", ours[-1] if ours else b"", theirs[-1] if theirs else b"")
        sealed = self._mail_of(self._sides[state.sides[color]])
        if sealed and ours[-1:] != (sealed,):
            yield False, _with_sent(state, color, (*ours[-1:] * self._serves_old_mail, sealed))
        if ours:
            yield True, _with_sent(state, color, ours[:-1])

    def _mail_of(self, side):
        """Sealing draws a nonce, so the first sealing of each mail stands for all."""
        mailbox = side.mailbox
        return mailbox.sealed and self._sealed.setdefault(
            (side.color, mailbox._mail.encode()), mailbox.sealed
        )

    def _do(self, state, color, *event):
        number, messages = self._after(state.sides[color], *event)
        state = state._replace(sides=_changed(state.sides, color, number))
        is_sent = messages and state.is_linked and not self._by_mailbox
        return _with_sent(state, color, state.sent[color] + messages) if is_sent else state

    def _after(self, number, event, *arguments):
        side = self._sides[number].clone()
        getattr(side, event)(*arguments)
        side.write()
        messages, side.sync.outbox, side.sync.unsaved = tuple(side.sync.outbox), [], []
        return self._number(side), messages

    def _number(self, side):
        number = self._numbers.setdefault(side.key(), len(self._sides))
        if number == len(self._sides):
            self._sides.append(side)
        return number


def _changed(pair, color, value):
    return (pair[0], value) if color else (value, pair[1])


def _with_sent(state, color, sent):
    return state._replace(sent=_changed(state.sent, color, sent))


def _line(log):
    return [(played.ply.move, played.ply.clock_ms) for played in changes(None, log.state.position)[1]]
