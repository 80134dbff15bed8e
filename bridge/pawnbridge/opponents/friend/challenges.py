"""Challenging a known friend: an invitation sent through a room that only the two of them can find."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import chess
from nacl.public import Box
from nacl.signing import SigningKey, VerifyKey

from pawnbridge.errors import PawnbridgeError
from pawnbridge.game import TimeControl
from pawnbridge.opponents.friend.channel import MessageType, derive
from pawnbridge.opponents.friend.endpoints import Endpoints
from pawnbridge.opponents.friend.invitation import SECRET_BYTES, Invitation
from pawnbridge.opponents.friend.transport.peer import PeerConnection
from pawnbridge.pawnshake.encoding import Reader, parse
from pawnbridge.pawnshake.genesis import GameTerms
from pawnbridge.pawnshake.keys import public_key
from pawnbridge.store.friends import Friend
from pawnbridge.store.home import Home
from pawnbridge.store.locks import ProcessLock

ACCEPTED_S = 15  # a call that goes on for longer has not become a game, and is shown again


@dataclass(frozen=True)
class FriendChallenge:
    """A friend's challenge."""

    friend: Friend = field(compare=False)
    terms: GameTerms
    invitation: Invitation

    @property
    def color(self) -> chess.Color | None:
        """The side that the challenged player gets. None is by lot."""
        return None if self.terms.color is None else not self.terms.color

    @property
    def time_control(self) -> TimeControl | None:
        return self.terms.time_control

    def prevails_over(self, ours: GameTerms, our_key: bytes) -> bool:
        """Of two challenges that cross, one is taken if it gives the other caller all that they asked for."""
        if _satisfies(self.terms, ours) and _satisfies(ours, self.terms):
            return self.friend.key < our_key
        return _satisfies(self.terms, ours)

    def clashes_with(self, ours: GameTerms) -> bool:
        return not _satisfies(self.terms, ours) and not _satisfies(ours, self.terms)


def _satisfies(offered: GameTerms, wanted: GameTerms) -> bool:
    """Each gives the colour of its own caller."""
    has_color = wanted.color is None or offered.color == (not wanted.color)
    return has_color and replace(offered, color=wanted.color) == wanted


def answering_claim(home: Home, friend: Friend) -> ProcessLock:
    """Held by a player who waits for this friend's call, so that no daemon takes it."""
    return ProcessLock(home, f"calls-{friend.fingerprint}")


def _pair_secret(key: SigningKey, friend: bytes, callee: bytes) -> bytes:
    """It follows from the two device keys, so no restored backup can put the friends out of step."""
    shared = Box(key.to_curve25519_private_key(), VerifyKey(friend).to_curve25519_public_key()).shared_key()
    return derive(shared, b"calls", callee)


class ChallengeSender:
    def __init__(
        self,
        key: SigningKey,
        name: str,
        friend: bytes,
        secret: bytes,
        terms: GameTerms,
        moved_to: Endpoints | None,
    ) -> None:
        """The game is played where the call is made, unless it has `moved_to` another place."""
        self._name, self._secret = name, secret
        self._call = MessageType.CALL.message(
            secret + terms.encode() + (moved_to.encode() if moved_to else b"")
        )
        self.connection = PeerConnection(_pair_secret(key, friend, friend), True, key, friend, self)

    def linked(self) -> None:
        pass

    unlinked = turned_away = linked

    def beat(self) -> None:
        self.connection.channel.send(self._call)

    def hear(self, kind: int, payload: bytes) -> None:
        if kind == MessageType.DECLINE and payload == self._secret:
            raise PawnbridgeError(f"{self._name} declined the game.")


class ChallengeReceiver:
    """`changed` is told whenever `call` has come or gone."""

    def __init__(self, key: SigningKey, friend: Friend, changed: Callable[[], None]) -> None:
        self.call: FriendChallenge | None = None
        self._friend, self._changed = friend, changed
        self._answered, self._answered_until = b"", 0.0
        self._saying = MessageType.WAITING.message()
        secret = _pair_secret(key, friend.key, public_key(key))
        self.connection = PeerConnection(secret, False, key, friend.key, self)
        self.connection.channel.quiet = True

    def answer(self, call: FriendChallenge, *, accepted: bool) -> None:
        self._answered = call.invitation.secret
        self._answered_until = time.monotonic() + ACCEPTED_S if accepted else math.inf
        self._saying = (
            MessageType.WAITING.message() if accepted else MessageType.DECLINE.message(self._answered)
        )
        self.beat()
        self.unlinked()

    def linked(self) -> None:
        pass

    turned_away = linked

    def unlinked(self) -> None:
        self._show(None)

    def beat(self) -> None:
        self.connection.channel.send(self._saying)

    def hear(self, kind: int, payload: bytes) -> None:
        if kind != MessageType.CALL:
            return
        try:
            call = parse(payload, self._read)
        except PawnbridgeError:
            return
        is_answered = call.invitation.secret == self._answered and time.monotonic() < self._answered_until
        self._show(None if is_answered else call)

    def _read(self, reader: Reader) -> FriendChallenge:
        secret, terms = reader.take(SECRET_BYTES), GameTerms.read(reader)
        endpoints = Endpoints.read(reader) if reader.has_more else Endpoints.from_json(self._friend.endpoints)
        return FriendChallenge(self._friend, terms, Invitation(secret, self._friend.key, endpoints))

    def _show(self, call: FriendChallenge | None) -> None:
        if call != self.call:
            self.call = call
            self._changed()
