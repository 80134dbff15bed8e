"""Packets through an MQTT broker, at QoS 0 and never retained: the channel makes up for whatever is lost.

Our own event loop drives paho, so a move is written at once. Only connecting takes a thread.
"""

import asyncio
import secrets
import select
import socket
import ssl
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property, partial
from typing import TypeVar

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from pawnbridge.opponents.friend.channel import TOPIC_BYTES
from pawnbridge.opponents.friend.endpoints import Relay
from pawnbridge.opponents.friend.transport.peer import PeerConnection, Route, Transport
from pawnbridge.opponents.friend.transport.tcp import FIRST_PAUSE_S, LONGEST_PAUSE_S
from pawnbridge.support.addresses import describe
from pawnbridge.support.backoff import Backoff
from pawnbridge.support.tasks import race
from pawnbridge.support.text import printable

TOPIC_ROOT = "pawnbridge/1/"
ANSWER_S = 5
ECHO_S = 5
KEEPALIVE_S = 15
UPKEEP_S = 1
MAX_QUEUED = 256
TOPICS_AT_ONCE = 100  # about 5 kB, which is under the packet limit that docs/relay.md sets

T = TypeVar("T")


class RelayConnection(Transport):
    def __init__(self, relay: Relay) -> None:
        super().__init__(relay)
        self._relay = relay
        self._client: Client | None = None
        self._routes: dict[PeerConnection, Route] = {}
        self._backlog = 0
        self._task = asyncio.create_task(self._stay_connected())

    def remove(self, peer: PeerConnection) -> None:
        self._routes.pop(peer, None)
        super().remove(peer)
        if self._client and peer.channel.topic_in not in self.peers:
            self._client.unsubscribe(_name(peer.channel.topic_in))

    async def _stay_connected(self) -> None:
        backoff = Backoff(FIRST_PAUSE_S, LONGEST_PAUSE_S)
        while True:
            connecting = _in_thread(self._connect)
            try:
                self._client = client = await asyncio.wrap_future(connecting)
                await race(self._converse(client), _pump(client))
            except OSError as error:
                self.trouble = printable(str(error) if isinstance(error, ssl.SSLError) else describe(error))
            except Exception as error:  # paho raises all sorts for what a broken server sends
                self.trouble = printable(f"it does not speak MQTT: {error}")
            finally:
                connecting.add_done_callback(lambda made: made.exception() or made.result().disconnect())
                if self.is_ready:
                    backoff.reset()
                self._client, self.is_ready = None, False
                while self._routes:
                    peer, route = self._routes.popitem()
                    peer.detach(route)
            await backoff.pause()

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    def _connect(self) -> Client:
        relay, name = self._relay, secrets.token_hex(11)
        client = Client(CallbackAPIVersion.VERSION2, name, reconnect_on_failure=False)
        client.connect_timeout = ANSWER_S
        if relay.scheme in ("ws", "wss"):
            client.transport = "websockets"
            client.ws_set_options(relay.path)
        if relay.scheme in ("mqtts", "wss"):
            client.tls_set_context(self._tls)
        client.username_pw_set(relay.username, relay.password)
        client.connect(relay.address.host, relay.address.port, KEEPALIVE_S)
        return client

    async def _converse(self, client: Client) -> None:
        answers = asyncio.Queue[None]()

        def on_connect(_client: Client, _data: object, _flags: object, code: ReasonCode, *_: object) -> None:
            if code.is_failure:
                raise OSError(str(code).lower())
            answers.put_nowait(None)

        def on_message(_client: Client, _data: object, message: MQTTMessage) -> None:
            asyncio.get_running_loop().call_soon(self._take, message)  # in here, paho would write no answer

        client.on_connect, client.on_message = on_connect, lambda *_: answers.put_nowait(None)
        client.on_subscribe = lambda *_: answers.put_nowait(None)
        await asyncio.wait_for(answers.get(), ANSWER_S)
        # A broker whose rules bar our topics lets us connect all the same, and then says nothing.
        client.subscribe(echo := _name(secrets.token_bytes(TOPIC_BYTES)))
        await asyncio.wait_for(answers.get(), ANSWER_S)
        client.publish(echo, b"\0")
        try:
            await asyncio.wait_for(answers.get(), ECHO_S)
        except TimeoutError:
            raise OSError(f"it does not pass on messages under {TOPIC_ROOT}") from None
        client.unsubscribe(echo)
        client.on_message, self.is_ready, self.trouble = on_message, True, ""
        while True:
            self.wake.clear()
            lacking = [peer for peers in self.peers.values() for peer in peers if peer not in self._routes]
            if not (batch := lacking[:TOPICS_AT_ONCE]):
                await self.wake.wait()
                continue
            client.subscribe([(_name(peer.channel.topic_in), 0) for peer in batch])
            await asyncio.wait_for(answers.get(), ANSWER_S)
            for peer in batch:
                if peer.is_open:
                    self._routes[peer] = Route(partial(self._publish, _name(peer.channel.topic_out)))
                    peer.attach(self._routes[peer])

    def _take(self, message: MQTTMessage) -> None:
        with suppress(ValueError):
            if peer := self.find(bytes.fromhex(message.topic.removeprefix(TOPIC_ROOT))):
                peer.deliver(bytes(message.payload))

    def _publish(self, topic: str, packet: bytes) -> None:
        if client := self._client:
            self._backlog = self._backlog + 1 if client.want_write() else 0
            if self._backlog < MAX_QUEUED:
                client.publish(topic, packet)


def _name(topic: bytes) -> str:
    return TOPIC_ROOT + topic.hex()


async def _pump(client: Client) -> None:
    """Lets paho read, write and ping, until the connection is lost."""
    if theirs := client.socket():
        # A socket of our own takes options even under a WebSocket, and paho cannot close it under us.
        with socket.socket(fileno=socket.dup(theirs.fileno())) as ours:
            ours.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not (client.loop_read() or client.loop_write() or client.loop_misc()):
                # The rest of a TLS record has left the socket, which would not wake us for it.
                is_pending = getattr(theirs, "pending", int)()
                await (asyncio.sleep(0) if is_pending else _until_readable(ours, UPKEEP_S))
    raise OSError("the connection was lost")


async def _until_readable(watched: socket.socket, longest_s: float) -> None:
    loop, woken = asyncio.get_running_loop(), asyncio.Event()
    try:
        loop.add_reader(watched.fileno(), woken.set)
    except NotImplementedError:  # Windows' loop, which engines need
        await asyncio.wrap_future(_in_thread(partial(select.select, [watched], [], [], longest_s)))
        return
    timer = loop.call_later(longest_s, woken.set)
    try:
        await woken.wait()
    finally:
        timer.cancel()
        loop.remove_reader(watched.fileno())


def _in_thread(work: Callable[[], T]) -> Future[T]:
    """Unlike the loop's own threads, this one cannot hold up the program's exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
