"""The ways a game with a friend comes about: hosted, joined, answered or resumed."""

import asyncio
import secrets
import time
from dataclasses import replace

import chess

from pawnbridge.errors import PawnbridgeError
from pawnbridge.events import Invite, Notice, Presence
from pawnbridge.opponents.friend.calls import Call, Callee, Caller, answering_claim
from pawnbridge.opponents.friend.invitation import SECRET_BYTES, Invitation
from pawnbridge.opponents.friend.match import Match
from pawnbridge.opponents.friend.opening import Opening
from pawnbridge.opponents.friend.opponent import FriendGame
from pawnbridge.opponents.friend.place import Place, is_loopback
from pawnbridge.opponents.friend.room import Room
from pawnbridge.opponents.friend.venue import Venue
from pawnbridge.pawnshake.genesis import GameTerms, Genesis
from pawnbridge.pawnshake.keys import Certificate, fingerprint, public_key
from pawnbridge.pawnshake.record_log import RecordLog
from pawnbridge.store.friends import Friend, Friends
from pawnbridge.store.home import Home
from pawnbridge.store.identity import device_key
from pawnbridge.store.signed import Meeting, SignedGames
from pawnbridge.support.addresses import LOOPBACK, Address

JOIN_WAIT_S = 12


class _Beginning(FriendGame):
    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._stirred = asyncio.Event()  # a game was agreed, or a friend's challenge came or went

    async def _until_stirred(self) -> None:
        await self._until(self._stirred.wait())
        self._stirred.clear()

    async def _open_usable(self, place: Place) -> Venue:
        """With relays, a port that is busy is only tried again and again."""
        venue = await self._open(place)
        if not place.relays:
            await venue.require_port()
        return venue

    async def _resume(self, game_id: str) -> None:
        self._listener.hold(game_id)
        venue = await self._open_usable(Place.from_json(SignedGames(self.home).meeting(game_id).place))
        match = self._play(game_id)
        self._spawn(venue.attend(match.room))
        self._tell_if_moved(match)
        if match.hosting and not match.session.log.count(not match.session.color):
            # The friend may have accepted a challenge, and lost power before storing the game.
            friend, key, terms = match.friend, device_key(self.home), match.genesis.terms
            caller = Caller(key, friend.name, friend.device_key, match.meeting.secret, terms, None)
            self._calling = self._spawn(venue.attend(caller.room))

    def _tell_if_moved(self, match: Match) -> None:
        """A router may have given this computer another address since the game began."""
        place = match.place
        if place.address and place.bind and not place.relays:
            now_at = Place.listening(Address(place.bind, place.address.port))
            if now_at != place and now_at.address != Address(LOOPBACK, place.address.port):
                invitation = Invitation(match.meeting.secret, public_key(device_key(self.home)), now_at)
                advice = f"{match.friend.name} can find it with: pawnbridge join {invitation}"
                self._listener.emit(Notice(f"This computer's address has changed. {advice}"))

    def _start_agreeing(
        self,
        venue: Venue,
        secret: bytes,
        peer: bytes | None,
        terms: GameTerms | None,
        expected: GameTerms | None = None,
    ) -> Room:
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
            self._store(genesis, color, Meeting(secret, venue.place.to_json(), time.time()))
            self._play(genesis.game_id, room).beat()
            self._stirred.set()

        opening = Opening(key, self.home.player_name, terms, time.time, agreed)
        room = Room(secret, terms is not None, key, peer, opening)
        opening.link = room.link
        self._spawn(venue.attend(room))
        return room

    def _store(self, genesis: Genesis, color: chess.Color, meeting: Meeting) -> None:
        friend = genesis.player(not color)
        self._point_out_strangers(friend)
        with self.home.database.transaction():
            SignedGames(self.home).add(RecordLog(genesis), color, meeting)
            Friends(self.home).remember(friend.device_key, friend.name, meeting.place)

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
            SignedGames(self.home).relocate(entry.id, invitation.place.to_json())
            await self._resume(entry.id)
            return
        self._listener.emit(Presence(False, f"connecting to {invitation.place}"))
        venue = await self._open_usable(invitation.place)
        self._start_agreeing(venue, invitation.secret, invitation.host_key, None, expected)
        try:
            async with asyncio.timeout(JOIN_WAIT_S):
                while not self._match:
                    await self._until_stirred()
        except TimeoutError:
            why = "; ".join(venue.troubles()) or f"no host answers it at {invitation.place}"
            raise PawnbridgeError(
                f"Could not join ({why}). The invitation may be used or old, or the host out of reach. "
                "Ask for a new one, with a relay if you are on different networks."
            ) from None


