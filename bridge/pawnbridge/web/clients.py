"""The daemon's WebSockets for programs: the stream of events, and the playing commands of its own home."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiohttp import WSMsgType, web

from pawnbridge.console.command import PlayingCommand, check
from pawnbridge.console.request import CLUB_NIGHT, Request
from pawnbridge.daemon import Daemon
from pawnbridge.errors import explain
from pawnbridge.events import Event
from pawnbridge.shapes import Json, event_shape
from pawnbridge.store.serving import is_simulated
from pawnbridge.support.tasks import race
from pawnbridge.table.table import Table
from pawnbridge.web.club import ClubSite
from pawnbridge.web.guard import has_secret
from pawnbridge.web.server import MAX_WATCHERS

MAX_UNSENT = 100_000  # messages; a client that reads none of them is dropped
MAX_MESSAGE_BYTES = 2 << 20  # a round's pairings, with every character escaped

_Send = Callable[[Json], None]
_Conversation = Callable[[web.WebSocketResponse, _Send], Coroutine[Any, Any, None]]


class Clients:
    def __init__(self, daemon: Daemon, secret: str, club: ClubSite) -> None:
        self._club = club
        self._daemon, self._bridge, self._secret = daemon, daemon.bridge, secret
        self._open: set[asyncio.Task[None]] = set()
        self._streams = self._at_own_table = 0

    @property
    def are_following(self) -> bool:
        """Whether a program or a command may be showing the daemon's table."""
        return bool(self._streams or self._at_own_table)

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/api/events", self._events), web.get("/api/command", self._command)]

    async def close(self) -> None:
        """The commands are left without a word, and then carry on by themselves."""
        self._bridge.keeps_all_games = False
        for task in self._open:
            task.cancel()
        await asyncio.gather(*self._open, return_exceptions=True)

    async def _events(self, request: web.Request) -> web.WebSocketResponse:
        async def stream(socket: web.WebSocketResponse, send: _Send) -> None:
            def take(event: Event) -> None:
                if shape := event_shape(event):
                    send(shape)

            self._streams += 1
            self._bridge.subscribe(take)
            try:
                await socket.receive()
            finally:
                self._streams -= 1
                self._bridge.unsubscribe(take)

        if self._streams >= MAX_WATCHERS:
            raise web.HTTPServiceUnavailable(text="Too many event streams are open. Close some.")
        return await self._converse(request, stream)

    async def _command(self, request: web.Request) -> web.WebSocketResponse:
        """It may name a program to run and a file to write, so the page's token is not enough."""
        if not has_secret(request, self._secret):
            raise web.HTTPForbidden(text="Only this home's own pawnbridge command may play here.")
        return await self._converse(request, self._run_command)

    async def _run_command(self, socket: web.WebSocketResponse, send: _Send) -> None:
        typed: asyncio.Queue[str] = asyncio.Queue(1)

        async def receive() -> None:
            async for message in socket:
                if message.type is WSMsgType.TEXT:
                    await typed.put(json.loads(message.data)["line"])

        async def lines() -> AsyncIterator[str]:
            while True:
                yield await typed.get()

        async def play(request: Request) -> None:
            self._daemon.follow_settings()  # the command may just have changed them
            if request.kind == CLUB_NIGHT:
                await self._club.run_command(request, send, lines())
            wanted = check(self._daemon.home, request)
            async with self._table_for(request.board) as table:
                await PlayingCommand(self._bridge, table, request, send).run(wanted, lines())

        try:
            await race(play(Request(**await socket.receive_json())), receive())
        except Exception as error:
            send({"exit": explain(error)})
        else:
            send({"exit": ""})

    @asynccontextmanager
    async def _table_for(self, board: str | None) -> AsyncIterator[Table]:
        """The daemon's own table, or for another board one that lasts as long as the command.

        A screen is no scarce thing, so a command never pushes another one off it.
        """
        daemon = self._daemon
        is_screen_taken = self._at_own_table and is_simulated(daemon.board)
        if daemon.holds(board) if board else not is_screen_taken:
            self._at_own_table += 1
            try:
                yield daemon.table
            finally:
                self._at_own_table -= 1
            return
        table = await self._bridge.add_table(board or daemon.board)
        try:
            yield table
        finally:
            await self._bridge.remove_table(table)

    async def _converse(self, request: web.Request, conversation: _Conversation) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(max_msg_size=MAX_MESSAGE_BYTES, compress=False, timeout=1)
        await socket.prepare(request)
        unsent: asyncio.Queue[Json | None] = asyncio.Queue()

        def send(message: Json) -> None:
            talking.cancel() if unsent.qsize() > MAX_UNSENT else unsent.put_nowait(message)

        talking = asyncio.create_task(conversation(socket, send))
        self._open.add(talking)
        talking.add_done_callback(lambda _: unsent.put_nowait(None))
        try:
            with suppress(ConnectionError):
                while (message := await unsent.get()) is not None:
                    await socket.send_json(message)
        finally:
            talking.cancel()
            await asyncio.wait([talking])
            self._open.discard(talking)
        return socket
