"""Packets through an MQTT broker, at QoS 0 and never retained: the link makes up for whatever is lost."""

import asyncio
import logging
import secrets
import socket
import ssl
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, Self

import aiomqtt

from pawnbridge.opponents.friend.channel import TOPIC_BYTES
from pawnbridge.opponents.friend.endpoints import Relay
from pawnbridge.opponents.friend.transport.peer import PeerConnection, Wire
from pawnbridge.opponents.friend.transport.tcp import CONNECT_S, redialling
from pawnbridge.support.addresses import describe
from pawnbridge.support.tasks import race
from pawnbridge.support.text import printable

TOPIC_ROOT = "pawnbridge/1/"
ANSWER_S = 5
ECHO_S = 5
KEEPALIVE_S = 15
DRAIN_S = 1
MAX_QUEUED = 256

_Job = Callable[[aiomqtt.Client], Awaitable[object]]
_Jobs = asyncio.Queue[_Job | None]
_SILENT = logging.Logger(__name__, logging.CRITICAL)


@cache
def _selector_loop() -> asyncio.AbstractEventLoop:
    """aiomqtt needs a selector loop. Windows starts the other kind, which engines need."""
    loop = asyncio.SelectorEventLoop()
    threading.Thread(target=loop.run_forever, name="mqtt", daemon=True).start()
    return loop


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _name(topic: bytes) -> str:
    return TOPIC_ROOT + topic.hex()


class _Client(aiomqtt.Client):
    _backlog = 0

    async def __aenter__(self) -> Self:
        """aiomqtt leaves an attempt that was given up connected, and then trips over its end."""
        try:
            return await super().__aenter__()
        except BaseException:
            self._disconnected.cancel()
            self._client.disconnect()
            raise

    def publish_now(self, topic: str, packet: bytes) -> None:
        """`publish` writes some turns of the loop later, which puts a move behind the redrawing of views."""
        self._backlog = self._backlog + 1 if self._client.want_write() else 0
        if self._backlog < MAX_QUEUED:
            self._client.publish(topic, packet)
            self._write()

    def _write(self) -> None:
        try:
            self._client.loop_write()
        except OSError as error:
            if not self._disconnected.done():
                self._disconnected.set_exception(error)

    def _on_socket_register_write(self, client: Any, userdata: Any, sock: Any) -> None:
        """aiomqtt starts to watch the socket one turn later, when it may be closed or written out."""

        def watch() -> None:
            if sock.fileno() >= 0 and client.want_write():
                self._loop.add_writer(sock.fileno(), self._write)

        self._loop.call_soon_threadsafe(watch)


