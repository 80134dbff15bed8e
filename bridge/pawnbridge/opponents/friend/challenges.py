"""Challenging a known friend: an invitation sent through a channel that only the two of them can find."""

import asyncio
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

import chess
from nacl.public import Box
from nacl.signing import SigningKey, VerifyKey

from pawnbridge.errors import PawnbridgeError, Refused
from pawnbridge.opponents.base import Transports
from pawnbridge.opponents.friend.channel import ChannelHandler, MessageType, derive
from pawnbridge.opponents.friend.endpoints import Endpoints
from pawnbridge.opponents.friend.invitation import SECRET_BYTES, Invitation
from pawnbridge.opponents.friend.transport.peer import OnFailure, PeerConnection
from pawnbridge.opponents.friend.transport.pool import TransportPool, require_port
from pawnbridge.pawnshake.encoding import Reader, parse
from pawnbridge.pawnshake.genesis import GameTerms
from pawnbridge.pawnshake.keys import public_key
from pawnbridge.store.friends import Friend, Friends
from pawnbridge.store.identity import device_key
from pawnbridge.store.locks import ProcessLock

POLL_S = 1
ACCEPTED_S = 15  # a challenge that goes on for longer has not become a game, and is shown again


@dataclass(frozen=True)
class FriendChallenge:
    friend: Friend = field(compare=False)
    terms: GameTerms
    invitation: Invitation

    @property
    def color(self) -> chess.Color | None:
        """The side that the challenged player gets. None is by lot."""
        return None if self.terms.color is None else not self.terms.color

    def prevails_over(self, ours: GameTerms, our_key: bytes) -> bool:
        """Of two challenges that cross, one is taken if it gives the other sender all that they asked for."""
        if _satisfies(self.terms, ours) and _satisfies(ours, self.terms):
            return self.friend.key < our_key
        return _satisfies(self.terms, ours)

    def clashes_with(self, ours: GameTerms) -> bool:
        return not _satisfies(self.terms, ours) and not _satisfies(ours, self.terms)


def _satisfies(offered: GameTerms, wanted: GameTerms) -> bool:
    """Each gives the colour of its own sender."""
    has_color = wanted.color is None or offered.color == (not wanted.color)
    return has_color and replace(offered, color=wanted.color) == wanted


def _pair_secret(key: SigningKey, friend: bytes, receiver: bytes) -> bytes:
    """It follows from the two device keys, so no restored backup can put the friends out of step."""
    shared = Box(key.to_curve25519_private_key(), VerifyKey(friend).to_curve25519_public_key()).shared_key()
    return derive(shared, b"calls", receiver)


class ChallengeSender(ChannelHandler):
    def __init__(self, key: SigningKey, name: str, friend: bytes, call: bytes, failed: OnFailure) -> None:
        """`call` is the game's secret, its terms, and its endpoints if they are new. It may be empty."""
        self._name, self._call = name, call
        self.connection = PeerConnection(_pair_secret(key, friend, friend), True, key, friend, self, failed)

    def beat(self) -> None:
        self.connection.channel.send(MessageType.CALL.message(self._call))

    def hear(self, kind: int, payload: bytes) -> None:
        if kind == MessageType.DECLINE and self._call and payload == self._call[:SECRET_BYTES]:
            raise PawnbridgeError(f"{self._name} declined the game.")


class ChallengeReceiver(ChannelHandler):
    """`changed` is told whenever `challenge` has come or gone."""

    def __init__(
        self,
        key: SigningKey,
        friend: Friend,
        changed: Callable[["ChallengeReceiver"], None],
        failed: OnFailure,
    ) -> None:
        self.friend, self._changed = friend, changed
        self.challenge: FriendChallenge | None = None
        self._answered, self._answered_until = b"", 0.0
        self._saying = MessageType.WAITING.message()
        secret = _pair_secret(key, friend.key, public_key(key))
        self.connection = PeerConnection(secret, False, key, friend.key, self, failed)
        self._connections = [self.connection]
        self._key, self._failed = key, failed

    def connect(self, pool: TransportPool) -> None:
        endpoints = Endpoints.from_json(self.friend.endpoints)
        self.connection.set_idle(True)
        pool.connect(self.connection, endpoints)
        if endpoints.bind:
            # The friend dials us to hear our challenges. Keeping that connection costs both less than
            # turning it away again and again, and they hear the next one at once.
            sender = ChallengeSender(self._key, self.friend.name, self.friend.key, b"", self._failed)
            self._connections.append(sender.connection)
            sender.connection.set_idle(True)
            pool.connect(sender.connection, replace(endpoints, relays=()))

    def disconnect(self) -> None:
        for connection in self._connections:
            connection.close()
        self.closed()

    def answer(self, challenge: FriendChallenge, *, accepted: bool) -> None:
        self._answered = secret = challenge.invitation.secret
        self._answered_until = time.monotonic() + ACCEPTED_S if accepted else math.inf
        self._saying = MessageType.WAITING.message() if accepted else MessageType.DECLINE.message(secret)
        self.beat()
        self._show(None)

    def closed(self) -> None:
        self._show(None)

    def beat(self) -> None:
        self.connection.channel.send(self._saying)

    def hear(self, kind: int, payload: bytes) -> None:
        challenge = None
        is_answered = payload[:SECRET_BYTES] == self._answered and time.monotonic() < self._answered_until
        if kind == MessageType.CALL and not is_answered:
            with suppress(PawnbridgeError):
                challenge = parse(payload, self._read)
        self._show(challenge)

    def _read(self, reader: Reader) -> FriendChallenge:
        secret, terms = reader.take(SECRET_BYTES), GameTerms.read(reader)
        endpoints = Endpoints.read(reader) if reader.has_more else self.connection.endpoints
        return FriendChallenge(self.friend, terms, Invitation(secret, self.friend.key, endpoints))

    def _show(self, challenge: FriendChallenge | None) -> None:
        if challenge != self.challenge:
            self.challenge = challenge
            self._changed(self)


