"""Signed games with a friend, directly or through a relay."""

from collections.abc import Sequence

import chess

from pawnbridge.errors import PawnbridgeError
from pawnbridge.game import TimeControl
from pawnbridge.opponents.base import Opponent
from pawnbridge.opponents.friend.beginnings import Answered, Hosted, Joined, Resumed
from pawnbridge.opponents.friend.invitation import Invitation, looks_like_invitation
from pawnbridge.opponents.friend.place import MAX_RELAYS, PUBLIC_RELAYS, Place, Relay
from pawnbridge.pawnshake.genesis import GameTerms
from pawnbridge.pawnshake.keys import public_key
from pawnbridge.store.friends import Friends
from pawnbridge.store.games import StoredGame
from pawnbridge.store.home import Home
from pawnbridge.store.identity import device_key
from pawnbridge.support.addresses import Address
from pawnbridge.support.text import MAX_NAME_CHARS

ANY_PORT = "0.0.0.0:0"
PUBLIC_RELAY_OFFER = (
    "To reach a friend outside your network, pawnbridge can use free public MQTT brokers: "
    f"{' and '.join(dict.fromkeys(Relay.parse(url).address.host for url in PUBLIC_RELAYS))}. "
    "A broker sees both players' internet addresses, and when and how much you send. Its other users can see "
    "the encrypted messages pass. Nobody there can read or change moves, names or keys."
)


class LoginNotShared(PawnbridgeError):
    """The friend could use a relay only with its login, and the host has not agreed to pass that on."""


def host(
    home: Home,
    color: chess.Color | None = None,
    time_control: TimeControl | None = None,
    listen: str | None = None,
    relays: Sequence[str] = (),
    friend: str | None = None,
    share_password: bool = False,
) -> Opponent:
    """Invites anybody, or challenges the `friend` of that name or fingerprint where they last met."""
    known = Friends(home).find(friend) if friend is not None else None
    place = None if known and not (listen or relays) else _new_place(home, listen, relays)
    if place and not share_password and (locked := [relay for relay in place.relays if relay.has_login]):
        raise LoginNotShared(
            f"Your friend can use {locked[0]} only if the invitation carries its password. "
            "Allow that with --share-password, or choose another relay."
        )
    # In signed terms, an initial time of 0 means no clock.
    clock = time_control and TimeControl(time_control.starting_ms, time_control.increment_ms)
    return Hosted(home, GameTerms(clock, color), place, known)


def join(home: Home, invite: str) -> Opponent:
    """Takes an invitation, or the name or fingerprint of a friend whose challenge to wait for."""
    if not looks_like_invitation(invite) and len(invite) <= MAX_NAME_CHARS:
        try:
            return Answered(home, Friends(home).find(invite))
        except PawnbridgeError as error:
            raise PawnbridgeError(f"That is not an invitation. {error}") from error
    invitation = Invitation.parse(invite)
    if invitation.host_key == public_key(device_key(home)):
        raise PawnbridgeError(
            "That invitation is your own. To try both sides on one computer, set PAWNBRIDGE_HOME for one."
        )
    return Joined(home, invitation)


def resume(home: Home, entry: StoredGame) -> Opponent:
    return Resumed(home, entry.id)


def should_offer_public_relays(home: Home) -> bool:
    """Whether a plain `host` would use them, if only the player had been asked."""
    return home.settings.public_relays is None and not home.settings.relays


def _new_place(home: Home, listen: str | None, urls: Sequence[str]) -> Place:
    if not urls:
        urls = home.settings.relays or (PUBLIC_RELAYS if home.settings.public_relays and not listen else ())
        listen = listen or home.settings.listen or ANY_PORT
    relays = tuple(dict.fromkeys(map(Relay.parse, urls)))
    if len(relays) > MAX_RELAYS:
        raise PawnbridgeError(f"A game can have at most {MAX_RELAYS} relays.")
    return Place.listening(Address.parse(listen), relays) if listen else Place(relays=relays)
