"""A secure channel, and the routes that reach its other end. Every packet goes out on all of them."""

import asyncio
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from nacl.signing import SigningKey

from pawnbridge.errors import Refused
from pawnbridge.opponents.friend.channel import ChannelHandler, SecureChannel
from pawnbridge.opponents.friend.endpoints import Endpoints

TICK_S = 0.5

OnFailure = Callable[[Exception], None]


class Route:
    """One way to one peer."""

    def __init__(self, send: Callable[[bytes], None]) -> None:
        self.send = send

    def expect(self, silence_s: float) -> None:
        """The peer will not be silent for longer than this while the route works."""


class Transport:
    """A port, an address to dial or a relay. It gives its peers routes, and closes with the last peer."""

    _task: asyncio.Task[None]

    def __init__(self, name: object) -> None:
        self.name, self.trouble = name, ""
        self.is_ready = False  # only a relay ever is
        self.peers: dict[bytes, list[PeerConnection]] = {}  # by the topic that they read
        self.wake = asyncio.Event()  # a peer may need a route now

    @property
    def is_used(self) -> bool:
        return bool(self.peers)

    def add(self, peer: "PeerConnection") -> None:
        self.peers.setdefault(peer.channel.topic_in, []).append(peer)
        self.wake.set()

    def remove(self, peer: "PeerConnection") -> None:
        topic = peer.channel.topic_in
        self.peers[topic].remove(peer)
        if not self.peers[topic]:
            del self.peers[topic]
        if not self.is_used:
            self.close()

    def find(self, topic: bytes) -> "PeerConnection | None":
        """Challenges to one friend share a topic. The newest that a player waits on gets it."""
        return min(reversed(self.peers.get(topic, [])), key=lambda peer: peer.channel.is_idle, default=None)

    def close(self) -> None:
        self._task.cancel()


class PeerConnection:
    """While it is idle, it wakes only for a packet or for the channel's next deadline."""

    def __init__(
        self,
        secret: bytes,
        hosting: bool,
        key: SigningKey,
        peer: bytes | None,
        handler: ChannelHandler,
        failed: OnFailure,
    ) -> None:
        self.channel = SecureChannel(secret, hosting, key, peer, self._transmit, handler)
        self.endpoints = Endpoints()
        self.transports: list[Transport] = []
        self.is_open = True
        self._failed = failed
        self._routes: list[Route] = []
        self._timer: asyncio.TimerHandle | None = None

    def close(self) -> None:
        """Nothing more is heard or said, from this very moment."""
        self.is_open = False
        if self._timer:
            self._timer.cancel()
        while self.transports:
            self.transports.pop().remove(self)

    def set_idle(self, is_idle: bool) -> None:
        if is_idle != self.channel.is_idle:
            self._guard(self.channel.set_idle, is_idle)
            for route in self._routes:
                route.expect(self.channel.silence_s)
            for transport in () if is_idle else self.transports:
                transport.wake.set()

    def attach(self, route: Route) -> None:
        self._routes.append(route)
        self._guard(self.channel.speak_up)

    def detach(self, route: Route) -> None:
        self._routes.remove(route)
        if not self._routes:
            self._guard(self.channel.hang_up)

    def deliver(self, packet: bytes) -> bool:
        """Returns whether the packet was certainly the peer's, and new."""
        return bool(self._guard(self.channel.receive, packet))

    @contextmanager
    def acting(self) -> Iterator[None]:
        """After a failure the connection falls silent, as what is in memory may never have been stored."""
        if not self.is_open:
            raise Refused("This game has stopped.")
        try:
            yield
        except Refused:
            raise
        except Exception as error:
            self.close()
            self._failed(error)
            raise
        self._set_timer()

    def _guard(self, step: Callable[..., object], *arguments: object) -> object:
        """Gives the step the time. A failure goes to `failed`, never to a transport that others share."""
        with suppress(Exception), self.acting():
            return step(*arguments, time.monotonic())
        return None

    def _set_timer(self) -> None:
        due_at = self.channel.due_at if self._routes else math.inf
        if not self.channel.is_idle:
            due_at = min(due_at, time.monotonic() + TICK_S)
        if self.is_open and due_at < (self._timer.when() if self._timer else math.inf):
            if self._timer:
                self._timer.cancel()
            self._timer = asyncio.get_running_loop().call_at(max(due_at, 0), self._tick)

    def _tick(self) -> None:
        self._timer = None
        self._guard(self.channel.tick)

    def _transmit(self, packet: bytes) -> None:
        for route in self._routes:
            route.send(packet)
