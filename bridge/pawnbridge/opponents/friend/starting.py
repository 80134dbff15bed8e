"""The ways a game with a friend comes about: hosted, joined, awaited or resumed."""

import asyncio
import secrets
import time
from dataclasses import replace
from functools import cached_property, partial

import chess

from pawnbridge.errors import PawnbridgeError
from pawnbridge.events import Invite, Notice, Presence
from pawnbridge.opponents.base import IncomingChallenge, Opponent, Transports
from pawnbridge.opponents.friend.challenges import ChallengeListener, FriendChallenge, challenge_message
from pawnbridge.opponents.friend.channel import derive
from pawnbridge.opponents.friend.endpoints import Endpoints
from pawnbridge.opponents.friend.handshake import Handshake
from pawnbridge.opponents.friend.invitation import SECRET_BYTES, Invitation
from pawnbridge.opponents.friend.opponent import FriendOpponent
from pawnbridge.opponents.friend.transport.peer import PeerConnection
from pawnbridge.opponents.friend.transport.pool import any_relay_works, require_port, troubles
from pawnbridge.opponents.kinds import ShowChallenges
from pawnbridge.pawnshake.genesis import GameTerms, Genesis
from pawnbridge.pawnshake.keys import Certificate, fingerprint, public_key
from pawnbridge.pawnshake.record_log import RecordLog
from pawnbridge.store.friends import Friend, Friends
from pawnbridge.store.home import Home
from pawnbridge.store.identity import device_key
from pawnbridge.store.signed import ConnectionDetails, SignedGames
from pawnbridge.support.addresses import is_loopback
from pawnbridge.support.tasks import race

JOIN_WAIT_S = 12


class ResumedGame(FriendOpponent):
    def __init__(self, home: Home, game_id: str) -> None:
        super().__init__(home)
        self.game_id = self._id = game_id

    async def _begin(self) -> None:
        self._play(self._id)


class _NewGame(FriendOpponent):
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
            if self.home.games.get(genesis.game_id):
                raise PawnbridgeError(
                    "That invitation leads to a game that you have already. Ask for a new one."
                )
            self._listener.hold(genesis.game_id)
            color = genesis.challenger_color if terms else not genesis.challenger_color
            self._store(
                genesis, color, ConnectionDetails(secret, connection.endpoints.to_json(), time.time())
            )
            self._play(genesis.game_id, connection)

        key = device_key(self.home)
        handshake = Handshake(key, self.home.player_name, terms, time.time, agreed)
        connection = PeerConnection(secret, terms is not None, key, peer, handshake, self._fail)
        handshake.channel = connection.channel
        self._connect(connection, endpoints)
        return connection

    def _store(self, genesis: Genesis, color: chess.Color, details: ConnectionDetails) -> None:
        friend = genesis.player(not color)
        self._point_out_strangers(friend)
        with self.home.database.transaction():
            SignedGames(self.home).add(RecordLog(genesis), color, details)
            Friends(self.home).remember(friend.device_key, friend.name, details.endpoints)

    def _point_out_strangers(self, player: Certificate) -> None:
        namesakes = Friends(self.home).named(player.name)
        if namesakes and all(friend.key != player.device_key for friend in namesakes):
            self._listener.emit(
                Notice(
                    f"This {player.name} has a new key, {fingerprint(player.device_key)}. The one you know "
                    f"has {namesakes[0].fingerprint}. It is another computer, or another person."
                )
            )

    async def _join(self, invitation: Invitation, expected: GameTerms | None = None) -> None:
        endpoints = invitation.endpoints
        if entry := SignedGames(self.home).with_secret(invitation.secret):
            if entry.closed:
                raise PawnbridgeError("That invitation is used up: its game is over. Ask for a new one.")
            self._listener.hold(entry.id)
            SignedGames(self.home).relocate(entry.id, endpoints.to_json())
            self._play(entry.id)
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


