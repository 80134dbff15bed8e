"""Holds the board for good: resumes what is unfinished, hears challenges, and plays game after game."""

import asyncio
import gc
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pawnbridge.boards.base import Board
from pawnbridge.boards.discovery import AwaitedBoard, open_board
from pawnbridge.boards.links.base import BoardAbsent
from pawnbridge.errors import PawnbridgeError, Refused, explain
from pawnbridge.events import Agreed, BoardStatus, Challenged, Changed, Notice, TableEvent
from pawnbridge.opponents.base import Opponent
from pawnbridge.opponents.friend.challenges import FriendChallenge as Call
from pawnbridge.opponents.friend.lobby import Lobby
from pawnbridge.opponents.recorder import Recorder
from pawnbridge.opponents.rematch import can_rematch, rematch
from pawnbridge.opponents.resume import resume
from pawnbridge.store.games import StoredGame
from pawnbridge.store.home import Home
from pawnbridge.store.serving import announce
from pawnbridge.support.tasks import race
from pawnbridge.table.custody import lies_aside
from pawnbridge.table.opening import open_table
from pawnbridge.table.table import Table

REOPEN_S = 10


@dataclass(eq=False)
class _Booking:
    opponent: Opponent
    aside: bool = False


class Daemon:
    def __init__(
        self, home: Home, board: str | None, trace: Path | None, emit: Callable[[TableEvent], None]
    ) -> None:
        self.home = home
        self.own_board = (board or home.settings.board).strip()
        self.on_screen = False  # the player chose to do without their board for now
        self.boards_found: Sequence[str] = ()  # while there are several, and none is chosen
        self.lobby = Lobby(home, self._lobby_changed)
        self.problem = ""  # why the last game or table stopped
        self.opened = asyncio.Event()
        self.table: Table
        self._trace, self._emit = trace, emit
        self._page_url = self._chosen_board = self._board_problem = ""
        self._told_calls: list[Call] = []
        self._booking: _Booking | None = None
        self._rebooked = asyncio.Event()
        self._switch_board = asyncio.Event()

    @property
    def busy(self) -> bool:
        return self._booking is not None

    @property
    def is_simulated(self) -> bool:
        return self.on_screen or self.own_board.casefold() in ("screen", "virtual")

    @property
    def offers_rematch(self) -> bool:
        game = self.table.game
        if self.busy and not (game and game.outcome):
            return False
        try:
            return can_rematch(self.latest())
        except PawnbridgeError as error:
            self._report(error)
            return False

    def latest(self) -> StoredGame | None:
        return next(self.home.games.entries(limit=1), None)

    async def run(self) -> None:
        """Until cancelled."""
        self.latest()  # a store that cannot be opened at all is a reason not to start
        await race(self._keep_lobby(), self._keep_table())

    def announce(self, page_url: str) -> None:
        """Lets other commands know which board is held, and where the page is."""
        self._page_url = page_url
        announce(self.home, page_url, "screen" if self.on_screen else self.own_board)

    def start(self, make: Callable[[], Opponent], *, aside: bool = False) -> None:
        """An untimed game that is under way makes room, and stays resumable."""
        game = self.table.game
        if game and game.time_control and not game.outcome:
            raise Refused("A timed game is under way. Finish it first.")
        self._book(_Booking(make(), aside))
        self.problem = ""

    def resume(self, entry: StoredGame, *, aside: bool = False) -> None:
        if self.table.game and self.table.game.id == entry.id:
            self.table.take_up()
        else:
            self.start(partial(resume, self.home, entry), aside=aside)

    def start_rematch(self) -> None:
        self.start(partial(rematch, self.home, self.latest()))

    def accept(self, call: Call) -> None:
        self.start(partial(self.lobby.accept, call))
        self._lobby_changed()

    def decline(self, call: Call) -> None:
        self.lobby.decline(call)
        self._lobby_changed()

    def stop_waiting(self) -> None:
        if not self.busy or self.table.game:
            raise Refused("Nothing is being waited for.")
        self._book(None)

    def use_screen(self, on_screen: bool) -> None:
        if self.busy and not self.table.game:
            self._report(Refused("Changing the board ended the wait for a game. Start it again."))
        self.on_screen = on_screen
        self._switch_board.set()
        if self._page_url:
            self.announce(self._page_url)

    def choose_board(self, description: str) -> None:
        if description not in self.boards_found:
            raise Refused("That board is no longer there.")
        self._chosen_board, self.boards_found = description, ()

    def _book(self, booking: _Booking | None) -> None:
        self._booking = booking
        self._rebooked.set()

    async def _keep_lobby(self) -> None:
        while True:
            try:
                await self.lobby.run()
            except Exception as error:
                self._report(error)
            await asyncio.sleep(REOPEN_S)

    async def _keep_table(self) -> None:
        while True:
            self._switch_board.clear()
            async with open_table(self.home, await self._board(), self._on_event, self._trace) as self.table:
                if not self.busy:
                    self._resume_unfinished()
                self.opened.set()
                self._lobby_changed()
                failure = await race(self.table.failed(), self._switch_board.wait(), self._keep_playing())
                self._booking = None
            if isinstance(failure, BaseException):
                self._report(failure)
                self._board_problem = self.problem
                with suppress(TimeoutError):
                    await asyncio.wait_for(race(self._switch_board.wait(), self._rebooked.wait()), REOPEN_S)

    async def _board(self) -> Board:
        self.boards_found = ()
        if self.is_simulated:
            return await open_board("screen" if self.on_screen else self.own_board, self.home)
        return AwaitedBoard(self._find_board, "")

    async def _find_board(self) -> Board:
        found: list[str] = []

        def pick(descriptions: Sequence[str]) -> int:
            if self._chosen_board in descriptions:
                return descriptions.index(self._chosen_board)
            found.extend(descriptions)
            raise BoardAbsent("Several boards answer. Choose one on the page, or name it with --board.")

        try:
            return await open_board(self.own_board, self.home, pick, wait=False)
        finally:
            self.boards_found = found

    def _resume_unfinished(self) -> None:
        try:
            entries = self.home.games.entries(open_only=True)
            if entry := next((each for each in entries if each.heading.outcome is None), None):
                self.resume(entry, aside=lies_aside(self.home, entry))
        except PawnbridgeError as error:
            self._report(error)

    async def _keep_playing(self) -> None:
        """One game has left the table before the next sits down, however fast they are asked for."""
        while True:
            self._rebooked.clear()
            if self._booking:
                await race(self._play(self._booking), self._rebooked.wait())
            else:
                self._emit(Changed())
                await self._rebooked.wait()

    async def _play(self, booking: _Booking) -> None:
        following = None
        gc.collect()  # the last game is full of cycles, and Python would let dozens pile up
        try:
            game = await self.table.play(booking.opponent, aside=booking.aside)
            if game and game.color is None:
                following = _Booking(Recorder.new(self.home, game.white, game.black))
        except Exception as error:
            self._report(error)
        if self._booking is booking:
            self._booking = following

    def _report(self, error: BaseException) -> None:
        problem = explain(error)
        if problem != self.problem:
            self.problem = problem
            self._emit(Notice(problem))

    def _on_event(self, event: TableEvent) -> None:
        if isinstance(event, Agreed):
            asyncio.get_running_loop().call_soon(self._take_yes)
        if isinstance(event, BoardStatus) and event.connected and self.problem == self._board_problem:
            self.problem = ""
        self._emit(event)

    def _take_yes(self) -> None:
        try:
            if calls := self.lobby.calls:
                self.accept(calls[0])
            elif not self.busy:
                self.start_rematch()
        except PawnbridgeError as error:
            self._emit(Notice(str(error)))

    def _lobby_changed(self) -> None:
        if not self.opened.is_set():
            return
        told, self._told_calls = self._told_calls, list(self.lobby.calls)
        for call in self._told_calls:
            if call not in told:
                self._emit(Challenged(call.friend.name, call.color, call.time_control))
        self.table.beckon(bool(self._told_calls))
