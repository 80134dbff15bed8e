"""The ways a game with a friend comes about: hosted, joined, answered or resumed."""

import asyncio
import secrets
import time
from dataclasses import replace

import chess

from pawnbridge.errors import PawnbridgeError
from pawnbridge.events import Invite, Notice, Presence
from pawnbridge.opponents.friend.challenges import (
    ChallengeReceiver,
    ChallengeSender,
    FriendChallenge,
    answering_claim,
)
from pawnbridge.opponents.friend.endpoints import Endpoints, is_loopback
from pawnbridge.opponents.friend.game_handler import GameHandler
from pawnbridge.opponents.friend.handshake import Handshake
from pawnbridge.opponents.friend.invitation import SECRET_BYTES, Invitation
from pawnbridge.opponents.friend.opponent import FriendOpponent
from pawnbridge.opponents.friend.transport.peer import PeerConnection
from pawnbridge.opponents.friend.transport.pool import TransportPool
from pawnbridge.pawnshake.genesis import GameTerms, Genesis
from pawnbridge.pawnshake.keys import Certificate, fingerprint, public_key
from pawnbridge.pawnshake.record_log import RecordLog
from pawnbridge.store.friends import Friend, Friends
from pawnbridge.store.home import Home
from pawnbridge.store.identity import device_key
from pawnbridge.store.signed import ConnectionDetails, SignedGames
from pawnbridge.support.addresses import LOOPBACK, Address

JOIN_WAIT_S = 12


class _Beginning(FriendOpponent):
    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._stirred = asyncio.Event()  # a game was agreed, or a friend's challenge came or went

    async def _until_stirred(self) -> None:
        await self._until(self._stirred.wait())
        self._stirred.clear()

    async def _open_usable(self, endpoints: Endpoints) -> TransportPool:
        """With relays, a port that is busy is only tried again and again."""
        venue = await self._open(endpoints)
        if not endpoints.relays:
            await venue.require_port()
        return venue

    async def _resume(self, game_id: str) -> None:
        self._listener.hold(game_id)
        venue = await self._open_usable(
            Endpoints.from_json(SignedGames(self.home).details(game_id).endpoints)
        )
        match = self._play(game_id)
        self._spawn(venue.attend(match.connection))
        self._tell_if_moved(match)
        if match.hosting and not match.sync.log.count(not match.sync.color):
            # The friend may have accepted a challenge, and lost power before storing the game.
            friend, key, terms = match.friend, device_key(self.home), match.genesis.terms
            caller = ChallengeSender(key, friend.name, friend.device_key, match.details.secret, terms, None)
            self._calling = self._spawn(venue.attend(caller.connection))

    def _tell_if_moved(self, match: GameHandler) -> None:
        """A router may have given this computer another address since the game began."""
        endpoints = match.endpoints
        if endpoints.address and endpoints.bind and not endpoints.relays:
            now_at = Endpoints.listening(Address(endpoints.bind, endpoints.address.port))
            if now_at != endpoints and now_at.address != Address(LOOPBACK, endpoints.address.port):
                invitation = Invitation(match.details.secret, public_key(device_key(self.home)), now_at)
                advice = f"{match.friend.name} can find it with: pawnbridge join {invitation}"
                self._listener.emit(Notice(f"This computer's address has changed. {advice}"))

    def _start_agreeing(
        self,
        venue: TransportPool,
        secret: bytes,
        peer: bytes | None,
        terms: GameTerms | None,
        expected: GameTerms | None = None,
    ) -> PeerConnection:
        """Hosts on these `terms`, or joins without."""
        key = device_key(self.home)

        def agreed(genesis: Genesis) -> None:
            if expected and genesis.terms != expected:
                raise PawnbridgeError("The game's terms are not those of the challenge. Ask for a new one.")
            if self.home.games.get(genesis.game_id):
                raise PawnbridgeError(
                    "That invitation leads to a game that you have already. Ask for a new one."
                )
            self._listener.hold(genesis.game_id)
            color = genesis.challenger_color if terms else not genesis.challenger_color
            self._store(genesis, color, ConnectionDetails(secret, venue.endpoints.to_json(), time.time()))
            self._play(genesis.game_id, connection).beat()
            self._stirred.set()

        opening = Handshake(key, self.home.player_name, terms, time.time, agreed)
        connection = PeerConnection(secret, terms is not None, key, peer, opening)
        opening.channel = connection.channel
        self._spawn(venue.attend(connection))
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
        if entry := SignedGames(self.home).with_secret(invitation.secret):
            if entry.closed:
                raise PawnbridgeError("That invitation is used up: its game is over. Ask for a new one.")
            SignedGames(self.home).relocate(entry.id, invitation.endpoints.to_json())
            await self._resume(entry.id)
            return
        self._listener.emit(Presence(False, f"connecting to {invitation.endpoints}"))
        venue = await self._open_usable(invitation.endpoints)
        self._start_agreeing(venue, invitation.secret, invitation.host_key, None, expected)
        try:
            async with asyncio.timeout(JOIN_WAIT_S):
                while not self._game:
                    await self._until_stirred()
        except TimeoutError:
            why = "; ".join(venue.troubles()) or f"no host answers it at {invitation.endpoints}"
            raise PawnbridgeError(
                f"Could not join ({why}). The invitation may be used or old, or the host out of reach. "
                "Ask for a new one, with a relay if you are on different networks."
            ) from None


