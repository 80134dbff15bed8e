"""A Lichess game as its session sees it. Moves, offers and chat are sent one request at a time.

A move is never sent twice. If its reply is lost it may have been played all the same, so it is sent again
only after a newly opened stream has shown the game without it. A move that Lichess acknowledged is never
sent again, and one whose position has changed is dropped.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import NoReturn

import chess

from pawnbridge.errors import Refused
from pawnbridge.events import Notice
from pawnbridge.game import Action
from pawnbridge.opponents.base import MoveFailed, Opponent, OpponentListener, PendingMove
from pawnbridge.opponents.fair_play import playing_lichess
from pawnbridge.opponents.lichess.api import LichessApi, RateLimited, Rejected, Unreachable
from pawnbridge.opponents.lichess.game_stream import GameStream
from pawnbridge.store.home import Home
from pawnbridge.support.tasks import race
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

FindGame = Callable[[LichessApi, OpponentListener], Awaitable[str]]


@dataclass
class _Delivery:
    """How the sending of the session's pending move stands."""

    pending: PendingMove
    reply_lost: bool  # an earlier request may yet take effect
    settled: asyncio.Event = field(default_factory=asyncio.Event)  # the game has left the move's position


class LichessOpponent(Opponent):
    chats = True
    _listener: OpponentListener

    def __init__(self, home: Home, game: str | FindGame) -> None:
        """`game` is a running game's id, or starts a game and gives its id."""
        self.home, self._game, self.game_id = home, game, game if isinstance(game, str) else None
        self._api = LichessApi(home)
        self._stream = GameStream(home, self._api, self._settle_if_overtaken)
        self._delivery: _Delivery | None = None
        self._queued: deque[Action | str] = deque()  # a text is a chat line
        self._work = asyncio.Event()
        self._takeback_asked = False

    async def run(self, listener: OpponentListener) -> None:
        self._listener = listener
        with playing_lichess(self.home):
            async with self._api:
                game_id = self._game if isinstance(self._game, str) else await self._game(self._api, listener)
                try:
                    await race(self._stream.run(game_id, listener), self._send_requests())
                finally:
                    self._delivery = None

    def move(self, move: chess.Move) -> None:
        pending = self._listener.pending
        assert pending and pending.move == move
        # A move that is delayed already was stored by an earlier process, which may have sent it.
        self._delivery = _Delivery(pending, reply_lost=pending.delayed)
        slow = "Lichess has not confirmed your move yet."
        asyncio.get_running_loop().call_later(SLOW_S, self._signal_delay, self._delivery, slow)
        self._work.set()
        if self._api.pause.left_s() or not self._stream.live.is_set():
            self._signal_delay(self._delivery, "Lichess is out of reach just now.")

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
        except Rejected as error:
            if error.status not in (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND):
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
            await self._post(PATHS[request])
        except (Refused, Rejected, Unreachable) as error:
            self._listener.emit(Notice(str(error)))

    async def _post(self, path: str, form: dict[str, str] | None = None) -> None:
        await self._api.call("POST", f"/api/board/game/{self._stream.game_id}/{path}", form)

    def _settle_if_overtaken(self) -> None:
        game = self._stream.sheet.game
        if self._delivery and (game.plies != self._delivery.pending.after or game.outcome):
            self._delivery.settled.set()
            self._delivery = None

    def _is_open(self, delivery: _Delivery) -> bool:
        return delivery is self._delivery and delivery.pending is self._listener.pending

    def _signal_delay(self, delivery: _Delivery, why: str) -> None:
        if self._is_open(delivery):
            self._listener.emit(MoveFailed(why, retrying=True))

    def _give_up(self, delivery: _Delivery, why: str) -> None:
        if self._is_open(delivery):
            self._delivery = None
            self._listener.emit(MoveFailed(why))
