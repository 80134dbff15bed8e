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
from dataclasses import dataclass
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
from pawnbridge.support.text import printable

TOPIC_ROOT = "pawnbridge/1/"
ANSWER_S = 5
ECHO_S = 5
KEEPALIVE_S = 15
UPKEEP_S = 1
MAX_QUEUED = 256
TOPICS_AT_ONCE = 100  # about 5 kB, which is under the packet limit that docs/relay.md sets
_LOST = "the connection was lost"

T = TypeVar("T")


def _name(topic: bytes) -> str:
    return TOPIC_ROOT + topic.hex()


def _in_thread(work: Callable[[], T]) -> Future[T]:
    """Unlike the loop's own threads, this one cannot hold up the program's exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="mqtt", daemon=True).start()
    return future


@dataclass(eq=False)
class _RelayRoute(Route):
    publish: Callable[[str, bytes], None]
    topic: str

    def send(self, packet: bytes) -> None:
        self.publish(self.topic, packet)


class RelayConnection(Transport):
    def __init__(self, relay: Relay) -> None:
        super().__init__(relay)
        self.is_ready = False
        self._relay = relay
        self._client: Client | None = None
        self._routes: dict[PeerConnection, Route] = {}
        self._unsubscribed: list[PeerConnection] = []
        self._subscribing: dict[int | None, list[PeerConnection]] = {}  # by the request's id
        self._heard: list[Callable[[], None]] = []  # paho would not write from within its own callbacks
        self._backlog = 0
        self._echo_topic = _name(secrets.token_bytes(TOPIC_BYTES))
        self._task = asyncio.create_task(self._stay_connected())

    def add(self, peer: PeerConnection) -> None:
        super().add(peer)
        if self.is_ready:
            self._unsubscribed.append(peer)
            asyncio.get_running_loop().call_soon(self._subscribe)

    def remove(self, peer: PeerConnection) -> None:
        self._routes.pop(peer, None)
        super().remove(peer)
        if self._client and peer.channel.topic_in not in self.peers:
            self._client.unsubscribe(_name(peer.channel.topic_in))

    def close(self) -> None:
        self._task.cancel()
        self._disconnect()

    async def _stay_connected(self) -> None:
        backoff = Backoff(FIRST_PAUSE_S, LONGEST_PAUSE_S)
        while True:
            try:
                await self._converse(await self._connect())
            except OSError as error:
                self.trouble = printable(str(error) if isinstance(error, ssl.SSLError) else describe(error))
            except Exception as error:  # paho raises all sorts for what a broken server sends
                self.trouble = printable(f"it does not speak MQTT: {error}")
            finally:
                if self.is_ready:
                    backoff.reset()
                self._disconnect()
            await backoff.pause()

    async def _connect(self) -> Client:
        connecting = _in_thread(self._new_client)
        try:
            return await asyncio.wrap_future(connecting)
        except asyncio.CancelledError:
            connecting.add_done_callback(lambda late: late.exception() or late.result().disconnect())
            raise

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    def _new_client(self) -> Client:
        relay = self._relay
        client = Client(
            CallbackAPIVersion.VERSION2,
            secrets.token_hex(11),
            transport="websockets" if relay.scheme in ("ws", "wss") else "tcp",
            reconnect_on_failure=False,
        )
        client.connect_timeout = ANSWER_S
        client.ws_set_options(relay.path)
        if relay.username:
            client.username_pw_set(relay.username, relay.password)
        if relay.scheme in ("mqtts", "wss"):
            client.tls_set_context(self._tls)
        client.connect(relay.address.host, relay.address.port, KEEPALIVE_S)
        return client

    async def _converse(self, client: Client) -> None:
        """Raises OSError, with the reason, when the connection is over."""
        loop, paho_socket = asyncio.get_running_loop(), client.socket()
        if paho_socket is None:
            raise OSError(_LOST)
        self._client, self._ended = client, loop.create_future()
        self._deadline = loop.call_later(ANSWER_S, self._end, "no answer")
        client.on_connect = lambda _c, _u, _f, code, _p: self._heard.append(partial(self._greeted, code))
        client.on_subscribe = lambda _c, _u, mid, *_: self._heard.append(partial(self._subscribed, mid))
        client.on_message = lambda _c, _u, message: self._heard.append(partial(self._take, message))
        # A socket of our own can be given options even under a WebSocket, and watched until we close it.
        with socket.socket(fileno=socket.dup(paho_socket.fileno())) as watched:
            watched.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            try:
                await self._watch(client, watched)
            finally:
                self._deadline.cancel()
        raise OSError(self._ended.result())

    async def _watch(self, client: Client, watched: socket.socket) -> None:
        loop, can_watch = asyncio.get_running_loop(), True
        try:
            loop.add_reader(watched, self._read, client)
        except NotImplementedError:  # Windows' loop, which engines need
            can_watch = False
        try:
            while not self._ended.done():
                if can_watch:
                    await asyncio.wait([self._ended], timeout=UPKEEP_S)
                else:
                    await asyncio.wrap_future(_in_thread(partial(select.select, [watched], [], [], UPKEEP_S)))
                    self._read(client)
                client.loop_write()
                if client.loop_misc():
                    self._end(_LOST)
        finally:
            if can_watch:
                loop.remove_reader(watched)

    def _read(self, client: Client) -> None:
        """What is left of a TLS record is no longer in the socket, so nothing else would wake us for it."""
        try:
            while not client.loop_read() and getattr(client.socket(), "pending", int)():
                pass
        except Exception as error:
            self._end(f"it does not speak MQTT: {error}")
        while self._heard:
            self._heard.pop(0)()
        if client.socket() is None:
            self._end(_LOST)

    def _end(self, why: str) -> None:
        if not self._ended.done():
            self._ended.set_result(why)

    def _disconnect(self) -> None:
        client, self._client, self.is_ready = self._client, None, False
        for waiting in (self._unsubscribed, self._subscribing, self._heard):
            waiting.clear()
        if client:
            client.disconnect()
        while self._routes:
            peer, route = self._routes.popitem()
            peer.detach(route)

    def _greeted(self, code: ReasonCode) -> None:
        """A broker whose rules bar our topics lets us connect all the same, so we first talk to ourselves."""
        if code.is_failure:
            self._end(str(code).lower())
        elif self._client:
            self._client.subscribe(self._echo_topic)
            self._deadline.cancel()
            why = f"it does not pass on messages under {TOPIC_ROOT}"
            self._deadline = asyncio.get_running_loop().call_later(ECHO_S, self._end, why)

    def _subscribe(self) -> None:
        while self._client and self._unsubscribed:
            peers = [peer for peer in self._unsubscribed[:TOPICS_AT_ONCE] if peer.is_open]
            del self._unsubscribed[:TOPICS_AT_ONCE]
            if peers:
                _, request = self._client.subscribe([(_name(peer.channel.topic_in), 0) for peer in peers])
                self._subscribing[request] = peers

    def _subscribed(self, request: int) -> None:
        if not self.is_ready:
            self._publish(self._echo_topic, b"\0")
        for peer in self._subscribing.pop(request, ()):
            if peer.is_open:
                self._routes[peer] = _RelayRoute(self._publish, _name(peer.channel.topic_out))
                peer.attach(self._routes[peer])

    def _take(self, message: MQTTMessage) -> None:
        with suppress(ValueError):
            if self.is_ready:
                if peer := self.find(bytes.fromhex(message.topic.removeprefix(TOPIC_ROOT))):
                    peer.deliver(bytes(message.payload))
            elif self._client and message.topic == self._echo_topic:
                self._deadline.cancel()
                self._client.unsubscribe(self._echo_topic)
                self.is_ready, self.trouble = True, ""
                self._unsubscribed = [peer for peers in self.peers.values() for peer in peers]
                self._subscribe()

    def _publish(self, topic: str, packet: bytes) -> None:
        if client := self._client:
            self._backlog = self._backlog + 1 if client.want_write() else 0
            if self._backlog < MAX_QUEUED:
                client.publish(topic, packet)
