"""One connection to an MQTT broker. A channel's packets go at QoS 0, as it makes up for whatever is lost.
Mailboxes are retained, and go at QoS 1.

Our own event loop drives paho, so a move is written at once. Only connecting takes a thread.
"""

import asyncio
import math
import secrets
import select
import socket
import ssl
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property, partial
from typing import TypeVar

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from pawnbridge.opponents.friend.channel import MAX_PACKET_BYTES, TOPIC_BYTES
from pawnbridge.opponents.friend.endpoints import Relay
from pawnbridge.opponents.friend.transport.peer import PeerConnection, Route, Transport
from pawnbridge.opponents.friend.transport.retained import RetainedTopics
from pawnbridge.opponents.friend.transport.tcp import FIRST_PAUSE_S, LONGEST_PAUSE_S
from pawnbridge.support.addresses import describe
from pawnbridge.support.backoff import Backoff
from pawnbridge.support.tasks import race
from pawnbridge.support.text import printable

TOPIC_ROOT = "pawnbridge/1/"
ANSWER_S = 5
ECHO_S = 5
UNTRUSTED_PAUSE_S = 30  # a certificate is seldom mended sooner
KEEPALIVE_S = 15
UPKEEP_S = 1
MAX_QUEUED = 256
TOPICS_AT_ONCE = 100  # about 5 kB, which is under the packet limit that docs/relay.md sets
READS_AT_ONCE = 15
WRITES_AT_ONCE = 15  # paho holds back what is over 20
MAX_HANG_UPS = 2  # in a row, each at a retained message
MAX_MISSES = 3
FIRST_REST_S, LONGEST_REST_S = 15, 3600  # before a broker that hangs up is offered another

T = TypeVar("T")


