"""A signed game as the table would give it to a board, and a board that runs while a test watches."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace

import chess
from nacl.signing import SigningKey

from pawnbridge.boards.base import MoveRejected, MovesChecked
from pawnbridge.game import Game, Proof, Signing
from pawnbridge.lights import move_picture
from pawnbridge.pawnshake.encoding import digest
from pawnbridge.pawnshake.movecode import make_ply
from pawnbridge.pawnshake.records import Head, Record
from pawnbridge.sensing.reading import Reading
from tests.rig.micropython import PATIENCE_S

KEY = SigningKey(bytes(range(32)))
SIGNING = Signing(digest(b"genesis"), bytes(KEY.verify_key))


def new_game(color=chess.BLACK, signed=True, fen=chess.STARTING_FEN):
    return Game("game", color, "White", "Black", start_fen=fen, signing=SIGNING if signed else None)


def extended(game, *moves, seq=None, key=KEY):
    """The game after these moves. The opponent's are signed by the host's own code for records."""
    for move in moves:
        number, before = len(game.plies) + 1, game.position()
        ply = make_ply(before, move)
        if game.signing and not game.is_local(number):
            record = Record(seq or 2 * number, number, 0xFFFF_0000 + number, ply.code)
            prev, seen_hash = digest(b"prev"), digest(b"seen")
            head = Head(before.turn, record.seq, digest(record.body(prev, seen_hash, number, ply.legal)), b"")
            signature = key.sign(head.header(game.signing.genesis_hash)).signature
            ply = replace(ply, proof=Proof(record.seq, record.seen, record.at, prev, seen_hash, signature))
        game = replace(game, plies=(*game.plies, ply))
    return game


def last_picture(game):
    count = len(game.plies)
    return (
        {}
        if not count or game.is_local(count)
        else move_picture(game.position(count - 1), game.plies[-1].move)
    )


class Watch:
    def __init__(self, board):
        self.board = board
        self.events = []
        self._unread = asyncio.Queue()

    def emit(self, event):
        self.events.append(event)
        self._unread.put_nowait(event)

    def of_kind(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    async def next(self, kind, where=lambda _: True):
        async with asyncio.timeout(PATIENCE_S):
            while not (isinstance(event := await self._unread.get(), kind) and where(event)):
                if isinstance(event, BaseException):
                    raise event
        return event

    async def verdict(self, game, turned=False):
        """Follows the game. Returns None if the board agrees, or else why not."""
        self.board.follow(game, turned)
        event = await self.next(
            MovesChecked | MoveRejected, lambda event: getattr(event, "plies", game.plies) == game.plies
        )
        return getattr(event, "why", None)


@asynccontextmanager
async def running(board, wait=True):
    watch = Watch(board)
    task = asyncio.create_task(board.run(watch.emit))
    task.add_done_callback(lambda _: task.cancelled() or watch.emit(task.exception()))
    try:
        if wait:
            await watch.next(Reading)
        yield watch
    finally:
        task.cancel()
        await asyncio.wait([task])
