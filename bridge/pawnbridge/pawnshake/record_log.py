"""Both players' chains of records, and the game that they add up to.

A new record never changes the order of the others: it slips in among the opponent's records that it has not
seen. The state after every place is kept, so adding a record judges only those few again.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import islice
from typing import Self

import chess
from nacl.signing import SigningKey

from pawnbridge.game import Game, Outcome
from pawnbridge.pawnshake.encoding import Invalid, digest
from pawnbridge.pawnshake.genesis import Genesis
from pawnbridge.pawnshake.records import NOTHING_SEEN, Fork, Head, Linked, Op, Record
from pawnbridge.pawnshake.rules import CANCELLED, apply
from pawnbridge.pawnshake.state import GameState

MAX_RECORDS = 20_000  # a player's; the longest possible game needs under 12,000
MAX_CROSSING = 128  # records that one record may cross


class RecordLog:
    def __init__(self, genesis: Genesis) -> None:
        self.genesis = genesis
        self.chains: dict[chess.Color, list[Linked]] = {chess.WHITE: [], chess.BLACK: []}
        self.forks: dict[chess.Color, Fork] = {}
        self.op_counts = {color: Counter[int]() for color in chess.COLORS}  # every move counts as op 0
        self._to_answer: dict[chess.Color, list[int]] = {chess.WHITE: [], chess.BLACK: []}  # seqs
        self._order: list[Linked] = []
        self._places: dict[bytes, int] = {}
        self._states = [GameState.initial(genesis.terms)]  # before each place, and after the last

    @classmethod
    def rebuild(
        cls, genesis: Genesis, white: Sequence[Record], black: Sequence[Record], forks: Iterable[Fork] = ()
    ) -> Self:
        """Checks each player's last signature only, as it covers their whole chain."""
        log, records = cls(genesis), list(canonical(white, black))
        if any(record.seq != seq for chain in (white, black) for seq, record in enumerate(chain, 1)):
            raise Invalid("the records are not numbered in order")
        # A move's hash depends on the position, so only what follows the last move can wait for the check.
        cut = max((place for place, (_, record) in enumerate(records, 1) if record.is_move), default=0)
        for color, record in records[:cut]:
            log._place(log._link(color, record))
        log._check_heads_after(records[cut:])
        for color, record in records[cut:]:
            log._place(log._link(color, record))
        for fork in forks:
            log.add_fork(fork)
        return log

    @property
    def state(self) -> GameState:
        return self._states[-1]

    @property
    def forked(self) -> bool:
        """Whether a fork decides the game. Nothing changes one that has both ENDs."""
        return bool(self.forks) and not self.state.final

    @property
    def outcome(self) -> Outcome | None:
        """The game's one result. Everything that shows or stores a result takes it from here."""
        if not self.forked:
            return CANCELLED if self.state.outcome and self.state.outage else self.state.outcome
        honest = [color for color in chess.COLORS if color not in self.forks]
        return Outcome.win(honest[0], "fork") if honest else Outcome("*", "fork")

    def heading(self, color: chess.Color | None) -> Game:
        """The game without its moves."""
        genesis = self.genesis
        names = (genesis.player(chess.WHITE).name, genesis.player(chess.BLACK).name)
        return Game(
            genesis.game_id, color, *names, time_control=genesis.terms.time_control, outcome=self.outcome
        ).starting_at(genesis.terms.start)

    def count(self, color: chess.Color) -> int:
        return len(self.chains[color])

    def heads(self) -> list[Head]:
        return [chain[-1].head for chain in self.chains.values() if chain]

    def after(self, counts: dict[chess.Color, int], limit: int) -> list[Linked]:
        """The first records, in canonical order, that somebody who has so many of each player's lacks."""
        return list(islice(self._outside(counts), limit))

    def awaits_ack(self, color: chess.Color) -> bool:
        """Whether this player has signed something that the opponent has yet to acknowledge."""
        return self.first_unanswered(color) is not None

    def first_unanswered(self, color: chess.Color) -> Record | None:
        others = self.chains[not color]
        return self._first_to_answer(color, others[-1].sees if others else 0, self.count(color))

    def as_seen_by(self, color: chess.Color, seen: int = 0) -> GameState:
        """The game as it stood for this player when they last signed, or once they had `seen` more."""
        own = self.chains[color]
        return self._view({color: len(own), not color: max(seen, own[-1].sees if own else 0)})

    def is_ready(self, color: chess.Color, record: Record) -> bool:
        """Whether the records that it builds on are all here."""
        return record.seq <= self.count(color) + 1 and record.seen <= self.count(not color)

    def add(self, color: chess.Color, record: Record) -> Linked | None:
        """Takes a ready record, and returns it if it is new. Raises Invalid unless it is truly signed."""
        known = self.chains[color][record.seq - 1] if record.seq <= self.count(color) else None
        if known and known.record.unsigned() == record.unsigned():
            return None
        linked = self._link(color, record)
        if known:
            self.compare(linked.head)
            return None
        linked.head.check(self.genesis)
        self._place(linked)
        return linked

    def sign(
        self,
        color: chess.Color,
        key: SigningKey,
        at: int,
        op: int,
        args: bytes = b"",
        seen: int | None = None,
    ) -> Linked:
        """Unless `seen` says otherwise, the record covers all of the opponent's."""
        seen = self.count(not color) if seen is None else seen
        draft = self._link(color, Record(self.count(color) + 1, seen, at, op, args))
        signature = key.sign(draft.head.header(self.genesis.hash)).signature
        record, head = replace(draft.record, signature=signature), replace(draft.head, signature=signature)
        linked = replace(draft, record=record, head=head)
        self._place(linked)
        return linked

    def compare(self, head: Head) -> None:
        """Notes a fork if the record here under the same number is another."""
        if self.contradicts(head):
            self.add_fork(Fork.between(self.chains[head.color][head.seq - 1].head, head))

    def contradicts(self, head: Head) -> bool:
        chain = self.chains[head.color]
        return head.seq <= len(chain) and chain[head.seq - 1].head.body_hash != head.body_hash

    def add_fork(self, fork: Fork) -> None:
        if fork.first.color not in self.forks:
            fork.check(self.genesis)
            self.forks[fork.first.color] = fork

    def _check_heads_after(self, records: Iterable[tuple[chess.Color, Record]]) -> None:
        """Checks the last signatures as they will be with these records, of which none is a move."""
        ids = {color: [linked.id for linked in chain] for color, chain in self.chains.items()}
        heads = {head.color: head for head in self.heads()}
        for color, record in records:
            prev = ids[color][-1] if ids[color] else self.genesis.hash
            seen_hash = ids[not color][record.seen - 1] if record.seen else NOTHING_SEEN
            heads[color] = Head(
                color, record.seq, digest(record.body(prev, seen_hash, 0, 0)), record.signature
            )
            ids[color].append(heads[color].id(self.genesis.hash))
        for head in heads.values():
            head.check(self.genesis)

    def _link(self, color: chess.Color, record: Record) -> Linked:
        if record.seq > MAX_RECORDS:
            raise Invalid(f"a player has signed more than {MAX_RECORDS:,} records")
        previous = self.chains[color][record.seq - 2] if record.seq > 1 else None
        prev, saw = (previous.id, previous.sees) if previous else (self.genesis.hash, 0)
        sees = max(saw, record.seen)
        seen_hash = self.chains[not color][record.seen - 1].id if record.seen else NOTHING_SEEN
        view = self._view({color: record.seq - 1, not color: sees})
        position = view.position
        legal = len(position.moves) if record.is_move else 0
        body = record.body(prev, seen_hash, position.ply_count + 1, legal)
        head = Head(color, record.seq, digest(body), record.signature)
        answered = self._first_to_answer(not color, saw, sees)
        answers_at = answered.at if answered else None
        record_id = head.id(self.genesis.hash)
        return Linked(record, head, record_id, prev, seen_hash, sees, answers_at, position.fen, view.outage)

    def _first_to_answer(self, color: chess.Color, after_seq: int, last_seq: int) -> Record | None:
        seqs = self._to_answer[color]
        index = bisect_right(seqs, after_seq)
        return (
            self.chains[color][seqs[index] - 1].record
            if index < len(seqs) and seqs[index] <= last_seq
            else None
        )

    def _first_place_outside(self, counts: dict[chess.Color, int]) -> int:
        nexts = (self.chains[color][count] for color, count in counts.items() if count < self.count(color))
        return min((self._places[linked.id] for linked in nexts), default=len(self._order))

    def _outside(self, counts: dict[chess.Color, int]) -> Iterator[Linked]:
        tail = (self._order[place] for place in range(self._first_place_outside(counts), len(self._order)))
        return (linked for linked in tail if linked.record.seq > counts[linked.color])

    def _view(self, counts: dict[chess.Color, int]) -> GameState:
        """The game as somebody saw it who had so many of each player's records."""
        cut = self._first_place_outside(counts)
        inside = (linked for linked in self._order[cut:] if linked.record.seq <= counts[linked.color])
        return reduce(apply, inside, self._states[cut])

    def _limit_crossing(self, linked: Linked) -> None:
        """Bounds the work. It looks both ways, so that what was taken in one order loads in any other."""
        others = self.chains[not linked.color]
        if linked.sees < len(others):
            unseen_by_it, unseen_by_them = (
                len(others) - linked.sees,
                linked.record.seq - others[linked.sees].sees,
            )
            if max(unseen_by_it, unseen_by_them) > MAX_CROSSING:
                raise Invalid(f"a record ignores more than {MAX_CROSSING} others")

    def _place(self, linked: Linked) -> None:
        color, chain = linked.color, self.chains[linked.color]
        self._limit_crossing(linked)
        place = self._first_place_outside({not color: linked.sees})
        if chain:
            place = max(place, self._places[chain[-1].id] + 1)
        rank = precedence(color, linked.record)
        while place < len(self._order) and precedence(not color, self._order[place].record) < rank:
            place += 1
        chain.append(linked)
        self.op_counts[color][0 if linked.record.is_move else linked.record.op] += 1
        if linked.record.op not in (Op.ACK, Op.END):  # an END is answered by the other END
            self._to_answer[color].append(linked.record.seq)
        self._order.insert(place, linked)
        del self._states[place + 1 :]
        for index, later in enumerate(self._order[place:], place):
            self._places[later.id] = index
            self._states.append(apply(self.state, later))


def precedence(color: chess.Color, record: Record) -> tuple[int, bool]:
    """Of two records that are both ready, the lower goes first."""
    return 0 if record.is_move else 1 if record.op == Op.END else 2, color == chess.BLACK


def canonical(white: Sequence[Record], black: Sequence[Record]) -> Iterator[tuple[chess.Color, Record]]:
    """The order in which both players judge the same records alike."""
    chains = {chess.WHITE: white, chess.BLACK: black}
    placed = dict.fromkeys(chains, 0)
    for _ in range(len(white) + len(black)):
        ready = [
            (color, chain[placed[color]])
            for color, chain in chains.items()
            if placed[color] < len(chain) and chain[placed[color]].seen <= placed[not color]
        ]
        if not ready:
            raise Invalid("a record answers one that is missing")
        color, record = min(ready, key=lambda candidate: precedence(*candidate))
        placed[color] += 1
        yield color, record
