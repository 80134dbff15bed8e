"""A game's records, joined to the store and to a channel. The rule: store first, then send and show."""

import time
from collections.abc import Callable
from dataclasses import replace

import chess

from pawnbridge.errors import PawnbridgeError
from pawnbridge.events import Chat, Notice
from pawnbridge.game import Action, Clocks, Game, Ply, Proof, Signing
from pawnbridge.opponents.friend.channel import ChannelHandler, MessageType, read_text
from pawnbridge.opponents.friend.endpoints import Endpoints
from pawnbridge.opponents.friend.sync import MAX_STRIKES, RecordClock, RecordSync
from pawnbridge.opponents.friend.transport.peer import OnFailure, PeerConnection
from pawnbridge.pawnshake.keys import public_key
from pawnbridge.pawnshake.profile import Key
from pawnbridge.pawnshake.record_log import RecordLog
from pawnbridge.pawnshake.state import GameState, Played, Position, changes
from pawnbridge.store.home import Home
from pawnbridge.store.identity import device_key
from pawnbridge.store.signed import SignedGames

REST_AFTER_STRIKES_S = 4


class GameHandler(ChannelHandler):
    def __init__(
        self,
        home: Home,
        game_id: str,
        changed: Callable[[], None],
        tell: Callable[[Chat | Notice], None],
        failed: OnFailure,
        connection: PeerConnection | None = None,
    ) -> None:
        """Takes over the `connection` on which the game was agreed, or makes a new one."""
        self._store, self._changed, self._tell = SignedGames(home), changed, tell
        log, key = self._store.load(game_id), device_key(home)
        self.details, self.genesis = self._store.details(game_id), log.genesis
        keys = {self.genesis.key(color): color for color in chess.COLORS}
        if public_key(key) not in keys:
            raise PawnbridgeError(
                f"This game was signed with another device key. Restore {home.folder / 'keys'} from a backup."
            )
        color = keys[public_key(key)]
        self.endpoints = Endpoints.from_json(self.details.endpoints)
        self.friend = self.genesis.player(not color)
        self.hosting = color == self.genesis.challenger_color
        self.sync = RecordSync(log, color, key)
        self.snapshots = SnapshotBuilder(log, color)
        self.connection = connection or PeerConnection(
            self.details.secret, self.hosting, key, self.friend.device_key, self, failed
        )
        self.connection.channel.handler = self
        self._clock = RecordClock(self.details.origin)
        self._stored = (len(log.forks), False)
        self._has_warned = False

    def at(self) -> int:
        return self._clock.at(time.time(), time.monotonic(), self.sync.last_at)

    def set_on_table(self, on_table: bool) -> None:
        self.sync.on_table = on_table
        self.connection.set_idle(not on_table)
        if self.connection.is_open:
            with self.connection.acting():
                self.tick()

    def move(self, move: chess.Move) -> bool:
        with self.connection.acting():
            is_signed = self.sync.move(move, self.at())
            self._commit()
        return is_signed

    def act(self, action: Action) -> None:
        with self.connection.acting():
            self.sync.act(action, self.at())
            self._commit()

    def say(self, text: str) -> None:
        with self.connection.acting():
            self.connection.channel.send(MessageType.CHAT.saying(text))

    def opened(self) -> None:
        self.sync.reset_channel()

    def closed(self) -> None:
        self.sync.reset_channel()
        self._changed()

    def beat(self) -> None:
        if self.hosting and not self.sync.here:
            self.connection.channel.send(MessageType.GENESIS.message(self.genesis.encoded))
        self.sync.beat()
        self._commit()

    def hear(self, kind: int, payload: bytes) -> None:
        if kind == MessageType.CHAT:
            self._tell(Chat(self.friend.name, read_text(payload)))
        self.sync.peer_on_table = not self.connection.channel.peer_is_idle
        self.sync.hear(kind, payload, self.at())
        self._commit()
        if self.sync.strikes >= MAX_STRIKES:
            self._hang_up()

    def _hang_up(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            self._tell(
                Notice(
                    f"{self.friend.name} keeps sending damaged or wrongly signed records. They were not "
                    "played, and the link was closed to try afresh. If this goes on, upgrade both sides."
                )
            )
        self.connection.channel.hang_up(time.monotonic(), REST_AFTER_STRIKES_S)

    def tick(self) -> None:
        self.sync.tick(self.at())
        self._commit()

    def _commit(self) -> None:
        sync, forks = self.sync, self.sync.log.forks
        storing = (len(forks), sync.delivered or self._stored[1])
        if sync.unsaved or storing != self._stored:
            unchanged = self.snapshots.advance()
            self._store.save(
                self.snapshots.game,
                unchanged,
                sync.unsaved,
                forks.values(),
                closed=sync.closed or storing[1],
                delivered=storing[1],
            )
            sync.unsaved, self._stored = [], storing
        outbox, sync.outbox = sync.outbox, []
        for message in outbox:
            self.connection.channel.send(message)
        self._changed()


class SnapshotBuilder:
    """Turns a log into the snapshots that the store and the table take. No I/O."""

    def __init__(self, log: RecordLog, color: chess.Color) -> None:
        self._log, self._color = log, color
        signing = Signing(log.genesis.hash, log.genesis.key(not color))
        self.game: Game = replace(log.heading(color), signing=signing)
        self._position: Position | None = None
        self.advance()

    def advance(self) -> int:
        """Brings `game` up to date, and returns how many of its plies stayed the same."""
        state = self._log.state
        kept, added = changes(self._position, state.position)
        self._position = state.position
        self.game = replace(
            self.game,
            plies=self.game.plies[:kept] + tuple(map(self._ply, added)),
            outcome=self._log.outcome,
            draw_offer=state.draw_offer.color if state.draw_offer else None,
            takeback_offer=state.takeback_offer.color if state.takeback_offer else None,
        )
        return kept

    def _ply(self, played: Played) -> Ply:
        linked, record = played.source, played.source.record
        if linked.color == self._color:
            return played.ply
        proof = Proof(record.seq, record.seen, record.at, linked.prev, linked.seen_hash, record.signature)
        return replace(played.ply, proof=proof)

    def clocks(self, at: int, as_of: float) -> Clocks | None:
        """The clocks at this side's `at`, which is the moment `as_of`."""
        state, outcome = self._log.state, self._log.outcome
        if not state.terms.time_control:
            return None
        left, turn = dict(state.position.left_ms), state.turn
        lead_ms = 0 if state.mover == self._color else _likely_lead_ms(state)
        running = state.on_the_clock and turn.started_at is not None and not (outcome or state.outage)
        movers_at = at + lead_ms if running and lead_ms is not None else turn.started_at or 0
        left[state.mover] = 0 if outcome and outcome.reason == "time" else max(0, state.left_ms(movers_at))
        return Clocks(
            left[chess.WHITE],
            left[chess.BLACK],
            state.mover if running else None,
            as_of,
            grace_ms=max(0, state.terms.profile[Key.HANDLING_MS] - turn.think_ms(movers_at)),
            paused_ms=state.transit.paused_ms,
        )


def _likely_lead_ms(state: GameState) -> int | None:
    """How far the mover's `at` is ahead of ours, for showing their clock.

    The samples give it only to within half a round trip, which is long after a stay off the table.
    Both sides began to count at the same moment, so of those values the one nearest 0 is taken.
    """
    lead_ms, doubt_ms = state.transit.lead_ms(state.mover), abs(state.transit.round_trip_ms or 0) // 2
    return None if lead_ms is None else min(max(0, lead_ms - doubt_ms), lead_ms + doubt_ms)