class RelayConnection(Transport):
    def __init__(self, relay: Relay) -> None:
        super().__init__(relay)
        self._relay = relay
        self._client: Client | None = None
        self._routes: dict[PeerConnection, Route] = {}
        self._backlog = 0
        self.keeps_nothing = False  # it refuses retained messages
        self._has_kept = False
        self._readers: dict[RetainedTopics, None] = {}
        self._watching: dict[bytes, list[RetainedTopics]] = {}
        self._echo: tuple[str, bytes, asyncio.Event] | None = None
        self._is_writing, self._hang_ups, self._misses, self._rests_until = False, 0, 0, -math.inf
        self._task = asyncio.create_task(self._stay_connected())

    @property
    def is_used(self) -> bool:
        return bool(self.peers or self._readers)

    def watch(self, reader: RetainedTopics) -> None:
        self._readers[reader] = None
        for topic in reader.topics:
            self._watching.setdefault(topic, []).append(reader)
        self.wake.set()

    def unwatch(self, reader: RetainedTopics) -> None:
        del self._readers[reader]
        for topic in reader.topics:
            self._watching[topic].remove(reader)
            if not self._watching[topic]:
                del self._watching[topic]
                if self._client:
                    self._client.unsubscribe(_name(topic))
        if not self.is_used:
            self.close()

    def remove(self, peer: PeerConnection) -> None:
        self._routes.pop(peer, None)
        super().remove(peer)
        if self._client and peer.channel.topic_in not in self.peers:
            self._client.unsubscribe(_name(peer.channel.topic_in))

    async def _stay_connected(self) -> None:
        backoff = Backoff(FIRST_PAUSE_S, LONGEST_PAUSE_S)
        while True:
            connecting, is_untrusted = _in_thread(self._connect), False
            try:
                self._client = client = await asyncio.wrap_future(connecting)
                await race(self._converse(client), _pump(client))
            except OSError as error:
                is_untrusted = isinstance(error, ssl.SSLCertVerificationError)
                self._is_writing &= not isinstance(error, TimeoutError)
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
            self._note_hang_up()
            for reader in list(self._readers):
                if reader in self._readers:
                    reader.note_lost(self)
            await (asyncio.sleep(UNTRUSTED_PAUSE_S) if is_untrusted else backoff.pause())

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

        async def answer(longest_s: float = ANSWER_S) -> None:
            async with asyncio.timeout(longest_s):
                await answers.get()

        client.on_connect, client.on_message = on_connect, lambda *_: answers.put_nowait(None)
        client.on_subscribe = lambda *_: answers.put_nowait(None)
        await answer()
        # A broker whose rules bar our topics lets us connect all the same, and then says nothing.
        client.subscribe(echo := _name(secrets.token_bytes(TOPIC_BYTES)))
        await answer()
        client.publish(echo, b"\0")
        try:
            await answer(ECHO_S)
        except TimeoutError:
            raise OSError(f"it does not pass on messages under {TOPIC_ROOT}") from None
        client.on_message, self.is_ready, self.trouble = on_message, True, ""

        async def subscribe(topics: list[bytes]) -> None:
            client.subscribe([(_name(topic), 0) for topic in topics])
            await answer()

        async def read(readers: list[RetainedTopics]) -> None:
            """A broker serves what it has retained before anything later, so our echo marks the end of it."""
            for reader in readers:
                reader.copies[self].arrived.clear()
            await subscribe([topic for reader in readers for topic in reader.topics])
            self._echo = (echo, secrets.token_bytes(8), arrived := asyncio.Event())
            client.publish(echo, self._echo[1])
            async with asyncio.timeout(ECHO_S):
                await arrived.wait()

        while True:
            self.wake.clear()
            lacking = [peer for peers in self.peers.values() for peer in peers if peer not in self._routes]
            if batch := lacking[:TOPICS_AT_ONCE]:
                await subscribe([peer.channel.topic_in for peer in batch])
                for peer in batch:
                    if peer.is_open:
                        self._routes[peer] = Route(partial(self._publish, _name(peer.channel.topic_out)))
                        peer.attach(self._routes[peer])
            wait_s = await self._keep_retained(client, read)
            if not batch:
                with suppress(TimeoutError):
                    async with asyncio.timeout(wait_s):
                        await self.wake.wait()

    async def _keep_retained(
        self, client: Client, read: Callable[[list[RetainedTopics]], Awaitable[None]]
    ) -> float | None:
        """Reads and writes what is due, and returns how long nothing more is."""
        now = time.monotonic()
        due_at = {
            (reader, topic): max(at, self._rests_until)
            for reader in self._readers
            for topic, at in reader.due_at(self).items()
        }
        due = [key for key, at in due_at.items() if at <= now][:WRITES_AT_ONCE]
        written = [(reader, topic, reader.wanted[topic]) for reader, topic in due]
        unread = [reader for reader in self._readers if not reader.copies[self].is_read][:READS_AT_ONCE]
        if not (readers := list(dict.fromkeys([*unread, *(reader for reader, _ in due)]))):
            return min(due_at.values()) - now if due_at else None
        self._is_writing = bool(written)
        for reader, topic, message in written:
            reader.note_try(self, topic)
            client.publish(_name(topic), message, qos=1, retain=True)
        await read(readers)
        self._is_writing, self._hang_ups = False, 0 if written else self._hang_ups
        # A broker acknowledges what it will not keep too, so only reading a message back confirms it.
        if kept := [
            topic in reader.copies[self].kept
            for reader, topic, message in written
            if message and reader.copies
        ]:
            self._misses = 0 if any(kept) else self._misses + 1
            self._has_kept |= any(kept)
            self.keeps_nothing = self._misses >= MAX_MISSES and not self._has_kept
        for reader in readers:
            if reader in self._readers:
                reader.note_read(self)
        return 0

    def _note_hang_up(self) -> None:
        """MQTT 3.1.1 gives a broker no other way to refuse. The channel can use it all the same."""
        self._hang_ups += self._is_writing
        if self._is_writing and self._hang_ups >= MAX_HANG_UPS:
            # A cluster that is choosing a leader hangs up too, so the first rests are short.
            rest_s = min(FIRST_REST_S * 2 ** (self._hang_ups - MAX_HANG_UPS), LONGEST_REST_S)
            self.keeps_nothing, self._rests_until = not self._has_kept, time.monotonic() + rest_s
        self._is_writing = False

    def _take(self, message: MQTTMessage) -> None:
        if self._echo and self._echo[:2] == (message.topic, message.payload):
            self._echo[2].set()
        with suppress(ValueError):
            topic, payload = bytes.fromhex(message.topic.removeprefix(TOPIC_ROOT)), bytes(message.payload)
            if peer := self.find(topic):
                peer.deliver(payload)
            for reader in list(self._watching.get(topic, ())):
                if reader in self._readers:
                    reader.take(self, topic, payload[: MAX_PACKET_BYTES + 1], is_retained=message.retain)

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
