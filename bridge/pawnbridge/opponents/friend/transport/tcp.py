"""Packets over TCP: each has a two-byte length, and the dialler's first is the topic that it writes to."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from pawnbridge.opponents.friend.channel import MAX_PACKET_BYTES, SILENCE_S
from pawnbridge.opponents.friend.transport.peer import PeerConnection
from pawnbridge.store.home import Home
from pawnbridge.store.locks import ProcessLock
from pawnbridge.support import addresses
from pawnbridge.support.addresses import Address
from pawnbridge.support.backoff import Backoff

CONNECT_S = 3
POLL_S = 0.5
MAX_STRANGERS = 32
MAX_UNSENT_BYTES = 256 * 1024


def redialling() -> Backoff:
    return Backoff(0.1, 1.5)


class TcpConnection(asyncio.Protocol):
    """It lasts only as long as the peer keeps proving itself."""

    def __init__(
        self, find_room: Callable[[bytes], PeerConnection | None], room: PeerConnection | None = None
    ) -> None:
        self.room, self._find_room = room, find_room
        self.proven = False
        self.closed = asyncio.Event()
        self._buffer = b""
        self._transport: asyncio.Transport | None = None
        self._deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._close_after(CONNECT_S if self.room else SILENCE_S)
        if self.closed.is_set():
            self.room = None
            transport.close()
        elif self.room:
            self.send(self.room.channel.topic_out)
            self.room.attach(self.send)

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()
        if self._deadline:
            self._deadline.cancel()
        if self.room:
            self.room.detach(self.send)

    def data_received(self, data: bytes) -> None:
        buffer, start = self._buffer + data, 0
        while len(buffer) - start >= 2 and not self.closed.is_set():
            size = int.from_bytes(buffer[start : start + 2])
            if not 0 < size <= MAX_PACKET_BYTES:
                self.close()
            elif start + 2 + size > len(buffer):
                break
            else:
                self._take(buffer[start + 2 : start + 2 + size])
                start += 2 + size
        self._buffer = buffer[start:]

    def send(self, packet: bytes) -> None:
        transport = self._transport
        if transport and not transport.is_closing() and transport.get_write_buffer_size() < MAX_UNSENT_BYTES:
            transport.write(len(packet).to_bytes(2) + packet)

    def close(self) -> None:
        self.closed.set()
        if self._transport:
            self._transport.abort()

    def _take(self, packet: bytes) -> None:
        if self.room is None:
            self.room = self._find_room(packet)
            if self.room:
                self.room.attach(self.send)
            else:
                self.close()
        elif self.room.deliver(packet):
            self.proven = True
            self._close_after(SILENCE_S)

    def _close_after(self, seconds: float) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = asyncio.get_running_loop().call_later(seconds, self.close)


async def dial(address: Address, room: PeerConnection, note_trouble: Callable[[str], None]) -> None:
    """Keeps the room connected until cancelled."""
    loop, backoff = asyncio.get_running_loop(), redialling()
    while True:
        connection = TcpConnection(lambda _: None, room)
        try:
            async with asyncio.timeout(CONNECT_S):
                await loop.create_connection(lambda: connection, address.host, address.port)  # noqa: B023
            note_trouble("")
            await connection.closed.wait()
        except OSError as error:
            note_trouble(addresses.describe(error))
        finally:
            connection.close()
        if connection.proven:
            backoff.reset()
        await backoff.pause()


class TcpListener:
    """One port, shared by the rooms of this process.

    While a player waits on it (`urgent`), it claims the port, and a daemon that only listens there lets go.
    """

    def __init__(self, home: Home, address: Address) -> None:
        """Raises OSError if asked for a free port where there can be none."""
        self._socket = None if address.port else addresses.listening_socket(address)
        self.address = Address(address.host, self._socket.getsockname()[1]) if self._socket else address
        self.ready = asyncio.Event()
        self.trouble = ""
        self.urgent = 0
        self._claim = ProcessLock(home, f"port-{self.address.port}")
        self._rooms: dict[bytes, list[PeerConnection]] = {}
        self._connections: list[TcpConnection] = []
        self._server: asyncio.Server | None = None
        self._task = asyncio.create_task(self._run())

    def add(self, room: PeerConnection) -> None:
        self._rooms.setdefault(room.channel.topic_in, []).append(room)

    def remove(self, room: PeerConnection) -> None:
        topic = room.channel.topic_in
        self._rooms[topic].remove(room)
        if not self._rooms[topic]:
            del self._rooms[topic]
        for connection in self._connections:
            if connection.room is room:
                connection.close()

    async def close(self) -> None:
        self._task.cancel()
        self._let_go()
        self._claim.release()

    async def _run(self) -> None:
        while True:
            try:
                await self._hold_or_yield()
            except OSError as error:
                self.trouble = addresses.describe(error)
            await asyncio.sleep(POLL_S)

    async def _hold_or_yield(self) -> None:
        if self.urgent:
            self._claim.take()
        else:
            self._claim.release()
        if self._claim.held_elsewhere():
            self.trouble = "another pawnbridge is playing there"
            self._let_go()
        elif not self._server:
            self._socket = self._socket or addresses.listening_socket(self.address)
            loop = asyncio.get_running_loop()
            self._server = await loop.create_server(self._accept, sock=self._socket, start_serving=False)
            await self._server.start_serving()
            self.trouble = ""
            self.ready.set()

    def _let_go(self) -> None:
        for open_one in (self._server, self._socket, *self._connections):
            if open_one:
                with suppress(OSError):
                    open_one.close()
        self._server = self._socket = None
        self.ready.clear()

    def _accept(self) -> TcpConnection:
        self._connections = [known for known in self._connections if not known.closed.is_set()]
        strangers = [known for known in self._connections if not known.proven]
        if len(strangers) >= MAX_STRANGERS:
            # The oldest makes way, and one that knows no room goes before one that does.
            min(strangers, key=lambda stranger: stranger.room is not None).close()
        self._connections.append(TcpConnection(self._find_room))
        return self._connections[-1]

    def _find_room(self, topic: bytes) -> PeerConnection | None:
        return self._rooms[topic][-1] if topic in self._rooms else None
