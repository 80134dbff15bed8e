"""Everything that we ask of a running game, one request at a time.

A move is never sent twice. If its reply is lost it may have been played all the same, so it is sent again
only after a newly opened stream has shown the game without it. A move that Lichess acknowledged is never
sent again, and one whose position has changed is dropped.
"""

import asyncio
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import NoReturn

import chess

from pawnbridge.errors import Refused
from pawnbridge.events import Notice
from pawnbridge.game import Action, Ply
from pawnbridge.opponents.base import MoveFailed, OpponentListener
from pawnbridge.opponents.lichess.api import Api, RateLimited, Rejected, Unreachable
from pawnbridge.opponents.lichess.follower import Follower
from pawnbridge.support.text import printable

ECHO_S = 3  # for a move to come back in the stream
SLOW_S = 2
MAX_CHAT_CHARS = 140
MAX_ERRANDS = 10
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


@dataclass
class _Outgoing:
    move: chess.Move
    after: tuple[Ply, ...]
    settled: asyncio.Event = field(default_factory=asyncio.Event)
    signalled: bool = False
    reply_lost: bool = False


class Sender:
    def __init__(self, api: Api, follower: Follower, listener: OpponentListener) -> None:
        self._api, self._follower, self._listener = api, follower, listener
        self._outgoing: _Outgoing | None = None
        self._errands: deque[Action | str] = deque()  # a text is a chat line
        self._work = asyncio.Event()
        self._takeback_asked = False
        follower.on_change = self._settle_if_overtaken

    def move(self, move: chess.Move) -> None:
        sheet = self._follower.sheet
        sheet.require_own_turn()
        sheet.require_legal(move)
        if self._outgoing and self._outgoing.move != move:
            raise Refused(f"Your move {sheet.board.san(self._outgoing.move)} is still on its way to Lichess.")
        self._outgoing = self._outgoing or _Outgoing(move, sheet.game.plies)
        slow = "Lichess has not confirmed your move yet."
        asyncio.get_running_loop().call_later(SLOW_S, self._signal_delay, self._outgoing, slow)
        self._work.set()
        if self._api.penalty.left_s() or not self._follower.live.is_set():
            self._signal_delay(self._outgoing, "Lichess is out of reach just now.")

    def act(self, action: Action) -> None:
        self._follower.sheet.require(action)
        self._queue(action)

    def say(self, text: str) -> None:
        line = printable(text)
        if not 0 < len(line) <= MAX_CHAT_CHARS:
            raise Refused(f"A Lichess chat line has 1 to {MAX_CHAT_CHARS} characters.")
        self._follower.sheet.require_in_play()
        self._queue(line)

    def _queue(self, errand: Action | str) -> None:
        if wait_s := self._api.penalty.left_s():
            raise Refused(str(RateLimited(wait_s)))
        if not self._follower.live.is_set() or len(self._errands) >= MAX_ERRANDS:
            raise Refused("Lichess is out of reach just now. Try again when it is back.")
        self._errands.append(errand)
        self._work.set()

    async def run(self) -> NoReturn:
        try:
            await self._work_through()
        finally:
            self._outgoing = None

    async def _work_through(self) -> NoReturn:
        while True:
            await self._work.wait()
            await self._api.penalty.sit_out()
            await self._follower.live.wait()
            if self._errands:
                await self._run_errand(self._errands.popleft())
            elif self._outgoing:
                await self._try_move(self._outgoing)
            else:
                self._work.clear()
                continue
            await self._api.penalty.pace()

    async def _try_move(self, outgoing: _Outgoing) -> None:
        game = self._follower.sheet.game
        if self._takeback_asked or game.takeback_offer == game.color:
            # On a stream that has died unnoticed, a granted takeback would put this move in another position.
            self._takeback_asked = False
            await self._follower.look_again()
        if outgoing.settled.is_set():
            return
        try:
            await self._post(f"move/{outgoing.move.uci()}")
        except RateLimited as error:
            self._signal_delay(outgoing, f"Lichess has had too many requests, and {error.why}.")
        except Unreachable as error:
            outgoing.reply_lost = True
            self._signal_delay(outgoing, f"Lichess has not confirmed your move ({error.why}).")
            await self._await_echo(outgoing)
        except Rejected as error:
            if error.status not in (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND):
                raise
            if not outgoing.reply_lost:  # or else our first request may have overtaken this one
                self._give_up(outgoing, str(error))
            await self._follower.look_again()
            self._give_up(outgoing, str(error))
        else:
            await self._await_echo(outgoing)
            self._give_up(outgoing, "Lichess took your move, but it is not in the game.")

    async def _await_echo(self, outgoing: _Outgoing) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(outgoing.settled.wait(), ECHO_S)
        if not outgoing.settled.is_set():
            await self._follower.look_again()

    async def _run_errand(self, errand: Action | str) -> None:
        try:
            if not isinstance(errand, Action):
                await self._post("chat", {"room": "player", "text": errand})
                return
            # Accepting an offer that has lapsed meanwhile would make a new one.
            self._follower.sheet.require(errand)
            self._takeback_asked |= errand in (Action.OFFER_TAKEBACK, Action.ACCEPT_TAKEBACK)
            await self._post(PATHS[errand])
        except (Refused, Rejected, Unreachable) as error:
            self._listener.emit(Notice(str(error)))

    async def _post(self, path: str, form: dict[str, str] | None = None) -> None:
        await self._api.call("POST", f"/api/board/game/{self._follower.game_id}/{path}", form)

    def _settle_if_overtaken(self) -> None:
        game = self._follower.sheet.game
        if self._outgoing and (game.plies != self._outgoing.after or game.outcome):
            self._outgoing.settled.set()
            self._outgoing = None

    def _signal_delay(self, outgoing: _Outgoing, why: str) -> None:
        if outgoing is self._outgoing and not outgoing.signalled:
            outgoing.signalled = True
            self._listener.emit(MoveFailed(why, retrying=True))

    def _give_up(self, outgoing: _Outgoing, why: str) -> None:
        if outgoing is self._outgoing:
            self._outgoing = None
            self._listener.emit(MoveFailed(why))
