"""Keeps the game stream open, and the scoresheet equal to what it says.

The stream is the only source of truth: our own moves, too, enter the game when they come back in it.
An open stream is also what marks the player as present, so it does not depend on the board.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from http import HTTPStatus

from pawnbridge.errors import PawnbridgeError, Refused
from pawnbridge.events import Chat, Notice, Presence
from pawnbridge.game import Action, Game, Outcome
from pawnbridge.opponents.base import OpponentListener
from pawnbridge.opponents.lichess.api import GAME_STREAM, Json, LichessApi, Rejected, Unreachable
from pawnbridge.opponents.lichess.messages import ReportedState, checking_shape, read_heading, read_state
from pawnbridge.opponents.scoresheet import Scoresheet, has_moved
from pawnbridge.store.home import Home
from pawnbridge.support.backoff import Backoff
from pawnbridge.support.tasks import race
from pawnbridge.support.text import MAX_NAME_CHARS, printable

KIND = "lichess"
FIRST_REOPEN_S = 0.25
MAX_REOPEN_S = 4
GONE = Outcome("*", "no longer on Lichess")


class GameStream:
    game_id: str
    _listener: OpponentListener

    def __init__(self, home: Home, api: LichessApi, on_change: Callable[[], None]) -> None:
        self.live = asyncio.Event()  # the stream is open, and has given the whole game
        self._home, self._api, self._on_change = home, api, on_change
        self._sheet: Scoresheet | None = None
        self._reopen = asyncio.Event()
        self._gone = self._claimable = False
        self._claim_timer: asyncio.TimerHandle | None = None

    @property
    def sheet(self) -> Scoresheet:
        if self._sheet is None:
            raise Refused("The game has not started yet.")
        return self._sheet

    async def run(self, game_id: str, listener: OpponentListener) -> None:
        """Returns when the game is over."""
        self.game_id, self._listener = game_id, listener
        self._listener.emit(Presence(False, "connecting to Lichess"))
        backoff = Backoff(FIRST_REOPEN_S, MAX_REOPEN_S)
        try:
            while not (self._sheet and self._sheet.game.outcome):
                await self._api.game_stream_pause.wait()
                self._reopen.clear()
                began = time.monotonic()
                why = await race(self._follow(), self._reopen.wait())
                self.live.clear()
                if isinstance(why, str):
                    self._listener.emit(Presence(False, f"reconnecting to Lichess ({why})"))
                    if time.monotonic() - began > MAX_REOPEN_S:
                        backoff.reset()
                    await backoff.pause()
        finally:
            self._note_back()

    async def look_again(self) -> None:
        """Returns once a stream opened after this call has given the whole game."""
        self.live.clear()
        self._reopen.set()
        await self.live.wait()

    async def _follow(self) -> str | None:
        """Gives the reason why the stream ended before the game did."""
        try:
            async with self._api.stream("GET", GAME_STREAM + self.game_id) as messages:
                async for message in messages:
                    if self._reopen.is_set():
                        return None
                    self._take(message)
                    if self._sheet and self._sheet.game.outcome:
                        return None
        except Unreachable as error:
            return error.why
        except Rejected as error:
            if error.status != HTTPStatus.NOT_FOUND or not self._close_stored():
                raise
            return None
        return "the stream closed"

    def _close_stored(self) -> bool:
        """Lichess deletes aborted games. Left open here, one would be resumed for ever."""
        entry = self._home.games.get(self.game_id)
        if entry is None or entry.closed:
            return False
        player = entry.heading.white if entry.heading.color else entry.heading.black
        if player.lower() != self._api.account.username.lower():  # another's game gets the same answer
            raise PawnbridgeError(
                f"That game is {player}'s. Run `pawnbridge lichess login` for that account."
            )
        if self._sheet:
            self._sheet.finish(GONE)
        else:
            self._sheet = Scoresheet(self._home, self._home.games.load(entry), KIND, judges=False)
            self._sheet.open(self._listener.emit, outcome=GONE)
        return True

    def _take(self, message: Json) -> None:
        kind = message.get("type")
        if kind == "gameFull":
            self._take_whole(message)
        elif self._sheet is None:
            raise Unreachable("a stream that does not begin with the game")
        elif kind == "gameState":
            self._reconcile(read_state(message, self._sheet.game, time.monotonic()))
        elif kind == "chatLine" and message.get("room") == "player":
            who, text = str(message.get("username", "")), str(message.get("text", ""))
            self._listener.emit(Chat(printable(who, MAX_NAME_CHARS), printable(text)))
        elif kind == "opponentGone" and message.get("gone"):
            with checking_shape():
                wait_s = max(0, int(message.get("claimWinInSeconds", 0)))
            self._note_gone(wait_s)
        elif kind == "opponentGone":
            self._note_back()
            self._sheet.update()
            self._listener.emit(Presence(True))

    def _take_whole(self, full: Json) -> None:
        heading = read_heading(full, self._api.account.id)
        state = read_state(full.get("state", {}), heading, time.monotonic())
        self._listener.emit(self._presence())
        if self._sheet is None:
            self._open(heading, state)
        else:
            self._reconcile(state)
        self.live.set()

    def _open(self, heading: Game, state: ReportedState) -> None:
        """The first snapshot is the present game, so that the player is not led through a stale one."""
        entry = self._home.games.get(heading.id)
        if entry and entry.closed:
            raise PawnbridgeError(f"That game is over. See it with `pawnbridge games export {entry.id}`.")
        game = self._home.games.load(entry) if entry else heading
        detail = {"site": self._api.account.site}
        self._sheet = Scoresheet(self._home, game, KIND, detail, actions=self._actions, judges=False)
        self._sheet.open(lambda _: None)
        self._reconcile(state)
        self._sheet.open(self._listener.emit)

    def _reconcile(self, state: ReportedState) -> None:
        sheet, clock_ms = self.sheet, None
        game, count = sheet.game, len(state.moves)
        moved = state.moves != sheet.board.move_stack
        if state.clocks and not (state.outcome and state.outcome.reason == "time"):
            clock_ms = state.clocks.white_ms if game.mover(count) else state.clocks.black_ms
        if moved and self._gone and not game.is_local(count):
            self._note_back()
            self._listener.emit(Presence(True))
        sheet.replace_moves(
            state.moves,
            clock_ms,
            clocks=state.clocks,
            outcome=state.outcome,
            draw_offer=state.draw_offer,
            takeback_offer=state.takeback_offer,
        )
        if state.first_move_s and game.is_local(count + 1) and not state.outcome:
            self._listener.emit(Notice(f"Make your first move within {state.first_move_s} s."))
        self._on_change()

    def _note_gone(self, wait_s: int) -> None:
        self._note_back()
        self._gone = True
        self._claim_timer = asyncio.get_running_loop().call_later(wait_s, self._allow_claim)
        self._listener.emit(Presence(False, f"your opponent has left; you can claim the game in {wait_s} s"))

    def _allow_claim(self) -> None:
        self._claimable = True
        if not self.sheet.game.outcome:
            self.sheet.update()
            self._listener.emit(self._presence())

    def _note_back(self) -> None:
        self._gone = self._claimable = False
        if self._claim_timer:
            self._claim_timer.cancel()

    def _presence(self) -> Presence:
        if not self._gone:
            return Presence(True)
        return Presence(False, "your opponent has left" + ("; you can claim the game" * self._claimable))

    def _actions(self, game: Game) -> Iterator[Action]:
        yield Action.RESIGN
        if len(game.plies) < 2:
            yield Action.ABORT
        if game.draw_offer is None:
            yield Action.OFFER_DRAW
        elif game.draw_offer != game.color:
            yield from (Action.ACCEPT_DRAW, Action.DECLINE_DRAW)
        if game.takeback_offer == (not game.color):
            yield from (Action.ACCEPT_TAKEBACK, Action.DECLINE_TAKEBACK)
        elif game.takeback_offer is None and has_moved(game):
            yield Action.OFFER_TAKEBACK
        if self._claimable:
            yield from (Action.CLAIM_WIN, Action.CLAIM_DRAW)
