"""A friend as an opponent: how a game is hosted, joined or resumed, and then kept connected to its end."""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import chess

from pawnbridge.errors import PawnbridgeError, Refused
from pawnbridge.events import Invite, Notice, Presence
from pawnbridge.game import Action
from pawnbridge.opponents.base import IncomingChallenge, Opponent, OpponentListener, Transports
from pawnbridge.opponents.friend.challenges import ChallengeListener, ChallengeSender, FriendChallenge
from pawnbridge.opponents.friend.channel import derive
from pawnbridge.opponents.friend.endpoints import Endpoints
from pawnbridge.opponents.friend.game_handler import GameHandler
from pawnbridge.opponents.friend.handshake import Handshake
from pawnbridge.opponents.friend.invitation import SECRET_BYTES, Invitation
from pawnbridge.opponents.friend.transport.peer import PeerConnection
from pawnbridge.opponents.friend.transport.pool import TransportPool, any_relay_works, require_port, troubles
from pawnbridge.opponents.kinds import ShowChallenges
from pawnbridge.pawnshake.genesis import GameTerms, Genesis
from pawnbridge.pawnshake.keys import fingerprint, public_key
from pawnbridge.pawnshake.record_log import RecordLog
from pawnbridge.store.friends import Friend, Friends
from pawnbridge.store.home import Home
from pawnbridge.store.identity import device_key
from pawnbridge.store.signed import ConnectionDetails, SignedGames
from pawnbridge.support.addresses import LOOPBACK, Address, is_loopback
from pawnbridge.support.tasks import race

JOIN_WAIT_S = 12


