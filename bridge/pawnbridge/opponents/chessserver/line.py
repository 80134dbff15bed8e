"""One TCP connection at a time, accepted or dialled."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from pawnbridge.errors import PawnbridgeError
from pawnbridge.support.addresses import Address, describe, listening_socket

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Connect = Callable[[], Awaitable[Connection]]

DIAL_TIMEOUT_S = 4
REDIAL_S = 0.5
PROBE_S = 5
PROBES = 3


async def dial(address: Address, note_trouble: Callable[[str], None]) -> Connection:
    while True:
        try:
            async with asyncio.timeout(DIAL_TIMEOUT_S):
                reader, writer = await asyncio.open_connection(address.host, address.port)
            return reader, _probed(writer)
        except OSError as error:
            note_trouble(describe(error))
        await asyncio.sleep(REDIAL_S)


@asynccontextmanager
async def listening(address: Address) -> AsyncIterator[tuple[Address, Connect]]:
    """Gives the real address, and a way to take the next client. Others are turned away until it closes."""
    waiting: asyncio.Queue[Connection] = asyncio.Queue()
    client: asyncio.StreamWriter | None = None

    def admit(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, retried: bool = False) -> None:
        nonlocal client
        if client is None or (client.is_closing() and server.is_serving() and not writer.is_closing()):
            client = _probed(writer)
            waiting.put_nowait((reader, writer))
        elif retried:
            writer.close()
        else:  # it may be the same client, whose old connection has yet to be seen to close
            asyncio.get_running_loop().call_later(REDIAL_S, admit, reader, writer, True)

    try:
        server = await asyncio.start_server(admit, sock=listening_socket(address))
    except OSError as error:
        raise PawnbridgeError(
            f"Cannot listen on {address} ({describe(error)}). Free that port, or choose another address."
        ) from error
    try:
        yield Address(address.host, server.sockets[0].getsockname()[1]), waiting.get
    finally:
        server.close()
        if client:
            client.close()


def _probed(writer: asyncio.StreamWriter) -> asyncio.StreamWriter:
    """The protocol has no heartbeat, so TCP's own must notice a peer that has vanished."""
    connection = writer.get_extra_info("socket")
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in {
        "TCP_KEEPIDLE": PROBE_S,
        "TCP_KEEPALIVE": PROBE_S,  # the same, on macOS
        "TCP_KEEPINTVL": PROBE_S,
        "TCP_KEEPCNT": PROBES,
        "TCP_USER_TIMEOUT": PROBE_S * (PROBES + 1) * 1000,
    }.items():
        if hasattr(socket, name):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return writer
