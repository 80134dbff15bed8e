"""Packets over TCP: each has a two-byte length, and the dialler's first is the topic that it writes to."""

import asyncio
import random
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import cast

from pawnbridge.opponents.friend.channel import MAX_PACKET_BYTES, SILENCE_S
from pawnbridge.opponents.friend.transport.peer import PeerConnection, Route, Transport
from pawnbridge.support import addresses
from pawnbridge.support.addresses import Address

CONNECT_S = 3
REBIND_S = 1
FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.1, 1.5  # between dials, while a player waits
IDLE_DIALS_PER_S = 10  # over all the addresses that no player waits for
LONGEST_IDLE_PAUSE_S = 10
DIALS_AT_ONCE = 8  # to one address, well within its limit of strangers
MAX_STRANGERS = 32
MAX_UNSENT_BYTES = 256 * 1024


class TcpConnection(asyncio.Protocol, Route):
    """It lasts only as long as the peer keeps proving itself."""

    def __init__(self, owner: "TcpTransport", peer: PeerConnection | None = None) -> None:
        super().__init__(self._send)
        self.peer, self._owner = peer, owner
        self.is_proven = self._is_closed = False
        self.decided = asyncio.Event()  # it is proven, or closed
        self._buffer = b""
        self._socket: asyncio.Transport | None = None
        self._deadline: asyncio.TimerHandle | None = None
        owner.connections[self] = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        if self._is_closed:
            transport.close()
            return
        self._socket = cast(asyncio.Transport, transport)
        self.expect(CONNECT_S if self.peer else SILENCE_S)
        if self.peer:
            self.send(self.peer.channel.topic_out)
            self.peer.attach(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self.close()
        if self.peer and self._socket:
            self.peer.detach(self)

    def data_received(self, data: bytes) -> None:
        buffer, start = self._buffer + data, 0
        while len(buffer) - start >= 2 and not self._is_closed:
            size = int.from_bytes(buffer[start : start + 2])
            if not 0 < size <= MAX_PACKET_BYTES:
                self.close()
            elif start + 2 + size > len(buffer):
                break
            else:
                self._take(buffer[start + 2 : start + 2 + size])
                start += 2 + size
        self._buffer = buffer[start:]

    def _send(self, packet: bytes) -> None:
        out = self._socket
        if out and not out.is_closing() and out.get_write_buffer_size() < MAX_UNSENT_BYTES:
            out.write(len(packet).to_bytes(2) + packet)

    def expect(self, silence_s: float) -> None:
        if self._deadline:
            self._deadline.cancel()
        if not self._is_closed:
            self._deadline = asyncio.get_running_loop().call_later(silence_s, self.close)

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self.expect(0)
            self.decided.set()
            del self._owner.connections[self]
            if self._socket:
                self._socket.abort()
            if self.is_proven:
                self._owner.wake.set()

    def _take(self, packet: bytes) -> None:
        if self.peer is None:
            self.peer = self._owner.find(packet)
            if self.peer:
                self.peer.attach(self)
            else:
                self.close()
        elif self.peer.deliver(packet):
            self.is_proven = True
            self.decided.set()
            self.expect(self.peer.channel.silence_s)


class TcpTransport(Transport):
    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self.address = address
        self.connections: dict[TcpConnection, None] = {}  # the oldest first

    def remove(self, peer: PeerConnection) -> None:
        self._hang_up(lambda connection: connection.peer is peer)
        super().remove(peer)

    def close(self) -> None:
        super().close()
        self._hang_up(lambda _: True)

    def _hang_up(self, is_meant: Callable[[TcpConnection], bool]) -> None:
        for connection in list(filter(is_meant, self.connections)):
            connection.close()


class TcpListener(TcpTransport):
    """A port belongs to whoever bound it. If it is busy, this tries again until it is free."""

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._socket: socket.socket | None = None
        self._server: asyncio.Server | None = None
        self.bind()
        self._task = asyncio.create_task(self._serve())

    def bind(self) -> socket.socket | None:
        """The port's socket, if it is ours now."""
        try:
            self._socket = self._socket or addresses.listening_socket(self.address)
            self.address, self.trouble = Address(self.address.host, self._socket.getsockname()[1]), ""
        except OSError as error:
            self.trouble = addresses.describe(error)
        return self._socket

    def add(self, peer: PeerConnection) -> None:
        super().add(peer)
        peers = self.peers[topic := peer.channel.topic_in]
        if len(peers) > 1:  # whoever dialled an older one must dial again
            self._hang_up(lambda each: each.peer in peers and each.peer is not self.find(topic))

    def close(self) -> None:
        super().close()
        if bound := self._server or self._socket:
            bound.close()

    async def _serve(self) -> None:
        while not (bound := self.bind()):
            await asyncio.sleep(REBIND_S)
        loop = asyncio.get_running_loop()
        self._server = await loop.create_server(self._accept, sock=bound, start_serving=False)
        await self._server.start_serving()

    def _accept(self) -> TcpConnection:
        strangers = [each for each in self.connections if not each.is_proven]
        if len(strangers) >= MAX_STRANGERS:
            # The oldest makes way, and one that knows no topic goes before one that does.
            min(strangers, key=lambda stranger: stranger.peer is not None).close()
        return TcpConnection(self)


class TcpDialer(TcpTransport):
    """Keeps a connection for each peer. While nothing listens there, one dial stands for them all."""

    def __init__(self, address: Address, redialling: set["TcpDialer"]) -> None:
        """The dialers that lack a connection are in `redialling`, and share the budget."""
        super().__init__(address)
        self._redialling = redialling
        self._task = asyncio.create_task(self._keep_dialling())
        self._task.add_done_callback(lambda _: redialling.discard(self))

    async def _keep_dialling(self) -> None:
        loop, pause_s = asyncio.get_running_loop(), FIRST_PAUSE_S
        slot = random.randrange(8) / 8  # dialers wake in a few groups: neither all at once, nor each alone
        while True:
            self.wake.clear()
            waiting, count = self._unconnected(), 1
            while waiting and all(await asyncio.gather(*map(self._dial, waiting[:count]))):
                waiting, count = waiting[count:], DIALS_AT_ONCE
            wait_s: float | None = None
            if not (waiting := self._unconnected()):
                self._redialling.discard(self)
            elif waiting[0].channel.is_idle:
                self._redialling.add(self)
                round_s = len(self._redialling) / IDLE_DIALS_PER_S
                round_s = min(max(round_s, LONGEST_PAUSE_S), LONGEST_IDLE_PAUSE_S)
                wait_s = round_s - (loop.time() + slot * round_s) % round_s
            else:
                wait_s, pause_s = pause_s, min(2 * pause_s, LONGEST_PAUSE_S)
            with suppress(TimeoutError):
                async with asyncio.timeout(wait_s):
                    await self.wake.wait()
                pause_s = FIRST_PAUSE_S
                await asyncio.sleep(FIRST_PAUSE_S / 10)

    def _unconnected(self) -> list[PeerConnection]:
        """Those that a player waits for come first."""
        connected = {connection.peer for connection in self.connections}
        peers = (peer for topic in self.peers if (peer := self.find(topic)) and peer not in connected)
        return sorted(peers, key=lambda peer: peer.channel.is_idle)

    async def _dial(self, peer: PeerConnection) -> bool:
        """Whether anything listens there."""
        if not peer.is_open:
            return True
        connection = TcpConnection(self, peer)
        try:
            async with asyncio.timeout(CONNECT_S):
                loop = asyncio.get_running_loop()
                await loop.create_connection(lambda: connection, self.address.host, self.address.port)
        except OSError as error:
            self.trouble = addresses.describe(error)
            connection.close()
            return False
        self.trouble = ""
        await connection.decided.wait()
        return True