class RelayConnection:
    """One connection, shared by the rooms of this process. Its coroutines may run in another thread."""

    def __init__(self, relay: Relay) -> None:
        self.ready = asyncio.Event()
        self.trouble = ""
        self._relay = relay
        self._rooms: list[PeerConnection] = []
        self._wires: dict[PeerConnection, Wire] = {}
        self._connected: _Client | None = None
        self._jobs: _Jobs | None = None
        main = asyncio.get_running_loop()
        self._tell = main.call_soon_threadsafe
        self._loop = main if isinstance(main, asyncio.SelectorEventLoop) else _selector_loop()
        self._task = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._stay_connected(), self._loop))

    def add(self, room: PeerConnection) -> None:
        self._rooms.append(room)
        self._ask(partial(self._subscribe, room))

    def remove(self, room: PeerConnection) -> None:
        self._rooms.remove(room)
        self._detach(room)
        if all(other.channel.topic_in != room.channel.topic_in for other in self._rooms):
            self._ask(lambda client: client.unsubscribe(_name(room.channel.topic_in)))

    async def close(self) -> None:
        """The last packets still go out."""
        try:
            if self._jobs:
                self._ask(None)
                await asyncio.wait([self._task], timeout=DRAIN_S)
        finally:
            self._task.cancel()

    def _ask(self, job: _Job | None) -> None:
        if self._jobs:
            self._loop.call_soon_threadsafe(self._jobs.put_nowait, job)

    def _publish(self, topic: str, packet: bytes) -> None:
        if self._connected and self._loop is asyncio.get_running_loop():
            self._connected.publish_now(topic, packet)
        elif self._connected:
            self._loop.call_soon_threadsafe(self._connected.publish_now, topic, packet)

    def _on_connected(self, client: _Client, jobs: _Jobs) -> None:
        self._connected, self._jobs, self.trouble = client, jobs, ""
        self.ready.set()
        for room in self._rooms:
            self._ask(partial(self._subscribe, room))

    def _on_lost(self, trouble: str) -> None:
        self._connected, self._jobs, self.trouble = None, None, trouble
        self.ready.clear()
        for room in self._rooms:
            self._detach(room)

    def _on_subscribed(self, room: PeerConnection) -> None:
        if room in self._rooms and room not in self._wires:
            self._wires[room] = partial(self._publish, _name(room.channel.topic_out))
            room.attach(self._wires[room])

    def _on_message(self, topic: str, packet: bytes) -> None:
        for room in self._rooms:
            if _name(room.channel.topic_in) == topic:
                room.deliver(packet)

    def _detach(self, room: PeerConnection) -> None:
        if wire := self._wires.pop(room, None):
            room.detach(wire)

    async def _stay_connected(self) -> None:
        backoff, has_failed = redialling(), False
        while True:
            try:
                if has_failed:
                    await self._knock()
                async with self._client() as client:
                    await _prove_echo(client)
                    backoff.reset()
                    await self._converse(client)
                return
            except (aiomqtt.MqttError, ValueError) as error:
                self._tell(self._on_lost, printable(str(error)))
            except OSError as error:
                self._tell(self._on_lost, describe(error))
            has_failed = True
            await backoff.pause()

    async def _knock(self) -> None:
        """aiomqtt connects in a thread that cannot be cancelled, so a dead relay would delay the exit."""
        async with asyncio.timeout(CONNECT_S):
            _, writer = await asyncio.open_connection(self._relay.address.host, self._relay.address.port)
        writer.close()

    def _client(self) -> _Client:
        relay = self._relay
        return _Client(
            relay.address.host,
            relay.address.port,
            username=relay.username,
            password=relay.password,
            identifier=secrets.token_hex(11),
            transport="websockets" if relay.scheme in ("ws", "wss") else "tcp",
            websocket_path=relay.path,
            tls_context=_tls() if relay.scheme in ("mqtts", "wss") else None,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
            timeout=ANSWER_S,
            keepalive=KEEPALIVE_S,
            max_queued_incoming_messages=MAX_QUEUED,
            logger=_SILENT,
        )

    async def _converse(self, client: _Client) -> None:
        """Returns when asked to stop, and raises when the connection is lost."""
        jobs: _Jobs = asyncio.Queue()
        self._tell(self._on_connected, client, jobs)
        await race(_work(client, jobs), self._read(client))

    async def _read(self, client: aiomqtt.Client) -> None:
        with suppress(aiomqtt.MqttError):
            async for message in client.messages:
                self._tell(self._on_message, message.topic.value, message.payload)
        raise aiomqtt.MqttError("the connection was lost")

    async def _subscribe(self, room: PeerConnection, client: aiomqtt.Client) -> None:
        await client.subscribe(_name(room.channel.topic_in))
        self._tell(self._on_subscribed, room)


async def _work(client: aiomqtt.Client, jobs: _Jobs) -> None:
    while job := await jobs.get():
        await job(client)


async def _prove_echo(client: aiomqtt.Client) -> None:
    """A broker whose rules bar our topics lets us connect all the same, and then says nothing."""
    topic = _name(secrets.token_bytes(TOPIC_BYTES))
    await client.subscribe(topic)
    await client.publish(topic, b"\0")
    try:
        async with asyncio.timeout(ECHO_S):
            await anext(client.messages)
    except TimeoutError:
        raise aiomqtt.MqttError(f"it does not pass on messages under {TOPIC_ROOT}") from None
    await client.unsubscribe(topic)
