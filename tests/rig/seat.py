"""An opponent in a real session, with no table: all that it emits is kept for the test to look at."""

import asyncio
from contextlib import asynccontextmanager

import chess

from pawnbridge.game import Game
from pawnbridge.opponents.base import Transports
from pawnbridge.session import GameSession

PATIENCE_S = 60


async def until(condition, watch=None):
    """Waits for a true value and gives it. A failure of the task `watch` is raised at once."""
    async with asyncio.timeout(PATIENCE_S):
        while not (value := condition()):
            if watch and watch.done():
                watch.result()
            await asyncio.sleep(0.005)
    return value


def transports_of(home):
    """One for each Home object, as if each were a process with a Bridge."""
    return vars(home).setdefault("transports", Transports(home))


class Seat(GameSession):
    is_read = is_attended = True

    def __init__(self, opponent, home, set_up=True, on_table=True):
        super().__init__(opponent, transports_of(home))
        self.events, self.told, self.wanted = [], [], None  # by the opponent; by the session
        self.pieces_stand = asyncio.Event()
        if set_up:
            self.pieces_stand.set()
        if on_table:
            self.add_table(self)
        if opponent.game_id:
            self.hold(opponent.game_id)
        self.subscribe(self.told.append)
        self.task = asyncio.create_task(self.run())

    def wake(self):
        pass

    def put_aside(self):
        pass

    def require_chess960(self):
        pass

    def emit(self, event):
        self.events.append(event)
        super().emit(event)

    async def pieces_ready(self, fen, color=None):
        self.wanted = (fen, color)
        await self.pieces_stand.wait()

    def all(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def latest(self):
        """The last snapshot emitted, which the session may not have taken in yet."""
        return next((event for event in reversed(self.events) if isinstance(event, Game)), None)

    @property
    def moves(self):
        return [ply.move.uci() for ply in self.latest.plies] if self.latest else None

    async def until(self, condition):
        return await until(lambda: self.catch_up() or condition(), self.task)

    async def plies(self, count):
        await self.until(lambda: self.game and len(self.game.plies) == count)

    async def ended(self):
        await asyncio.wait_for(self.task, PATIENCE_S)
        return self.game.outcome

    def move(self, uci):
        super().move(chess.Move.from_uci(str(uci)))


@asynccontextmanager
async def seated(opponent, set_up=True, *, home=None, on_table=True):
    """The home is by default the opponent's own."""
    seat = Seat(opponent, home or opponent.home, set_up, on_table)
    try:
        yield seat
    finally:
        seat.task.cancel()
        await asyncio.wait([seat.task])
        seat.release()
    if not seat.task.cancelled():
        seat.task.result()
