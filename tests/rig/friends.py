"""Two friends, either as bare logs or as opponents over real sockets."""

import hashlib
import secrets
import time
from contextlib import asynccontextmanager

import chess
from nacl.signing import SigningKey

from pawnbridge.events import Delivered, Invite, Presence
from pawnbridge.opponents import friend
from pawnbridge.opponents.friend.game_handler import SnapshotBuilder
from pawnbridge.opponents.kinds import resumable_id
from pawnbridge.pawnshake.genesis import Challenge, GameTerms
from pawnbridge.pawnshake.keys import Certificate
from pawnbridge.pawnshake.record_log import RecordLog
from pawnbridge.pawnshake.records import Op
from pawnbridge.store.friends import Friends
from pawnbridge.store.home import Home
from pawnbridge.store.identity import device_key
from pawnbridge.store.signed import ConnectionDetails, SignedGames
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


def store_game(homes, endpoints, moves):
    """An unfinished game with no clock, as both players would have stored it. Each argument is by colour."""
    keys = {color: device_key(home) for color, home in homes.items()}
    log, secret = RecordLog(genesis_of(keys=keys)), secrets.token_bytes(16)
    for move in moves:
        position = log.state.position
        mover = position.board.turn
        log.sign(mover, keys[mover], 0, position.moves.index(move))
        log.sign(not mover, keys[not mover], 0, Op.ACK)
    records = [*log.chains[chess.WHITE], *log.chains[chess.BLACK]]
    for color, home in homes.items():
        store, stored = SignedGames(home), endpoints[color].to_json()
        with home.database.transaction():
            store.add(log, color, ConnectionDetails(secret, stored, time.time()))
            store.save(SnapshotBuilder(log, color).game, 0, records, (), closed=False, delivered=False)
            Friends(home).remember(log.genesis.key(not color), homes[not color].player_name, stored)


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


def has_delivery(seat, ply, *states):
    told = (event.delivery for event in seat.told if isinstance(event, Delivered))
    return any(sent.ply == ply and sent.state in states for sent in told)


async def left_at_relay(seat, ply):
    await seat.until(lambda: has_delivery(seat, ply, "relayed", "received"))


async def mailbox_written(seat):
    """Waits until a relay holds all that this side has to say."""

    def is_written():
        game = seat.opponent._game
        topics = game and game.mail._topics
        if seat.task.done() or not (topics and topics.was_read):
            return seat.task.done()
        game.mail._write()
        return topics.is_written

    await seat.until(is_written)


@asynccontextmanager
async def visit(home, on_table=True):
    """Takes up the latest game or invitation, as `resume` does, until a relay has all there is to say."""
    key = resumable_id(home, None)
    invitation = home.invitations.get(key)
    opponent = (
        friend.resume_invitation(home, invitation) if invitation else friend.resume(home, home.games.get(key))
    )
    async with seated(opponent, on_table=on_table) as seat:
        await mailbox_written(seat)
        yield seat
        await mailbox_written(seat)


async def begin_by_turns(white_home, black_home, *urls, **hosting):
    """White invites, Black joins, and both have the game, with never two of them running."""
    hosted = friend.host(white_home, chess.WHITE, relays=urls, share_password=True, **hosting)
    async with seated(hosted) as white:
        invite = await invitation_of(white)
    async with seated(friend.join(black_home, invite)) as black:
        await left_at_relay(black, 0)
    for home in (white_home, black_home):
        async with visit(home):
            pass
    return invite


async def play_by_turns(white_home, black_home, moves):
    for move in moves:
        count = max(home.games.find(None).ply_count for home in (white_home, black_home))
        async with visit(black_home if count % 2 else white_home) as seat:
            await seat.plies(count)
            seat.move(move)
            await left_at_relay(seat, count + 1)
