"""Classic Bluetooth's serial channel, for boards that have both kinds of Bluetooth.

BlueZ prefers classic Bluetooth for such a board, finds no profile for it there, and gives up. Forced to use
LE, it shows none of the board's services. The same bytes pass over RFCOMM.
"""

import errno
import socket
from typing import Any

from pawnbridge.boards.links.base import BoardAbsent, Link, LinkError, ThreadedLink
from pawnbridge.boards.links.ble import BleLink, LeUnusable

CONNECT_S = 15.0
READ_S = 0.1


def is_offered() -> bool:
    """macOS has no such sockets, and some builds of Python leave them out."""
    return hasattr(socket, "BTPROTO_RFCOMM")


def dial(address: str, channel: int) -> socket.socket:
    names = vars(socket)  # the type stubs have these on some platforms only
    connection = socket.socket(names["AF_BLUETOOTH"], socket.SOCK_STREAM, names["BTPROTO_RFCOMM"])
    try:
        connection.settimeout(CONNECT_S)
        connection.connect((address, channel))
    except OSError:
        connection.close()
        raise
    return connection


class RfcommLink(ThreadedLink[Any]):
    def __init__(self, name: str, address: str, channel: int) -> None:
        super().__init__(name)
        self._lost = f"The connection to {name} is gone. Is the board still on, and near?"
        self._address, self._channel = address, channel

    def _connect(self) -> socket.socket:
        lead = f"{self.name} is on, but this computer cannot use its Bluetooth LE"
        if not is_offered():
            raise LinkError(
                f"{lead}, and this Python has no classic Bluetooth. Use its USB cable, or run "
                f"`sudo rfcomm bind 0 {self._address} {self._channel}` and name the board's kind "
                "with the port /dev/rfcomm0."
            )
        try:
            connection = dial(self._address, self._channel)
        except OSError as error:
            if error.errno in (errno.EACCES, errno.EPERM, errno.ECONNREFUSED):
                advice = "Pair it in the computer's Bluetooth settings, or use its USB cable."
            elif error.errno == errno.EBUSY:
                advice = "Close the other program that is using it."
            else:
                advice = "Bring it closer, or use its USB cable."
            cause = error.strerror or error
            raise LinkError(f"{lead}, and classic Bluetooth failed ({cause}). {advice}") from error
        connection.settimeout(READ_S)
        return connection

    def _receive(self, device: socket.socket) -> bytes:
        try:
            data = device.recv(4096)
        except TimeoutError as error:
            if error.errno:  # the radio's own time-out
                raise
            return b""
        if not data:
            raise BoardAbsent(self._lost)
        return data

    def _send(self, device: socket.socket, data: bytes) -> None:
        device.sendall(data)


class DualModeLink(Link):
    """Tries LE at each opening, which also shows whether the board is on, and then RFCOMM."""

    def __init__(self, over_le: BleLink, channel: int) -> None:
        super().__init__(over_le.name, "")
        self._over_le, self._channel = over_le, channel
        self._current: Link = over_le

    async def open(self) -> None:
        await self.close()
        self._current = self._over_le
        try:
            await self._over_le.open()
        except LeUnusable as error:
            await self._over_le.close()
            self._current = RfcommLink(self.name, error.address, self._channel)
            await self._current.open()

    async def read(self) -> bytes:
        return await self._current.read()

    async def write(self, data: bytes) -> None:
        await self._current.write(data)

    async def close(self) -> None:
        await self._current.close()