class ResumedGame(_Beginning):
    def __init__(self, home: Home, game_id: str) -> None:
        super().__init__(home)
        self.game_id = self._game_id = game_id

    async def _begin(self) -> None:
        await self._resume(self._game_id)


class JoinedGame(_Beginning):
    def __init__(self, home: Home, invitation: Invitation, expected: GameTerms | None = None) -> None:
        super().__init__(home)
        self._invitation, self._expected = invitation, expected
        entry = SignedGames(home).with_secret(invitation.secret)
        self.game_id = entry.id if entry and not entry.closed else None

    async def _begin(self) -> None:
        await self._join(self._invitation, self._expected)


class AwaitedGame(_Beginning):
    """Waits for a friend's challenge, and accepts it."""

    def __init__(self, home: Home, friend: Friend) -> None:
        super().__init__(home)
        self._friend = friend

    async def _begin(self) -> None:
        friend = self._friend
        await self._claim(
            answering_claim(self.home, friend), f"Another pawnbridge is already waiting for {friend.name}."
        )
        self._listener.emit(Presence(False, f"waiting for a challenge from {friend.name}"))
        venue = await self._open_usable(Endpoints.from_json(friend.endpoints))
        callee = ChallengeReceiver(device_key(self.home), friend, self._stirred.set)
        listening = self._spawn(venue.attend(callee.connection))
        while (call := callee.call) is None:
            await self._until_stirred()
        listening.cancel()
        await self._join(call.invitation, call.terms)


class HostedGame(_Beginning):
    def __init__(
        self, home: Home, terms: GameTerms, endpoints: Endpoints | None, friend: Friend | None
    ) -> None:
        """It needs a place, or a friend, whose last place then serves."""
        super().__init__(home)
        self._terms, self._endpoints, self._friend = terms, endpoints, friend

    async def _begin(self) -> None:
        key, secret, friend = device_key(self.home), secrets.token_bytes(SECRET_BYTES), self._friend
        self._listener.emit(Presence(False, f"waiting for {friend.name if friend else 'a friend to join'}"))
        usual = await self._open_usable(Endpoints.from_json(friend.endpoints)) if friend else None
        venue = await self._open_new(self._endpoints) if self._endpoints else usual
        assert venue
        connection = self._start_agreeing(venue, secret, friend.key if friend else None, self._terms)
        if friend and usual:
            moved_to = None if venue is usual else venue.endpoints
            caller = ChallengeSender(key, friend.name, friend.key, secret, self._terms, moved_to)
            self._calling = self._spawn(usual.attend(caller.connection))
            if call := await self._crossing_call(friend, usual):
                connection.close()
                for task in self._tasks:
                    task.cancel()
                await self._join(call.invitation, call.terms)
        else:
            invitation = Invitation(secret, public_key(key), venue.endpoints)
            self._listener.emit(Invite(str(invitation), _reach(venue.endpoints)))
            await self._until_stirred()

    async def _crossing_call(self, friend: Friend, venue: TransportPool) -> FriendChallenge | None:
        """Waits until our challenge is accepted, or the friend makes one that we should take instead."""
        key, claim = device_key(self.home), answering_claim(self.home, friend)
        callee = ChallengeReceiver(key, friend, self._stirred.set)
        claim.take()
        listening = self._spawn(venue.attend(callee.connection))
        try:
            while not self._game:
                if callee.call and callee.call.prevails_over(self._terms, public_key(key)):
                    return callee.call
                if callee.call and callee.call.clashes_with(self._terms):
                    self._listener.emit(Notice(_clash(callee.call)))
                await self._until_stirred()
            return None
        finally:
            listening.cancel()
            claim.release()

    async def _open_new(self, endpoints: Endpoints) -> TransportPool:
        """Invites nobody to a place that does not work."""
        venue = await self._open(endpoints)
        await venue.require_port()
        if endpoints.relays and not await venue.working_relays():
            why = "; ".join(venue.troubles()) or "no answer"
            if not endpoints.address:
                raise PawnbridgeError(f"No relay can be used ({why}). Check its address and login.")
            self._listener.emit(Notice(f"No relay can be used just now ({why})."))
            venue.endpoints = replace(venue.endpoints, relays=())
        return venue


def _clash(call: FriendChallenge) -> str:
    clock = call.time_control or "no clock"
    side = "colours by lot" if call.color is None else f"you as {chess.COLOR_NAMES[call.color].title()}"
    return (
        f"{call.friend.name} is challenging you too, on other terms: {clock}, {side}. "
        f"One of you must stop and accept the other's: `pawnbridge join {call.friend.fingerprint}`."
    )


def _reach(endpoints: Endpoints) -> str:
    """Says how far an invitation to this place works, unless that is everywhere."""
    if not all(is_loopback(relay.address.host) for relay in endpoints.relays):
        return ""
    if endpoints.address and not is_loopback(endpoints.address.host):
        return "This invitation works on this network or VPN only. A friend elsewhere needs a relay."
    return (
        "This invitation works on this computer only. A friend on this network or VPN needs an address "
        "that they can reach, and one elsewhere needs a relay."
    )
