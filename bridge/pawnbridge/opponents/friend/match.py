"""A session joined to the store and to a link. It keeps the one rule: store first, then send and show."""

import time
from collections.abc import Callable

import chess

from pawnbridge.errors import PawnbridgeError
from pawnbridge.events import Chat, Notice
from pawnbridge.game import Action
from pawnbridge.opponents.friend.messages import Kind, read_text
from pawnbridge.opponents.friend.place import Place
from pawnbridge.opponents.friend.room import Room
from pawnbridge.opponents.friend.session import MAX_STRIKES, Session
from pawnbridge.opponents.friend.snapshots import Snapshots
from pawnbridge.opponents.friend.timeline import Timeline
from pawnbridge.pawnshake.keys import public_key
from pawnbridge.store.home import Home
from pawnbridge.store.identity import device_key
from pawnbridge.store.signed import SignedGames

REST_AFTER_STRIKES_S = 4


class Match:
    def __init__(
        self,
        home: Home,
        game_id: str,
        changed: Callable[[], None],
        tell: Callable[[Chat | Notice], None],
        room: Room | None = None,
    ) -> None:
        """Takes over the `room` in which the game was agreed, or opens it again."""
        self._store, self._changed, self._tell = SignedGames(home), changed, tell
        log, key = self._store.load(game_id), device_key(home)
        self.meeting, self.genesis = self._store.meeting(game_id), log.genesis
        keys = {self.genesis.key(color): color for color in chess.COLORS}
        if public_key(key) not in keys:
            raise PawnbridgeError(
                f"This game was signed with another device key. Restore {home.folder / 'keys'} from a backup."
            )
        color = keys[public_key(key)]
        self.place = Place.from_json(self.meeting.place)
        self.friend = self.genesis.player(not color)
        self.hosting = color == self.genesis.challenger_color
        self.session = Session(log, color, key)
        self.snapshots = Snapshots(log, color)
        self.room = room or Room(self.meeting.secret, self.hosting, key, self.friend.device_key, self)
        self.room.link.party, self.room.on_tick = self, self._tick
        self._timeline = Timeline(self.meeting.origin)
        self._stored = (len(log.forks), False)
        self._has_warned = False

    def at(self) -> int:
        return self._timeline.at(time.time(), time.monotonic(), self.session.last_at)

    def set_on_table(self, on_table: bool) -> None:
        self.session.on_table = on_table

    def move(self, move: chess.Move) -> None:
        with self.room.acting():
            self.session.move(move, self.at())
            self._commit()

    def act(self, action: Action) -> None:
        with self.room.acting():
            self.session.act(action, self.at())
            self._commit()

    def say(self, text: str) -> None:
        with self.room.acting():
            self.room.link.send(Kind.CHAT.saying(text))

    def linked(self) -> None:
        self.session.reset_channel()

    def unlinked(self) -> None:
        self.session.reset_channel()
        self._changed()

    def turned_away(self) -> None:
        """Only somebody else who holds the invitation could say so now."""

    def beat(self) -> None:
        if self.hosting and not self.session.here:
            self.room.link.send(Kind.GENESIS.message(self.genesis.encoded))
        self.session.beat()
        self._commit()

    def hear(self, kind: int, payload: bytes) -> None:
        if kind == Kind.CHAT:
            self._tell(Chat(self.friend.name, read_text(payload)))
        self.session.hear(kind, payload, self.at())
        self._commit()
        if self.session.strikes >= MAX_STRIKES:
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
        self.room.link.hang_up(time.monotonic(), REST_AFTER_STRIKES_S)

    def _tick(self) -> None:
        self.session.tick(self.at())
        self._commit()

    def _commit(self) -> None:
        session, forks = self.session, self.session.log.forks
        storing = (len(forks), session.delivered or self._stored[1])
        if session.unsaved or storing != self._stored:
            unchanged = self.snapshots.advance()
            self._store.save(
                self.snapshots.game,
                unchanged,
                session.unsaved,
                forks.values(),
                closed=session.closed or storing[1],
                delivered=storing[1],
            )
            session.unsaved, self._stored = [], storing
        outbox, session.outbox = session.outbox, []
        for message in outbox:
            self.room.link.send(message)
        self._changed()
