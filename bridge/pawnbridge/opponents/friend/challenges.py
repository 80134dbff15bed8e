"""Challenging a known friend: an invitation sent through a channel that only the two of them can find."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

import chess
from nacl.signing import SigningKey

from pawnbridge.errors import PawnbridgeError, Refused
from pawnbridge.opponents.base import Transports
from pawnbridge.opponents.friend.channel import ChannelHandler, MessageType, derive
from pawnbridge.opponents.friend.endpoints import Endpoints
from pawnbridge.opponents.friend.handshake import InvitationEnded
from pawnbridge.opponents.friend.invitation import SECRET_BYTES, Invitation
from pawnbridge.opponents.friend.mail import MAX_CONTENT_BYTES, MailboxKey, shared_key
from pawnbridge.opponents.friend.transport.peer import OnFailure, PeerConnection
from pawnbridge.opponents.friend.transport.pool import TransportPool, relays_of, require_port
from pawnbridge.opponents.friend.transport.retained import RetainedTopics
from pawnbridge.pawnshake.encoding import U64_MAX, Invalid, Reader, parse, varint
from pawnbridge.pawnshake.genesis import GameTerms
from pawnbridge.pawnshake.keys import public_key
from pawnbridge.start import STANDARD_START, Start
from pawnbridge.store.friends import Friend, Friends
from pawnbridge.store.home import Home
from pawnbridge.store.identity import device_key
from pawnbridge.store.invitations import StoredInvitation
from pawnbridge.store.locks import ProcessLock
from pawnbridge.store.signed import SignedGames

POLL_S = 1
ACCEPTED_S = 15  # a challenge that goes on for longer has not become a game, and is shown again


@dataclass(frozen=True)
class FriendChallenge:
    friend: Friend = field(compare=False)
    terms: GameTerms = field(hash=False)
    invitation: Invitation

    @property
    def color(self) -> chess.Color | None:
        """The side that the challenged player gets. None is by lot."""
        return None if self.terms.color is None else not self.terms.color

    @property
    def start(self) -> Start:
        """For showing. Terms that cannot be read are declined in the handshake."""
        with suppress(Invalid):
            return self.terms.start
        return STANDARD_START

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
    return derive(shared_key(key, friend), b"calls", receiver)


def challenges_key(key: SigningKey, friend: bytes, receiver: bytes) -> MailboxKey:
    return MailboxKey(_pair_secret(key, friend, receiver), b"challenges")


def seal_challenges(mailbox: MailboxKey, key: SigningKey, challenges: Iterable[StoredInvitation]) -> bytes:
    """As many as fit, in the order given. With none, the mailbox is to be cleared."""
    content = b""
    for challenge in challenges:
        entry = varint(int(challenge.expires)) + varint(len(challenge.call)) + challenge.call
        content += entry if len(content + entry) <= MAX_CONTENT_BYTES else b""
    return content and mailbox.seal(key, content)


class ChallengeSender(ChannelHandler):
    def __init__(self, key: SigningKey, name: str, friend: bytes, call: bytes, failed: OnFailure) -> None:
        """`call` is the game's secret, its terms, and its endpoints if they are new. It may be empty."""
        self._name, self._call = name, call
        self.connection = PeerConnection(_pair_secret(key, friend, friend), True, key, friend, self, failed)

    def beat(self) -> None:
        self.connection.channel.send(MessageType.CALL.message(self._call))

    def hear(self, kind: int, payload: bytes) -> None:
        if kind == MessageType.DECLINE and self._call and payload == self._call[:SECRET_BYTES]:
            raise InvitationEnded(f"{self._name} declined the game.")


