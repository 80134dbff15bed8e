"""A friend at the table: a stored game, played until both sides have signed its end."""

import asyncio
import time
from abc import abstractmethod
from collections.abc import Awaitable, Coroutine
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import TypeVar

import chess

from pawnbridge.errors import PawnbridgeError, Refused
from pawnbridge.events import Notice, Presence
from pawnbridge.game import Action
from pawnbridge.opponents.base import NotYet, Opponent, OpponentListener
from pawnbridge.opponents.friend.endpoints import Endpoints
from pawnbridge.opponents.friend.game_handler import GameHandler
from pawnbridge.opponents.friend.transport.peer import PeerConnection
from pawnbridge.opponents.friend.transport.pool import TransportPool
from pawnbridge.store.home import Home
from pawnbridge.store.locks import ProcessLock

CONFIRM_S = 3  # how long a result waits for the friend's acknowledgement, as a crossing record may change it
END_WAIT_S = 6
CLAIM_WAIT_S = 3

T = TypeVar("T")


class FriendOpponent(Opponent):
    """Subclasses say how the game comes about."""

    chats = stays_connected = True

    def __init__(self, home: Home) -> None:
        self.home = home
        self._game: GameHandler | None = None
        self._tasks: list[asyncio.Task[None]] = []
        self._stack = AsyncExitStack()
        self._venues: list[TransportPool] = []
        self._calling: asyncio.Task[None] | None = None
        self._shown: object = None
        self._presence: Presence | None = None
        self._ending_since: float | None = None
        self._is_over, self._is_delivered = asyncio.Event(), asyncio.Event()

    @abstractmethod
    async def _begin(self) -> None:
        """Returns once `_play` has been called and the game's room is attended."""

    async def run(self, listener: OpponentListener) -> None:
        self._listener = listener
        async with self._stack:
            try:
                await self._begin()
                while not await self._see_out():
                    pass
                await self._until(self._is_delivered.wait())
            finally:
                for task in self._tasks:
                    task.cancel()
                await asyncio.gather(*self._tasks, return_exceptions=True)

    def move(self, move: chess.Move) -> None:
        match = self._under_way()
        try:
            match.move(move)
        except NotYet:
            raise NotYet(f"Your move will be sent as soon as {match.friend.name} is back.") from None

    def table_changed(self) -> None:
        if self._game:
            self._game.set_on_table(self._listener.on_table)

    def act(self, action: Action) -> None:
        self._under_way().act(action)

    def say(self, text: str) -> None:
        match = self._under_way()
        if not match.sync.here:
            raise Refused(f"{match.friend.name} is away, and would not see it.")
        match.say(text)

    def _under_way(self) -> GameHandler:
        if self._game is None:
            raise Refused("The game has not started yet.")
        return self._game

    async def _see_out(self) -> bool:
        """Returns False if a move that crossed the ending record has brought the game back to life."""
        await self._until(self._is_over.wait())
        with suppress(TimeoutError):
            await self._until(asyncio.wait_for(self._is_delivered.wait(), END_WAIT_S))
        match = self._under_way()
        if self._is_over.is_set() and not self._is_delivered.is_set():
            name, game = match.friend.name, match.genesis.game_id[:8]
            if match.sync.closed:
                lack = f"The result is final here, but {name} may lack your END. It arrives"
            else:
                lack = f"{name}'s END did not come, so the result is not final. It will be"
            self._listener.emit(
                Notice(f"{lack} once you both run `pawnbridge resume {game}` or `pawnbridge serve`.")
            )
        return self._is_over.is_set()

    # For subclasses

    async def _open(self, endpoints: Endpoints) -> TransportPool:
        self._venues.append(
            await self._stack.enter_async_context(TransportPool(self.home, endpoints, urgent=True))
        )
        return self._venues[-1]

    def _spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        self._tasks.append(asyncio.create_task(work))
        return self._tasks[-1]

    async def _until(self, goal: Awaitable[T]) -> T:
        """Waits for it, unless something that was spawned fails first."""
        waiting = asyncio.ensure_future(goal)
        try:
            while True:
                for task in self._tasks:
                    if task.done() and not task.cancelled():
                        task.result()
                if waiting.done():
                    return waiting.result()
                running = [task for task in self._tasks if not task.done()]
                await asyncio.wait([waiting, *running], return_when=asyncio.FIRST_COMPLETED)
        finally:
            waiting.cancel()

    async def _claim(self, claim: ProcessLock, otherwise: str) -> None:
        deadline = time.monotonic() + CLAIM_WAIT_S
        while not claim.take():
            if time.monotonic() > deadline:
                raise PawnbridgeError(otherwise)
            await asyncio.sleep(0.05)
        self._stack.callback(claim.release)

    def _play(self, game_id: str, connection: PeerConnection | None = None) -> GameHandler:
        self._game = GameHandler(self.home, game_id, self._show, self._listener.emit, connection)
        self.table_changed()
        self._show()
        return self._game

    # What the table sees

    def _show(self) -> None:
        match = self._under_way()
        sync, at = match.sync, match.at()
        if sync.here and self._calling:
            self._calling.cancel()
        self._show_presence(match)
        is_over, actions = self._judge_end(match), sync.actions(at)
        game = replace(match.snapshots.game, actions=actions)
        if not is_over:
            game = replace(game, outcome=None)
        shown = (game, sync.can_sign, sync.log.state if game.time_control else None)
        if shown != self._shown:
            self._shown = shown
            self._listener.emit(replace(game, clocks=match.snapshots.clocks(at, time.monotonic())))
        if sync.delivered:
            self._is_delivered.set()

    def _judge_end(self, match: GameHandler) -> bool:
        sync, now = match.sync, time.monotonic()
        if not sync.log.outcome:
            self._ending_since = None
            self._is_over.clear()
            return False
        self._ending_since = self._ending_since or now
        has_left = sync.synced and not sync.here
        if sync.settled or has_left or now - self._ending_since >= CONFIRM_S:
            self._is_over.set()
        return self._is_over.is_set()

    def _show_presence(self, match: GameHandler) -> None:
        sync, name = match.sync, match.friend.name
        if sync.here and (sync.synced or sync.log.forked):
            presence = Presence(True)
        elif self._is_over.is_set() and sync.closed:
            return
        else:
            # Why a friend's port does not answer is plain, and would only flicker.
            troubles = [trouble for venue in self._venues[-1:] for trouble in venue.troubles(dialling=False)]
            presence = Presence(False, f"waiting for {name}" + "".join(f" ({each})" for each in troubles))
        if presence != self._presence:
            self._presence = presence
            self._listener.emit(presence)
