"""A table with a virtual board, and an opponent whose every step the test takes."""

import asyncio
from contextlib import asynccontextmanager, nullcontext

import chess

from pawnbridge.bridge import Bridge
from pawnbridge.events import Changed
from pawnbridge.game import Action, Outcome
from pawnbridge.opponents.base import Opponent
from pawnbridge.opponents.scoresheet import Scoresheet
from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.simulation.hands import carry_out
from pawnbridge.support.tasks import race
from pawnbridge.table.states import TableState
from tests.rig.friends import LOOPBACK
from tests.rig.games import game_of, moves_of
from tests.rig.seat import PATIENCE_S, until


class Puppet(Opponent):
    def __init__(self, home, moves=(), color=chess.WHITE, **fields):
        self.sheet = Scoresheet(home, game_of(moves, color, **fields), "engine", actions=self._actions)
        self.game_id = self.sheet.game.id
        self.acted = []
        self.asked = []
        self.plays_at_once = True

    @staticmethod
    def _actions(game):
        offered = game.draw_offer == (not game.color)
        return [Action.RESIGN, Action.ACCEPT_DRAW if offered else Action.OFFER_DRAW]

    async def run(self, seat):
        self.seat = seat
        self.sheet.open(seat.emit)
        await self.sheet.over.wait()

    def move(self, move):
        self.asked.append(move)
        if self.plays_at_once:
            self.sheet.push(move)

    def act(self, action):
        self.acted.append(action)
        if action is Action.RESIGN:
            self.sheet.finish(Outcome.win(not self.sheet.game.color, "resignation"))


class Seated:
    def __init__(self, board):
        self.board = board
        self.events = []

    def take(self, event):
        if not isinstance(event, Changed):
            self.events.append(event)

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def start(self, opponent, **options):
        return self.bridge.start(self.table, opponent, **options)

    @property
    def plies(self):
        """Of the game under way."""
        game = self.table.game
        return [ply.move.uci() for ply in game.plies] if game and not game.outcome else None

    async def until(self, condition):
        """Lets the board's time pass until the condition holds."""
        async with asyncio.timeout(PATIENCE_S):
            while not condition():
                if self.playing and self.playing.done():
                    self.playing.result()
                await self.board.wait(50)
                await asyncio.sleep(0.001)

    async def move(self, uci, rest_ms=3100):
        """Moves the pieces as a hand would, legal or not, and waits out the hold."""
        before = chess.Board(None)
        before.set_board_fen(self.board.pieces.board_fen())
        await carry_out(self.board, before, chess.Move.from_uci(uci))
        await self.board.wait(rest_ms)

    async def arrange(self, position):
        """Takes off all that is wrong, and then fills the gaps, a piece at a time."""
        wrong = [at for at in chess.SQUARES if self.board.pieces.piece_at(at) != position.piece_at(at)]
        for square, piece in [*((at, None) for at in wrong), *((at, position.piece_at(at)) for at in wrong)]:
            self.board.put(square, piece)
            await self.board.wait(300)

    async def set_up(self):
        await self.arrange(self.table.view().position)
        await self.until(lambda: self.table.state is TableState.PLAYING)

    async def hold_kings(self, up_ms=2500):
        kings = {square: self.board.lift(square) for square in chess.SquareSet(self.board.pieces.kings)}
        await self.board.wait(up_ms)
        for square, king in kings.items():
            self.board.put(square, king)
            await self.board.wait(400)

    async def kings_to(self, white_square, black_square, hold_ms=2500, up_ms=400):
        homes = [self.board.pieces.king(color) for color in (chess.WHITE, chess.BLACK)]
        for sources, targets, rest_ms in (
            (homes, (white_square, black_square), hold_ms),
            ((white_square, black_square), homes, 1500),
        ):
            kings = [self.board.lift(square) for square in sources]
            await self.board.wait(up_ms)
            self.board.put(targets[1], kings[1])
            await self.board.wait(1200)
            self.board.put(targets[0], kings[0])
            await self.board.wait(rest_ms)


async def played_out(table, session):
    """Gives the game once its last move has been shown, or raises what has stopped it or the board."""
    failure = await race(table.failed(), session.done.wait())
    if error := failure if isinstance(failure, BaseException) else session.error:
        raise error
    await until(lambda: table.state is not TableState.LAST_MOVE)
    return session.game


@asynccontextmanager
async def seated(home, opponent, board=None, hands=False, trace=None):
    seat = Seated(board or VirtualBoard(fast=True))
    async with Bridge(home) as seat.bridge:
        seat.bridge.subscribe(seat.take)
        seat.table = await seat.bridge.add_table(seat.board, hands=hands)
        with seat.table.tracing(trace) if trace else nullcontext():
            session = opponent and await seat.bridge.start(seat.table, opponent)
            seat.playing = session and asyncio.create_task(played_out(seat.table, session))
            try:
                await seat.until(lambda: seat.table.is_read and (not opponent or seat.table.game))
                await seat.board.wait(1500)
                yield seat
            finally:
                if seat.playing:
                    seat.playing.cancel()
                    await asyncio.wait([seat.playing])


def standing(moves, wiring="reference"):
    board, position = ButtonBoard(fast=True, wiring=wiring), chess.Board()
    for move in moves:
        position.push(move)
    board.pieces.set_board_fen(position.board_fen())
    return board


class ButtonBoard(VirtualBoard):
    async def run(self, emit):
        self.press = emit
        await super().run(emit)


async def begin(ann, other, moves="", **terms):
    """Ann has White, and plays on her board."""
    await ann.start("friend", color="white", listen=LOOPBACK, **terms)
    await ann.until(lambda: ann.table.view().invite)
    await other.start("friend", mode="join", invite=ann.table.view().invite)
    await ann.until(lambda: ann.plies == other.plies == [] and other.table.view().presence.here)
    await ann.set_up()
    for count, move in enumerate(moves_of(moves), 1):
        if count % 2 == 0:
            other.table.enter(move)
            await ann.until(lambda count=count: len(ann.plies) == count)
        await ann.move(move.uci())
        await ann.until(lambda count=count: len(other.plies) == count)
    return ann.table.game.id
