"""A friend as an opponent: a stored game, kept connected until each side has the other's END."""

import asyncio
import time
from abc import abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

import chess

from pawnbridge.errors import Refused
from pawnbridge.events import Notice, Presence
from pawnbridge.game import Action
from pawnbridge.opponents.base import NotYet, Opponent, OpponentListener
from pawnbridge.opponents.friend.challenges import ChallengeSender, challenge_message
from pawnbridge.opponents.friend.endpoints import Endpoints
from pawnbridge.opponents.friend.game_handler import GameHandler
from pawnbridge.opponents.friend.invitation import Invitation
from pawnbridge.opponents.friend.transport.peer import PeerConnection
from pawnbridge.opponents.friend.transport.pool import TransportPool, require_port, troubles
from pawnbridge.store.home import Home
from pawnbridge.store.identity import device_key
from pawnbridge.support.addresses import LOOPBACK, Address
from pawnbridge.support.tasks import race

CONFIRM_S = 3  # how long a result waits for the friend's acknowledgement, as a crossing record may change it
END_WAIT_S = 6


class FriendOpponent(Opponent):
    """Subclasses say how the game comes about."""

    chats = stays_connected = True

    def __init__(self, home: Home) -> None:
        self.home = home
        self._game: GameHandler | None = None
        self._stack = ExitStack()
        self._challenging: PeerConnection | None = None
        self._shown: object = None
        self._presence: Presence | None = None
        self._end_timer: asyncio.TimerHandle | None = None
        self._is_over = False
        self._has_begun, self._is_delivered = asyncio.Event(), asyncio.Event()

    @abstractmethod
    async def _begin(self) -> None:
        """Leads to a call of `_play`, now or later."""

    async def run(self, listener: OpponentListener) -> None:
        self._listener = listener
        self._failure: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        with self._stack:
            self._stack.callback(self._set_end_timer, None)
            self._stack.callback(self._stop_challenging)
            await race(self._raise_failure(), self._play_to_the_end())

    async def _play_to_the_end(self) -> None:
        await self._begin()
        await self._is_delivered.wait()

    async def _raise_failure(self) -> None:
        raise await self._failure

    def _fail(self, error: Exception) -> None:
        if not self._failure.done():
            self._failure.set_result(error)

    def move(self, move: chess.Move) -> None:
        game = self._under_way()
        if not game.move(move):
            raise NotYet(f"Your move will be sent as soon as {game.friend.name} is back.")

    def act(self, action: Action) -> None:
        self._under_way().act(action)

    def say(self, text: str) -> None:
        game = self._under_way()
        if not game.sync.here:
            raise Refused(f"{game.friend.name} is away, and would not see it.")
        game.say(text)

    def table_changed(self) -> None:
        if game := self._game:
            game.set_on_table(self._listener.on_table)
            if not self._listener.on_table:
                self._stop_challenging()
            elif not game.sync.here and game.connection.transports:
                self._help_friend_find(game)

    def _under_way(self) -> GameHandler:
        if self._game is None:
            raise Refused("The game has not started yet.")
        return self._game

    # Connecting

    def _connect(self, connection: PeerConnection, endpoints: Endpoints) -> None:
        """A busy port is tried again and again, unless a player waits on it and there is no other way."""
        self._stack.callback(connection.close)
        self._listener.transports.get(TransportPool).connect(connection, endpoints)
        if self._listener.on_table and not endpoints.relays:
            require_port(connection)

    def _play(self, game_id: str, connection: PeerConnection | None = None) -> None:
        """On the `connection` that has just agreed on the game, or on a new one."""
        self._listener.hold(game_id)
        self._game = game = GameHandler(
            self.home, game_id, self._show, self._listener.emit, self._fail, connection
        )
        self._has_begun.set()
        if connection:
            game.set_on_table(self._listener.on_table)
            game.beat()
        else:
            self._connect(game.connection, game.endpoints)
            self.table_changed()

    def _challenge(self, name: str, key: bytes, message: bytes, endpoints: Endpoints) -> None:
        """Until the friend is in the game."""
        self._stop_challenging()
        self._challenging = ChallengeSender(device_key(self.home), name, key, message, self._fail).connection
        self._connect(self._challenging, endpoints)

    def _stop_challenging(self) -> None:
        if self._challenging:
            self._challenging.close()

    def _help_friend_find(self, game: GameHandler) -> None:
        endpoints, secret, friend = game.endpoints, game.details.secret, game.friend
        if game.hosting and not game.sync.log.count(not game.sync.color):
            # The friend may have accepted a challenge, and lost power before storing the game.
            self._challenge(
                friend.name, friend.device_key, challenge_message(secret, game.genesis.terms), endpoints
            )
        if endpoints.address and endpoints.bind and not endpoints.relays:
            # A router may have given this computer another address since the game began.
            now_at = Endpoints.listening(Address(endpoints.bind, endpoints.address.port))
            if now_at != endpoints and now_at.address != Address(LOOPBACK, endpoints.address.port):
                invitation = Invitation(secret, game.genesis.key(game.sync.color), now_at)
                advice = f"{friend.name} can find it with: pawnbridge join {invitation}"
                self._listener.emit(Notice(f"This computer's address has changed. {advice}"))

    # What the session sees

    def _show(self) -> None:
        handler = self._under_way()
        sync, at = handler.sync, handler.at()
        if sync.here:
            self._stop_challenging()
        self._show_presence(handler)
        self._judge_end(handler)
        game, actions = handler.snapshots.game, sync.actions(at)
        # A move that had to wait is offered again after each snapshot, so one goes out when it can be signed.
        shown = (game, actions, self._is_over, sync.can_sign, sync.log.state if game.time_control else None)
        if shown != self._shown:
            self._shown = shown
            outcome, clocks = (
                game.outcome if self._is_over else None,
                handler.snapshots.clocks(at, time.monotonic()),
            )
            self._listener.emit(replace(game, actions=actions, outcome=outcome, clocks=clocks))
        if sync.delivered:
            self._is_delivered.set()

    def _show_presence(self, game: GameHandler) -> None:
        sync, name = game.sync, game.friend.name
        if sync.peer_holds_back:
            presence = Presence(False, f"waiting for {name} to take up this game")
        elif sync.here and (sync.synced or sync.log.forked):
            presence = Presence(True)
        elif self._is_over and sync.closed:
            return
        else:
            # Why a friend's port does not answer is plain, and would only flicker.
            reasons = "".join(f" ({each})" for each in troubles(game.connection, dialling=False))
            presence = Presence(False, f"waiting for {name}{reasons}")
        if presence != self._presence:
            self._presence = presence
            self._listener.emit(presence)

    def _judge_end(self, game: GameHandler) -> None:
        """A move that crossed the ending record brings the game back to life."""
        sync = game.sync
        if not sync.log.outcome:
            self._is_over = False
            self._set_end_timer(None)
        elif not self._is_over:
            if sync.settled or (not sync.here and (sync.synced or not sync.on_table)):
                self._count_as_over()
            elif not self._end_timer:
                self._set_end_timer(self._show_unconfirmed_end, CONFIRM_S)

    def _count_as_over(self) -> None:
        self._is_over = True
        self._set_end_timer(self._say_what_is_missing, END_WAIT_S)

    def _show_unconfirmed_end(self) -> None:
        self._count_as_over()
        self._show()

    def _say_what_is_missing(self) -> None:
        game = self._under_way()
        name = game.friend.name
        if game.sync.closed:
            lack = f"The result is final here, but {name} may lack your END. To pass it on"
        else:
            lack = f"{name}'s END has not come, so the result is not final. For that"
        commands = f"`pawnbridge resume {game.genesis.game_id[:8]}` or `pawnbridge serve`"
        if self._listener.on_table:
            self._listener.emit(Notice(f"{lack}, you must both be running {commands} at the same time."))

    def _set_end_timer(self, step: Callable[[], None] | None, delay_s: float = 0) -> None:
        if self._end_timer:
            self._end_timer.cancel()
        self._end_timer = asyncio.get_running_loop().call_later(delay_s, step) if step else None