class ChallengeListener:
    """Hears the challenges of one Bridge. A player who waits for one gets it, and a daemon shows the rest.

    A lock for each friend keeps other processes from listening for them too.
    """

    def __init__(self, transports: Transports) -> None:
        self._home, self._pool = transports.home, transports.get(TransportPool)
        self._receivers: dict[bytes, ChallengeReceiver] = {}
        self._locks: dict[bytes, ProcessLock] = {}
        self._waiters: list[tuple[Friend, Callable[[FriendChallenge], bool], OnFailure]] = []
        self._friends: list[Friend] = []  # those whom a daemon listens for
        self._show: Callable[[list[FriendChallenge]], None] | None = None
        self._shown: list[FriendChallenge] = []
        self._failure: Exception | None = None

    async def run(self, show: Callable[[list[FriendChallenge]], None]) -> None:
        """Listens for every friend, also those that other processes meet meanwhile, until cancelled."""
        self._show, self._failure = show, None
        try:
            while self._failure is None:
                self._friends = Friends(self._home).all()
                self._update()
                await asyncio.sleep(POLL_S)
            raise self._failure
        finally:
            self._friends = []
            self._update()
            self._show = None

    def answer(self, challenge: FriendChallenge, *, accepted: bool) -> None:
        if challenge not in self._shown:
            raise Refused(f"{challenge.friend.name} has withdrawn that challenge.")
        self._receivers[challenge.friend.key].answer(challenge, accepted=accepted)

    @contextmanager
    def waiting_for(
        self, friend: Friend, wants: Callable[[FriendChallenge], bool], failed: OnFailure
    ) -> Iterator[asyncio.Future[FriendChallenge]]:
        """Gives the first challenge of this friend that `wants` agrees to."""
        taken: asyncio.Future[FriendChallenge] = asyncio.get_running_loop().create_future()

        def take(challenge: FriendChallenge) -> bool:
            if is_taken := challenge.friend.key == friend.key and not taken.done() and wants(challenge):
                taken.set_result(challenge)
            return is_taken

        self._waiters.append(waiter := (friend, take, failed))
        try:
            self._update()
            if receiver := self._receivers.get(friend.key):
                self._changed(receiver)
            yield taken
        finally:
            self._waiters.remove(waiter)
            self._update()

    def require(self, friend: Friend) -> None:
        """Raises unless a challenge of this friend can be heard."""
        if (receiver := self._listen_for(friend)) is None:
            raise PawnbridgeError(f"Another pawnbridge is already waiting for {friend.name}.")
        if not receiver.connection.endpoints.relays:
            require_port(receiver.connection)

    def _update(self) -> None:
        awaited = {friend.key: friend for friend, _, _ in self._waiters}
        friends = awaited | {friend.key: friend for friend in self._friends}
        for key, receiver in list(self._receivers.items()):
            friend, known = friends.get(key), receiver.friend
            if not friend or (friend.name, friend.endpoints) != (known.name, known.endpoints):
                self._receivers.pop(key).disconnect()
        for key in self._locks.keys() - friends.keys():
            self._locks.pop(key).release()
        for key, friend in friends.items():
            with suppress(PawnbridgeError, OSError):  # one damaged entry must not stop the rest
                if listening := self._listen_for(friend):
                    listening.connection.set_idle(key not in awaited)

    def _listen_for(self, friend: Friend) -> ChallengeReceiver | None:
        if friend.key not in self._receivers:
            if friend.key not in self._locks:
                self._locks[friend.key] = ProcessLock(self._home, f"challenges-{friend.fingerprint}")
            if self._locks[friend.key].take():
                receiver = ChallengeReceiver(device_key(self._home), friend, self._changed, self._fail)
                receiver.connect(self._pool)
                self._receivers[friend.key] = receiver
        return self._receivers.get(friend.key)

    def _changed(self, receiver: ChallengeReceiver) -> None:
        if (challenge := receiver.challenge) and any(take(challenge) for _, take, _ in self._waiters):
            receiver.answer(challenge, accepted=True)
        challenges = [each.challenge for each in self._receivers.values() if each.challenge]
        if self._show and challenges != self._shown:
            self._shown = challenges
            self._show(challenges)

    def _fail(self, error: Exception) -> None:
        self._failure = error
        for _, _, failed in self._waiters:
            failed(error)
