"""A link, and the wires that reach its other end just now. Every packet goes out on all of them."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nacl.signing import SigningKey

from pawnbridge.errors import Refused
from pawnbridge.opponents.friend.channel import ChannelHandler, SecureChannel

TICK_S = 0.5
QUIET_TICK_S = 2
Wire = Callable[[bytes], None]


class PeerConnection:
    def __init__(
        self, secret: bytes, hosting: bool, key: SigningKey, peer: bytes | None, handler: ChannelHandler
    ) -> None:
        self.channel = SecureChannel(secret, hosting, key, peer, self._transmit, handler)
        self.on_tick: Callable[[], None] = lambda: None
        self._wires: list[Wire] = []
        self._failure: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._open = True

    async def keep(self) -> None:
        """Runs until cancelled, or raises what has gone wrong in the room."""
        try:
            while not self._failure.done():
                await asyncio.wait([self._failure], timeout=QUIET_TICK_S if self.channel.quiet else TICK_S)
                self._guard(self._tick)
            raise self._failure.result()
        finally:
            self.close()

    def close(self) -> None:
        """Nothing more is heard or said, from this very moment."""
        self._open = False

    def attach(self, wire: Wire) -> None:
        self._wires.append(wire)
        self._guard(lambda: self.channel.speak_up(time.monotonic()))

    def detach(self, wire: Wire) -> None:
        self._wires.remove(wire)
        if not self._wires:
            self._guard(lambda: self.channel.hang_up(time.monotonic()))

    def deliver(self, packet: bytes) -> bool:
        """Returns whether the packet was certainly the peer's, and new."""
        return bool(self._guard(lambda: self.channel.receive(packet, time.monotonic())))

    @contextmanager
    def acting(self) -> Iterator[None]:
        """After a failure the room falls silent, as what is in memory may never have been stored."""
        if not self._open:
            raise Refused("This game has stopped.")
        try:
            yield
        except Refused:
            raise
        except Exception as error:
            self._fail(error)
            raise

    def _guard(self, step: Callable[[], object]) -> object:
        try:
            return step() if self._open else None
        except Exception as error:
            self._fail(error)
            return None

    def _fail(self, error: Exception) -> None:
        if self._open:
            self._open = False
            self._failure.set_result(error)

    def _tick(self) -> None:
        self.channel.tick(time.monotonic())
        self.on_tick()

    def _transmit(self, packet: bytes) -> None:
        for wire in self._wires:
            wire(packet)
