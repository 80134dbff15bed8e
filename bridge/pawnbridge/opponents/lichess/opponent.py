"""A Lichess game as its session sees it. Moves, offers and chat are sent one request at a time.

A move is never sent twice. If its reply is lost it may have been played all the same, so it is sent again
only after a newly opened stream has shown the game without it. A move that Lichess acknowledged is never
sent again, and one whose position has changed is dropped.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, ExitStack, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, NoReturn

import chess

from pawnbridge.errors import PawnbridgeError, Refused
from pawnbridge.events import Notice
from pawnbridge.game import DUE_SOON_S, Action, Game
from pawnbridge.opponents.base import MoveFailed, Opponent, OpponentEvent, OpponentListener, PendingMove
from pawnbridge.opponents.fair_play import playing_lichess
from pawnbridge.opponents.lichess.api import LichessApi, RateLimited, Rejected, Unreachable
from pawnbridge.opponents.lichess.event_stream import AccountState, EventStream
from pawnbridge.opponents.lichess.game_stream import GameStream
from pawnbridge.opponents.lichess.messages import opponent_of
from pawnbridge.store.home import Home
from pawnbridge.support.durations import time_left_warning
from pawnbridge.support.tasks import in_background, race
from pawnbridge.support.text import printable

ECHO_S = 3  # for a move to come back in the stream
SLOW_S = 2
MAX_CHAT_CHARS = 140
MAX_QUEUED = 10
PATHS = {
    Action.RESIGN: "resign",
    Action.ABORT: "abort",
    Action.OFFER_DRAW: "draw/yes",
    Action.ACCEPT_DRAW: "draw/yes",
    Action.DECLINE_DRAW: "draw/no",
    Action.OFFER_TAKEBACK: "takeback/yes",
    Action.ACCEPT_TAKEBACK: "takeback/yes",
    Action.DECLINE_TAKEBACK: "takeback/no",
    Action.CLAIM_WIN: "claim-victory",
    Action.CLAIM_DRAW: "claim-draw",
}

MAY_BE_IGNORED = {
    Action.OFFER_DRAW: "draw offer",
    Action.OFFER_TAKEBACK: "takeback request",
    Action.CLAIM_WIN: "claim",
    Action.CLAIM_DRAW: "claim",
}
WARNINGS_S = (DUE_SOON_S, 3600)  # before a deadline
DEADLINE_CHECK_S = 60  # timers stand still while the computer sleeps

FindGame = Callable[[LichessApi, OpponentListener], Coroutine[Any, Any, str]]


@dataclass
class _Delivery:
    """How the sending of the session's pending move stands."""

    pending: PendingMove
    reply_lost: bool  # an earlier request may yet take effect
    settled: asyncio.Event = field(default_factory=asyncio.Event)  # the game has left the move's position