class FriendOpponent(Opponent):
    chats = stays_connected = True

    def __init__(
        self, home: Home, begin: Callable[["FriendOpponent"], Awaitable[None]], game_id: str | None = None
    ) -> None:
        """`begin` calls one of `host`, `join`, `join_friend` and `resume`."""
        self.home, self._begin, self.game_id = home, begin, game_id
        self._game: GameHandler | None = None
        self._stack = ExitStack()
        self._challenging: PeerConnection | None = None
        self._has_begun = asyncio.Event()
        self._failures = asyncio.Queue[Exception]()

    async def run(self, listener: OpponentListener) -> None:
        self._listener, self._fail = listener, self._failures.put_nowait
        with self._stack:
            if failure := await race(self._failures.get(), self._play_to_the_end()):
                raise failure

    async def _play_to_the_end(self) -> None:
        await self._begin(self)
        await self._has_begun.wait()
        await self._under_way().has_met.wait()
        self._stop_challenging()
        await self._under_way().is_delivered.wait()

    def move(self, move: chess.Move) -> None:
        self._under_way().move(move)

    def act(self, action: Action) -> None:
        self._under_way().act(action)

    def say(self, text: str) -> None:
        self._under_way().say(text)

    def table_changed(self) -> None:
        if game := self._game:
            game.set_on_table(self._listener.on_table)
            self._stop_challenging()
            if self._listener.on_table and game.connection.is_open and not game.has_met.is_set():
                self._help_friend_find(game)

    def _under_way(self) -> GameHandler:
        if self._game is None:
            raise Refused("The game has not started yet.")
        return self._game

    # The ways to begin

    async def resume(self, game_id: str) -> None:
        game = self._load(game_id)
        self._connect(game.connection, Endpoints.from_json(game.details.endpoints))
        self.table_changed()

    async def join(self, invitation: Invitation, expected: GameTerms | None = None) -> None:
        endpoints = invitation.endpoints
        if entry := SignedGames(self.home).with_secret(invitation.secret):
            if entry.closed:
                raise PawnbridgeError("That invitation is used up: its game is over. Ask for a new one.")
            self._listener.hold(entry.id)
            SignedGames(self.home).relocate(entry.id, endpoints.to_json())
            await self.resume(entry.id)
            return
        self._listener.emit(Presence(False, f"connecting to {endpoints}"))
        connection = self._shake_hands(endpoints, invitation.secret, invitation.host_key, None, expected)
        try:
            await asyncio.wait_for(self._has_begun.wait(), JOIN_WAIT_S)
        except TimeoutError:
            why = "; ".join(troubles(connection)) or f"no host answers it at {endpoints}"
            raise PawnbridgeError(
                f"Could not join ({why}). The invitation may be used or old, or the host out of reach. "
                "Ask for a new one, with a relay if you are on different networks."
            ) from None

    async def join_friend(self, friend: Friend) -> None:
        """Waits for their challenge, and accepts it."""
        challenges = self._listener.transports.get(ChallengeListener)
        with challenges.waiting_for(friend, lambda _: True, self._fail) as taken:
            challenges.require(friend)
            self._listener.emit(Presence(False, f"waiting for a challenge from {friend.name}"))
            await self.join((await taken).invitation, taken.result().terms)

    async def host(self, terms: GameTerms, endpoints: Endpoints | None, friend: Friend | None) -> None:
        """It needs endpoints, or a friend, whose last ones then serve."""
        secret = secrets.token_bytes(SECRET_BYTES)
        self._listener.emit(Presence(False, f"waiting for {friend.name if friend else 'a friend to join'}"))
        usual = Endpoints.from_json(friend.endpoints) if friend else Endpoints()
        connection = self._shake_hands(endpoints or usual, secret, friend.key if friend else None, terms)
        if endpoints:
            await self._check_endpoints(connection)
        if friend:
            moved_to = connection.endpoints.encode() if endpoints else b""
            self._challenge(friend.name, friend.key, secret + terms.encode() + moved_to, usual)
            await self._await_answer(friend, terms, connection)
        else:
            invitation = Invitation(secret, public_key(device_key(self.home)), connection.endpoints)
            self._listener.emit(Invite(str(invitation), _reach(connection.endpoints)))

    async def _check_endpoints(self, connection: PeerConnection) -> None:
        """Invites nobody to endpoints that do not work."""
        require_port(connection)
        if connection.endpoints.relays and not await any_relay_works(connection):
            why = "; ".join(troubles(connection)) or "no answer"
            if not connection.endpoints.address:
                raise PawnbridgeError(f"No relay can be used ({why}). Check its address and login.")
            self._listener.emit(Notice(f"No relay can be used just now ({why})."))
            connection.endpoints = replace(connection.endpoints, relays=())

    async def _await_answer(self, friend: Friend, terms: GameTerms, ours: PeerConnection) -> None:
        """Waits until our challenge is accepted, or the friend makes one that we take instead."""

        def is_better(theirs: FriendChallenge) -> bool:
            if self._game or SignedGames(self.home).with_secret(theirs.invitation.secret):
                return False  # a stored game's challenge is only repeated in case we had lost it
            if theirs.clashes_with(terms):
                self._listener.emit(Notice(_clash(theirs)))
            return theirs.prevails_over(terms, public_key(device_key(self.home)))

        challenges = self._listener.transports.get(ChallengeListener)
        with challenges.waiting_for(friend, is_better, self._fail) as taken:
            await race(self._has_begun.wait(), asyncio.wait([taken]))
            if self._game is None:
                ours.close()
                self._stop_challenging()
                await self.join(taken.result().invitation, taken.result().terms)

    # Connecting

    def _connect(self, connection: PeerConnection, endpoints: Endpoints) -> None:
        """A busy port is tried again and again, unless a player waits on it and there is no other way."""
        self._stack.callback(connection.close)
        self._listener.transports.get(TransportPool).connect(connection, endpoints)
        if self._listener.on_table and not endpoints.relays:
            require_port(connection)

    def _shake_hands(
        self,
        endpoints: Endpoints,
        secret: bytes,
        peer: bytes | None,
        terms: GameTerms | None,
        expected: GameTerms | None = None,
    ) -> PeerConnection:
        """Hosts on these `terms`, or joins without."""

        def agreed(genesis: Genesis) -> None:
            if expected and genesis.terms != expected:
                raise PawnbridgeError("The game's terms are not those of the challenge. Ask for a new one.")
            self._store(genesis, terms is not None, secret, connection.endpoints)
            self._load(genesis.game_id, connection).set_on_table(self._listener.on_table)
            self._under_way().beat()

        key = device_key(self.home)
        handshake = Handshake(key, self.home.player_name, terms, time.time, agreed)
        connection = PeerConnection(secret, terms is not None, key, peer, handshake, self._fail)
        handshake.channel = connection.channel
        self._connect(connection, endpoints)
        return connection

    def _store(self, genesis: Genesis, hosting: bool, secret: bytes, endpoints: Endpoints) -> None:
        if self.home.games.get(genesis.game_id):
            raise PawnbridgeError("That invitation leads to a game that you have already. Ask for a new one.")
        self._listener.hold(genesis.game_id)
        color = genesis.challenger_color if hosting else not genesis.challenger_color
        details = ConnectionDetails(secret, endpoints.to_json(), time.time())
        friends, player = Friends(self.home), genesis.player(not color)
        namesakes = friends.named(player.name)
        if namesakes and all(friend.key != player.device_key for friend in namesakes):
            new = f"This {player.name} has a new key, {fingerprint(player.device_key)}."
            known = f"The one you know has {namesakes[0].fingerprint}."
            self._listener.emit(Notice(f"{new} {known} It is another computer, or another person."))
        with self.home.database.transaction():
            SignedGames(self.home).add(RecordLog(genesis), color, details)
            friends.remember(player.device_key, player.name, details.endpoints)

    def _load(self, game_id: str, connection: PeerConnection | None = None) -> GameHandler:
        self._game = GameHandler(self.home, game_id, self._listener.emit, self._fail, connection)
        self._stack.callback(self._game.stop)
        self._has_begun.set()
        return self._game

    def _challenge(self, name: str, key: bytes, call: bytes, endpoints: Endpoints) -> None:
        """Until the friend is in the game."""
        self._challenging = ChallengeSender(device_key(self.home), name, key, call, self._fail).connection
        self._connect(self._challenging, endpoints)

    def _stop_challenging(self) -> None:
        if self._challenging:
            self._challenging.close()

    def _help_friend_find(self, game: GameHandler) -> None:
        endpoints, secret, friend = game.connection.endpoints, game.details.secret, game.friend
        if game.hosting and not game.sync.log.count(not game.sync.color):
            # The friend may have accepted a challenge, and lost power before storing the game.
            self._challenge(friend.name, friend.device_key, secret + game.genesis.terms.encode(), endpoints)
        if endpoints.address and endpoints.bind and not endpoints.relays:
            # A router may have given this computer another address since the game began.
            now_at = Endpoints.listening(Address(endpoints.bind, endpoints.address.port))
            if now_at != endpoints and now_at.address != Address(LOOPBACK, endpoints.address.port):
                invitation = Invitation(secret, game.genesis.key(game.sync.color), now_at)
                advice = f"{friend.name} can find it with: pawnbridge join {invitation}"
                self._listener.emit(Notice(f"This computer's address has changed. {advice}"))