class JoinedGame(_NewGame):
    def __init__(self, home: Home, invitation: Invitation, expected: GameTerms | None = None) -> None:
        super().__init__(home)
        self._invitation, self._expected = invitation, expected

    @cached_property
    def game_id(self) -> str | None:  # type: ignore[override]
        entry = SignedGames(self.home).with_secret(self._invitation.secret)
        return entry.id if entry and not entry.closed else None

    async def _begin(self) -> None:
        await self._join(self._invitation, self._expected)


class AwaitedGame(_NewGame):
    """Waits for a friend's challenge, and accepts it."""

    def __init__(self, home: Home, friend: Friend) -> None:
        super().__init__(home)
        self._friend = friend

    async def _begin(self) -> None:
        challenges = self._listener.transports.get(ChallengeListener)
        with challenges.waiting_for(self._friend, lambda _: True, self._fail) as taken:
            challenges.require(self._friend)
            self._listener.emit(Presence(False, f"waiting for a challenge from {self._friend.name}"))
            challenge = await taken
            await self._join(challenge.invitation, challenge.terms)


class HostedGame(_NewGame):
    def __init__(
        self, home: Home, terms: GameTerms, endpoints: Endpoints | None, friend: Friend | None
    ) -> None:
        """It needs endpoints, or a friend, whose last ones then serve."""
        super().__init__(home)
        self._terms, self._endpoints, self._friend = terms, endpoints, friend

    async def _begin(self) -> None:
        secret, friend = secrets.token_bytes(SECRET_BYTES), self._friend
        self._listener.emit(Presence(False, f"waiting for {friend.name if friend else 'a friend to join'}"))
        usual = Endpoints.from_json(friend.endpoints) if friend else Endpoints()
        connection = self._shake_hands(
            self._endpoints or usual, secret, friend.key if friend else None, self._terms
        )
        if self._endpoints:
            await self._check_endpoints(connection)
        if friend:
            message = challenge_message(secret, self._terms, self._endpoints and connection.endpoints)
            self._challenge(friend.name, friend.key, message, usual)
            await self._yield_to_crossing_challenge(friend, connection)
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

    async def _yield_to_crossing_challenge(self, friend: Friend, ours: PeerConnection) -> None:
        """Waits until our challenge is accepted, or the friend makes one that we take instead."""

        def is_better(theirs: FriendChallenge) -> bool:
            if self._game is None and theirs.clashes_with(self._terms):
                self._listener.emit(Notice(_clash(theirs)))
            return self._game is None and theirs.prevails_over(self._terms, public_key(device_key(self.home)))

        with self._listener.transports.get(ChallengeListener).waiting_for(
            friend, is_better, self._fail
        ) as taken:
            await race(self._has_begun.wait(), asyncio.wait([taken]))
            if self._game is None:
                ours.close()
                self._stop_challenging()
                await self._join(taken.result().invitation, taken.result().terms)


async def listen(transports: Transports, show: ShowChallenges) -> None:
    """Shows the challenges of known friends, until cancelled."""
    home, listener = transports.home, transports.get(ChallengeListener)

    def accept(challenge: FriendChallenge) -> Opponent:
        listener.answer(challenge, accepted=True)
        return JoinedGame(home, challenge.invitation, challenge.terms)

    def offer(challenge: FriendChallenge) -> IncomingChallenge:
        return IncomingChallenge(
            derive(challenge.invitation.secret, b"id", challenge.terms.encode())[:8].hex(),
            challenge.friend.name,
            challenge.color,
            challenge.terms.time_control,
            partial(accept, challenge),
            partial(listener.answer, challenge, accepted=False),
        )

    def show_new(challenges: list[FriendChallenge]) -> None:
        show(
            [offer(each) for each in challenges if not SignedGames(home).with_secret(each.invitation.secret)]
        )

    await listener.run(show_new)


def _clash(challenge: FriendChallenge) -> str:
    clock = challenge.terms.time_control or "no clock"
    side = (
        "colours by lot"
        if challenge.color is None
        else f"you as {chess.COLOR_NAMES[challenge.color].title()}"
    )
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