class LichessOpponent(Opponent):
    chats = True
    _listener: OpponentListener

    def __init__(self, home: Home, game: str | FindGame, *, is_seek: bool = False) -> None:
        """`game` is a running game's id, or starts a game and gives its id."""
        self.home, self._game, self.game_id = home, game, game if isinstance(game, str) else None
        self.is_seek = is_seek
        self._api = LichessApi(home)
        self._stream = GameStream(home, self._api, self.game_id or "", self._emit, self._on_change)
        self._delivery: _Delivery | None = None
        self._queued: deque[Action | str] = deque()  # a text is a chat line
        self._work, self._changed = asyncio.Event(), asyncio.Event()
        self._takeback_asked = False
        self._engines_off: ExitStack | None = None  # while it runs

    async def run(self, listener: OpponentListener) -> None:
        self._listener = listener
        events = listener.transports.get(EventStream)
        try:
            with ExitStack() as self._engines_off:
                self._keep_engines_off()
                async with self._api, AsyncExitStack() as following:
                    if not isinstance(self._game, str):
                        await following.enter_async_context(events.following())
                        self._stream.game_id = await self._game(self._api, listener)
                        listener.hold(self._stream.game_id)
                    await race(
                        self._stream.run(listener, self._has_work),
                        self._send_requests(),
                        self._watch_for_abort(events, following),
                        self._warn_of_deadlines(),
                    )
        finally:
            self._delivery = self._engines_off = None

    def table_changed(self) -> None:
        if self._engines_off:
            self._keep_engines_off()
            if self.stays_connected and not (self._listener.on_table and self._stream.live.is_set()):
                self._stream.reopen()
            self._changed.set()

    def _keep_engines_off(self) -> None:
        """Only a correspondence game goes on running off its table."""
        assert self._engines_off
        held = self._engines_off.pop_all()
        if self._listener.on_table:
            self._engines_off.enter_context(playing_lichess(self.home))
        held.close()

    def move(self, move: chess.Move) -> None:
        pending = self._listener.pending
        assert pending and pending.move == move
        # A move that is delayed already was stored by an earlier process, which may have sent it.
        self._delivery = _Delivery(pending, reply_lost=pending.delayed)
        slow = "Lichess has not confirmed your move yet."
        asyncio.get_running_loop().call_later(SLOW_S, self._signal_delay, self._delivery, slow)
        self._work.set()
        if not self._listener.on_table:
            self._stream.reopen()
        if self._api.pause.left_s() or not self._stream.live.is_set():
            self._signal_delay(
                self._delivery, "Lichess is out of reach just now. Your move is kept, and will be sent."
            )

    def act(self, action: Action) -> None:
        self._stream.sheet.require(action)
        self._queue(action)

    def say(self, text: str) -> None:
        line = printable(text)
        if not 0 < len(line) <= MAX_CHAT_CHARS:
            raise Refused(f"A Lichess chat line has 1 to {MAX_CHAT_CHARS} characters.")
        self._stream.sheet.require_in_play()
        self._queue(line)

    def _queue(self, request: Action | str) -> None:
        if wait_s := self._api.pause.left_s():
            raise Refused(str(RateLimited(wait_s)))
        if not self._stream.live.is_set() or len(self._queued) >= MAX_QUEUED:
            raise Refused("Lichess is out of reach just now. Try again when it is back.")
        self._queued.append(request)
        self._work.set()

    def _has_work(self) -> bool:
        return bool(self._queued or (self._delivery and self._is_open(self._delivery)))

    async def _send_requests(self) -> NoReturn:
        while True:
            await self._work.wait()
            await self._api.pause.wait()
            await self._stream.live.wait()
            if self._queued:
                await self._send_queued(self._queued.popleft())
            elif self._delivery and self._is_open(self._delivery):
                await self._try_move(self._delivery)
            else:
                self._work.clear()
                if self.stays_connected and not self._listener.on_table:
                    self._stream.reopen()  # it stays closed, and gives the next game its turn
                continue
            await self._api.pause.pace()

    async def _try_move(self, delivery: _Delivery) -> None:
        game = self._stream.sheet.game
        if self._takeback_asked or game.takeback_offer == game.color:
            # On a stream that has died unnoticed, a granted takeback would put this move in another position.
            self._takeback_asked = False
            await self._stream.look_again()
        if not self._is_open(delivery):
            return
        try:
            await self._post(f"move/{delivery.pending.move.uci()}")
        except RateLimited as error:
            self._signal_delay(delivery, f"Lichess has had too many requests, and {error.why}.")
        except Unreachable as error:
            delivery.reply_lost = True
            self._signal_delay(delivery, f"Lichess has not confirmed your move ({error.why}).")
            await self._await_echo(delivery)
        except PawnbridgeError as error:
            if not (
                isinstance(error, Rejected) and error.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND)
            ):
                self._signal_delay(delivery, "Your move was not sent, and is kept.")
                raise
            if not delivery.reply_lost:  # or else our first request may have overtaken this one
                self._give_up(delivery, str(error))
            await self._stream.look_again()
            self._give_up(delivery, str(error))
        else:
            await self._await_echo(delivery)
            self._give_up(delivery, "Lichess took your move, but it is not in the game.")

    async def _await_echo(self, delivery: _Delivery) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(ECHO_S):  # wait_for would swallow a cancellation that meets the echo
                await delivery.settled.wait()
        if not delivery.settled.is_set():
            await self._stream.look_again()

    async def _send_queued(self, request: Action | str) -> None:
        try:
            if not isinstance(request, Action):
                await self._post("chat", {"room": "player", "text": request})
                return
            # Accepting an offer that has lapsed meanwhile would make a new one.
            self._stream.sheet.require(request)
            self._takeback_asked |= request in (Action.OFFER_TAKEBACK, Action.ACCEPT_TAKEBACK)
            before = self._stream.sheet.game
            await self._post(PATHS[request])
            if request in MAY_BE_IGNORED:
                asyncio.get_running_loop().call_later(ECHO_S, self._tell_if_ignored, request, before)
        except (Refused, Rejected, Unreachable) as error:
            self._listener.emit(Notice(str(error)))

    def _tell_if_ignored(self, action: Action, before: Game) -> None:
        if self._engines_off and self._stream.game is before and self._stream.live.is_set():
            self._emit(
                Notice(f"Lichess did not take your {MAY_BE_IGNORED[action]}. It may not allow one now.")
            )

    async def _post(self, path: str, form: dict[str, str] | None = None) -> None:
        await self._api.call("POST", f"/api/board/game/{self._stream.game_id}/{path}", form)

    async def _watch_for_abort(self, events: EventStream, following: AsyncExitStack) -> NoReturn:
        """It may come on the event stream alone, which is followed for as long as an abort is possible."""
        game_id, looked = self._stream.game_id, None

        def sign_of_an_end(state: AccountState) -> object:
            has_ended = game_id in state.ended or (state.is_complete and game_id not in state.games)
            sign = (state.openings[-1:], state.ended.get(game_id))
            return sign if has_ended and sign != looked else None

        async def watch() -> None:
            nonlocal looked
            async with events.following():
                while True:
                    looked = await events.until(sign_of_an_end)
                    await self._stream.look_again()

        def may_be_aborted() -> bool:
            return self._listener.on_table and Action.ABORT in self._stream.sheet.game.actions

        await self._stream.live.wait()
        while True:
            if may_be_aborted():
                async with in_background(watch()):  # the game goes on if that fails
                    await self._until(lambda: not may_be_aborted())
            await following.aclose()
            await self._until(may_be_aborted)

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()

    async def _warn_of_deadlines(self) -> NoReturn:
        warned = None
        while True:
            game = self._stream.game
            if game and game.deadline and game.is_local(len(game.plies) + 1) and not self._listener.pending:
                stage = (game.deadline, sum(game.deadline - time.time() <= each for each in WARNINGS_S))
                if stage[1] and stage != warned:
                    warned = stage
                    self._emit(Notice(time_left_warning(game.deadline, opponent_of(game))))
            await asyncio.sleep(DEADLINE_CHECK_S if game else 1)

    def _emit(self, event: OpponentEvent) -> None:
        self._listener.emit(event)

    def _on_change(self) -> None:
        game, delivery = self._stream.sheet.game, self._delivery
        self.stays_connected = not game.time_control
        self._changed.set()
        if delivery and (game.plies != delivery.pending.after or game.outcome):
            delivery.settled.set()
            self._delivery, pending = None, delivery.pending
            played = [ply.move for ply in game.plies[len(pending.after) :][:1]]
            if pending.delayed and played != [pending.move]:
                self._emit(Notice("The game has changed on Lichess, so your waiting move was not sent."))

    def _is_open(self, delivery: _Delivery) -> bool:
        return delivery is self._delivery and delivery.pending is self._listener.pending

    def _signal_delay(self, delivery: _Delivery, why: str) -> None:
        if self._is_open(delivery):
            self._listener.emit(MoveFailed(why, retrying=True))

    def _give_up(self, delivery: _Delivery, why: str) -> None:
        if self._is_open(delivery):
            self._delivery = None
            self._listener.emit(MoveFailed(why))
