"""Two friends, either as bare logs or as opponents over real sockets."""

import hashlib
from contextlib import asynccontextmanager

import chess
from nacl.signing import SigningKey

from pawnbridge.events import Invite, Presence
from pawnbridge.opponents import friend
from pawnbridge.pawnshake.genesis import Challenge, GameTerms
from pawnbridge.pawnshake.keys import Certificate
from pawnbridge.store.home import Home
from tests.rig.seat import seated

NOW = 1_800_000_000
LOOPBACK = "127.0.0.1:0"


def key_of(name):
    return SigningKey(hashlib.sha256(name.encode()).digest())


KEYS = {chess.WHITE: key_of("Ann"), chess.BLACK: key_of("Ben")}


def genesis_of(time_control=None, keys=KEYS, **terms):
    """Ann challenges Ben, and has White."""
    ann, ben = keys[chess.WHITE], keys[chess.BLACK]
    terms = GameTerms(time_control, chess.WHITE, **terms)
    challenge = Challenge.make(ann, Certificate.own(ann, "Ann", NOW), terms, b"a" * 16)
    accept = challenge.accept(ben, Certificate.own(ben, "Ben", NOW), b"b" * 16)
    return challenge.start(ann, accept, b"a" * 16)


def home_of(folder, name):
    home = Home(folder)
    home.change_settings(name=name)
    return home


def is_here(seat):
    presences = seat.all(Presence)
    return bool(seat.game and presences and presences[-1].here)


async def invitation_of(seat):
    return (await seat.until(lambda: seat.all(Invite)))[0].invite


async def met(*seats):
    for seat in seats:
        await seat.until(lambda seat=seat: is_here(seat))


@asynccontextmanager
async def playing(white_home, black_home, **hosting):
    """A new game that White hosts, on loopback unless told otherwise."""
    hosting.setdefault("listen", None if "relays" in hosting else LOOPBACK)
    async with (
        seated(friend.host(white_home, chess.WHITE, **hosting)) as white,
        seated(friend.join(black_home, await invitation_of(white))) as black,
    ):
        await met(white, black)
        yield white, black


def resumed(home, on_table=True):
    return seated(friend.resume(home, home.games.find(None)), on_table=on_table)


async def play_moves(white, black, moves):
    for move in moves:
        count = len(white.game.plies)
        (black if count % 2 else white).move(move)
        await white.plies(count + 1)
        await black.plies(count + 1)
