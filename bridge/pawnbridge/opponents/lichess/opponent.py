"""A Lichess game as the table sees it."""

from collections.abc import Awaitable, Callable

import chess

from pawnbridge.errors import Refused
from pawnbridge.game import Action
from pawnbridge.opponents.base import Opponent, OpponentListener
from pawnbridge.opponents.fair_play import playing_lichess
from pawnbridge.opponents.lichess.account import load_account
from pawnbridge.opponents.lichess.api import Api
from pawnbridge.opponents.lichess.follower import Follower
from pawnbridge.opponents.lichess.sender import Sender
from pawnbridge.store.home import Home
from pawnbridge.support.tasks import race

FindGame = Callable[[Api, OpponentListener], Awaitable[str]]


class LichessOpponent(Opponent):
    chats = True

    def __init__(self, home: Home, find: FindGame, game_id: str | None = None) -> None:
        self.home, self._find, self.game_id = home, find, game_id
        self._account = load_account(home)
        self._sender: Sender | None = None

    async def run(self, listener: OpponentListener) -> None:
        with playing_lichess(self.home):
            async with Api(self.home, self._account) as api:
                follower = Follower(self.home, api, await self._find(api, listener), listener)
                self._sender = Sender(api, follower, listener)
                await race(follower.run(), self._sender.run())

    def move(self, move: chess.Move) -> None:
        self._started().move(move)

    def act(self, action: Action) -> None:
        self._started().act(action)

    def say(self, text: str) -> None:
        self._started().say(text)

    def _started(self) -> Sender:
        if self._sender is None:
            raise Refused("The game has not started yet.")
        return self._sender