async def listen(transports: Transports, show: ShowChallenges) -> None:
    """Shows the challenges of known friends, until cancelled."""
    home, listener = transports.home, transports.get(ChallengeListener)

    def accept(challenge: FriendChallenge) -> Opponent:
        listener.answer(challenge, accepted=True)
        return FriendOpponent(home, lambda game: game.join(challenge.invitation, challenge.terms))

    def offer(challenge: FriendChallenge) -> IncomingChallenge:
        return IncomingChallenge(
            derive(challenge.invitation.secret, b"id", challenge.terms.encode())[:8].hex(),
            challenge.friend.name,
            challenge.color,
            challenge.terms.time_control,
            partial(accept, challenge),
            partial(listener.answer, challenge, accepted=False),
        )

    is_stored = SignedGames(home).with_secret
    await listener.run(lambda heard: show([offer(c) for c in heard if not is_stored(c.invitation.secret)]))


def _clash(challenge: FriendChallenge) -> str:
    clock, color = challenge.terms.time_control or "no clock", challenge.color
    side = "colours by lot" if color is None else f"you as {chess.COLOR_NAMES[color].title()}"
    return (
        f"{challenge.friend.name} is challenging you too, on other terms: {clock}, {side}. "
        f"One of you must stop and accept the other's: `pawnbridge join {challenge.friend.fingerprint}`."
    )


def _reach(endpoints: Endpoints) -> str:
    """Says how far an invitation to these endpoints works, unless that is everywhere."""
    if not all(is_loopback(relay.address.host) for relay in endpoints.relays):
        return ""
    if endpoints.address and not is_loopback(endpoints.address.host):
        return "This invitation works on this network or VPN only. A friend elsewhere needs a relay."
    return (
        "This invitation works on this computer only. A friend on this network or VPN needs an address "
        "that they can reach, and one elsewhere needs a relay."
    )
