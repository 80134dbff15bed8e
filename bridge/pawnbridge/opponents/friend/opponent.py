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
from pawnbridge.opponents.friend.match import Match
from pawnbridge.opponents.friend.place import Place
from pawnbridge.opponents.friend.room import Room
from pawnbridge.opponents.friend.venue import Venue
from pawnbridge.store.home import Home
from pawnbridge.store.locks import ProcessLock

CONFIRM_S = 3  # how long a result waits for the friend's acknowledgement, as a crossing record may change it
END_WAIT_S = 6
CLAIM_WAIT_S = 3

T = TypeVar("T")


class FriendGame(Opponent):
    """Subclasses say how the game comes about."""

    chats = stays_connected = True

    def __init__(self, home: Home) -> None:
        self.home = home
        self._match: Match | None = None
        self._tasks: list[asyncio.Task[None]] = []
        self._stack = AsyncExitStack()
        self._venues: list[Venue] = []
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
        if self._match:
            self._match.set_on_table(self._listener.on_table)

    def act(self, action: Action) -> None:
        self._under_way().act(action)

    def say(self, text: str) -> None:
        match = self._under_way()
        if not match.session.here:
            raise Refused(f"{match.friend.name} is away, and would not see it.")
        match.say(text)

    def _under_way(self) -> Match:
        if self._match is None:
            raise Refused("The game has not started yet.")
        return self._match

    async def _see_out(self) -> bool:
        """Returns False if a move that crossed the ending record has brought the game back to life."""
        await self._until(self._is_over.wait())
        with suppress(TimeoutError):
            await self._until(asyncio.wait_for(self._is_delivered.wait(), END_WAIT_S))
        match = self._under_way()
        if self._is_over.is_set() and not self._is_delivered.is_set():
            name, game = match.friend.name, match.genesis.game_id[:8]
            if match.session.closed:
                lack = f"The result is final here, but {name} may lack your END. It arrives"
            else:
                lack = f"{name}'s END did not come, so the result is not final. It will be"
            self._listener.emit(
                Notice(f"{lack} once you both run `pawnbridge resume {game}` or `pawnbridge serve`.")
            )
        return self._is_over.is_set()

    # For subclasses

    async def _open(self, place: Place) -> Venue:
        self._venues.append(await self._stack.enter_async_context(Venue(self.home, place, urgent=True)))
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

    def _play(self, game_id: str, room: Room | None = None) -> Match:
        self._match = Match(self.home, game_id, self._show, self._listener.emit, room)
        self.table_changed()
        self._show()
        return self._match

    # What the table sees

    def _show(self) -> None:
        match = self._under_way()
        session, at = match.session, match.at()
        if session.here and self._calling:
            self._calling.cancel()
        self._show_presence(match)
        is_over, actions = self._judge_end(match), session.actions(at)
        game = replace(match.snapshots.game, actions=actions)
        if not is_over:
            game = replace(game, outcome=None)
        shown = (game, session.can_sign, session.log.state if game.time_control else None)
        if shown != self._shown:
            self._shown = shown
            self._listener.emit(replace(game, clocks=match.snapshots.clocks(at, time.monotonic())))
        if session.delivered:
            self._is_delivered.set()

    def _judge_end(self, match: Match) -> bool:
        session, now = match.session, time.monotonic()
        if not session.log.outcome:
            self._ending_since = None
            self._is_over.clear()
            return False
        self._ending_since = self._ending_since or now
        has_left = session.synced and not session.here
        if session.settled or has_left or now - self._ending_since >= CONFIRM_S:
            self._is_over.set()
        return self._is_over.is_set()

    def _show_presence(self, match: Match) -> None:
        session, name = match.session, match.friend.name
        if session.here and (session.synced or session.log.forked):
            presence = Presence(True)
        elif self._is_over.is_set() and session.closed:
            return
        else:
            # Why a friend's port does not answer is plain, and would only flicker.
            troubles = [trouble for venue in self._venues[-1:] for trouble in venue.troubles(dialling=False)]
            presence = Presence(False, f"waiting for {name}" + "".join(f" ({each})" for each in troubles))
        if presence != self._presence:
            self._presence = presence
            self._listener.emit(presence)