class Resumed(_Beginning):
    def __init__(self, home: Home, game_id: str) -> None:
        super().__init__(home)
        self.game_id = self._game_id = game_id

    async def _begin(self) -> None:
        await self._resume(self._game_id)


class Joined(_Beginning):
    def __init__(self, home: Home, invitation: Invitation, expected: GameTerms | None = None) -> None:
        super().__init__(home)
        self._invitation, self._expected = invitation, expected
        entry = SignedGames(home).with_secret(invitation.secret)
        self.game_id = entry.id if entry and not entry.closed else None

    async def _begin(self) -> None:
        await self._join(self._invitation, self._expected)


class Answered(_Beginning):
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
        venue = await self._open_usable(Place.from_json(friend.place))
        callee = Callee(device_key(self.home), friend, self._stirred.set)
        listening = self._spawn(venue.attend(callee.room))
        while (call := callee.call) is None:
            await self._until_stirred()
        listening.cancel()
        await self._join(call.invitation, call.terms)


class Hosted(_Beginning):
    def __init__(self, home: Home, terms: GameTerms, place: Place | None, friend: Friend | None) -> None:
        """It needs a place, or a friend, whose last place then serves."""
        super().__init__(home)
        self._terms, self._place, self._friend = terms, place, friend

    async def _begin(self) -> None:
        key, secret, friend = device_key(self.home), secrets.token_bytes(SECRET_BYTES), self._friend
        self._listener.emit(Presence(False, f"waiting for {friend.name if friend else 'a friend to join'}"))
        usual = await self._open_usable(Place.from_json(friend.place)) if friend else None
        venue = await self._open_new(self._place) if self._place else usual
        assert venue
        room = self._start_agreeing(venue, secret, friend.key if friend else None, self._terms)
        if friend and usual:
            moved_to = None if venue is usual else venue.place
            caller = Caller(key, friend.name, friend.key, secret, self._terms, moved_to)
            self._calling = self._spawn(usual.attend(caller.room))
            if call := await self._crossing_call(friend, usual):
                room.close()
                for task in self._tasks:
                    task.cancel()
                await self._join(call.invitation, call.terms)
        else:
            invitation = Invitation(secret, public_key(key), venue.place)
            self._listener.emit(Invite(str(invitation), _reach(venue.place)))
            await self._until_stirred()

    async def _crossing_call(self, friend: Friend, venue: Venue) -> Call | None:
        """Waits until our challenge is accepted, or the friend makes one that we should take instead."""
        key, claim = device_key(self.home), answering_claim(self.home, friend)
        callee = Callee(key, friend, self._stirred.set)
        claim.take()
        listening = self._spawn(venue.attend(callee.room))
        try:
            while not self._match:
                if callee.call and callee.call.prevails_over(self._terms, public_key(key)):
                    return callee.call
                if callee.call and callee.call.clashes_with(self._terms):
                    self._listener.emit(Notice(_clash(callee.call)))
                await self._until_stirred()
            return None
        finally:
            listening.cancel()
            claim.release()

    async def _open_new(self, place: Place) -> Venue:
        """Invites nobody to a place that does not work."""
        venue = await self._open(place)
        await venue.require_port()
        if place.relays and not await venue.working_relays():
            why = "; ".join(venue.troubles()) or "no answer"
            if not place.address:
                raise PawnbridgeError(f"No relay can be used ({why}). Check its address and login.")
            self._listener.emit(Notice(f"No relay can be used just now ({why})."))
            venue.place = replace(venue.place, relays=())
        return venue


def _clash(call: Call) -> str:
    clock = call.time_control or "no clock"
    side = "colours by lot" if call.color is None else f"you as {chess.COLOR_NAMES[call.color].title()}"
    return (
        f"{call.friend.name} is challenging you too, on other terms: {clock}, {side}. "
        f"One of you must stop and accept the other's: `pawnbridge join {call.friend.fingerprint}`."
    )


def _reach(place: Place) -> str:
    """Says how far an invitation to this place works, unless that is everywhere."""
    if not all(is_loopback(relay.address.host) for relay in place.relays):
        return ""
    if place.address and not is_loopback(place.address.host):
        return "This invitation works on this network or VPN only. A friend elsewhere needs a relay."
    return (
        "This invitation works on this computer only. A friend on this network or VPN needs an address "
        "that they can reach, and one elsewhere needs a relay."
    )