class ChallengeReceiver(ChannelHandler):
    """`changed` is told whenever one of `challenges` has come or gone."""

    def __init__(
        self, home: Home, friend: Friend, changed: Callable[["ChallengeReceiver"], None], failed: OnFailure
    ) -> None:
        self.friend, self._changed, self._home = friend, changed, home
        self.challenges: list[FriendChallenge] = []
        self._called: FriendChallenge | None = None  # on the channel
        self._left: dict[FriendChallenge, int] = {}  # at the relays, each with when it runs out
        self._answered: dict[bytes, float] = {}  # by secret: until when. By then the store knows.
        self._saying = MessageType.WAITING.message()
        self._key, self._failed = (key := device_key(home)), failed
        secret = _pair_secret(key, friend.key, public_key(key))
        self.connection = PeerConnection(secret, False, key, friend.key, self, failed)
        self._connections = [self.connection]
        self._mailbox = MailboxKey(secret, b"challenges")
        self._topics: RetainedTopics | None = None

    def connect(self, pool: TransportPool) -> None:
        endpoints = Endpoints.from_json(self.friend.endpoints)
        self.connection.set_idle(True)
        pool.connect(self.connection, endpoints)
        if relays := relays_of(self.connection):
            self._topics = RetainedTopics(relays, [self._mailbox.topic], self._read_relays, lambda: None)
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
        if self._topics:
            self._topics.close()
        self._left = {}
        self.closed()

    def answer(self, challenge: FriendChallenge, *, accepted: bool) -> None:
        secret = challenge.invitation.secret
        self._answered[secret] = time.monotonic() + ACCEPTED_S
        self._saying = MessageType.WAITING.message() if accepted else MessageType.DECLINE.message(secret)
        self.beat()
        self.refresh()

    def closed(self) -> None:
        self._called = None
        self.refresh()

    def beat(self) -> None:
        self.connection.channel.send(self._saying)

    def hear(self, kind: int, payload: bytes) -> None:
        self._called = None
        if kind == MessageType.CALL:
            with suppress(PawnbridgeError):
                self._called = parse(payload, self._read)
        stored = self._called and self._home.invitations.with_secret(self._called.invitation.secret)
        if stored and stored.ending in ("declined", "withdrawn"):
            self._saying = MessageType.DECLINE.message(stored.secret)
        self.refresh()

    def refresh(self) -> None:
        """Also for when time has passed, or the store may have changed."""
        if not (self._left or self._called or self.challenges):
            return
        is_game = SignedGames(self._home).with_secret
        left = (each for each, until in self._left.items() if until > time.time())
        heard = [each for each in left if not is_game(each.invitation.secret)]
        if self._called and self._called not in heard:
            heard.append(self._called)
        challenges = [each for each in heard if not self._is_answered(each.invitation.secret)]
        if challenges != self.challenges:
            self.challenges = challenges
            self._changed(self)

    def _is_answered(self, secret: bytes) -> bool:
        stored = self._home.invitations.with_secret(secret)
        return bool(stored and not stored.game) or time.monotonic() < self._answered.get(secret, 0)

    def _read_relays(self, topic: bytes, _: bytes) -> None:
        self._left = {}
        for sealed in self._topics.held(topic) if self._topics else ():
            with suppress(PawnbridgeError):
                reader = Reader(self._mailbox.open(sealed, self.friend.key))
                while reader.has_more:
                    until = reader.varint(U64_MAX)
                    self._left[parse(reader.take(reader.varint()), self._read)] = until
        with suppress(Exception), self.connection.acting():
            self.refresh()

    def _read(self, reader: Reader) -> FriendChallenge:
        secret, terms = reader.take(SECRET_BYTES), GameTerms.read(reader)
        endpoints = Endpoints.read(reader) if reader.has_more else self.connection.endpoints
        return FriendChallenge(self.friend, terms, Invitation(secret, self.friend.key, endpoints))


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
                    listening.refresh()

    def _listen_for(self, friend: Friend) -> ChallengeReceiver | None:
        if friend.key not in self._receivers:
            if friend.key not in self._locks:
                self._locks[friend.key] = ProcessLock(self._home, f"challenges-{friend.fingerprint}")
            if self._locks[friend.key].take():
                receiver = ChallengeReceiver(self._home, friend, self._changed, self._fail)
                receiver.connect(self._pool)
                self._receivers[friend.key] = receiver
        return self._receivers.get(friend.key)

    def _changed(self, receiver: ChallengeReceiver) -> None:
        for challenge in receiver.challenges:
            if any(take(challenge) for _, take, _ in self._waiters):
                receiver.answer(challenge, accepted=True)
        challenges = [challenge for each in self._receivers.values() for challenge in each.challenges]
        if self._show and challenges != self._shown:
            self._shown = challenges
            self._show(challenges)

    def _fail(self, error: Exception) -> None:
        self._failure = error
        for _, _, failed in self._waiters:
            failed(error)
