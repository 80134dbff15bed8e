"""A serial port: USB, RS-232 or Bluetooth classic.

An ESP32's adapter holds it in reset while RTS is up and DTR is down. So DTR rises first and falls last.
"""

import errno
import os
import sys
from contextlib import suppress

import serial
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from pawnbridge.boards.links.base import BoardAbsent, LinkError, ThreadedLink

PLATFORM: str = sys.platform
READ_S = 0.1
WRITE_S = 3.0
SHARED_SERIAL_NUMBERS = (None, "", "0001")
TRIES_ON_A_LOOKALIKE = 3


def describe_port(port: str) -> ListPortInfo | None:
    """What the system knows of a port, given by its own name or by a symbolic link."""
    names = {port.casefold(), os.path.realpath(port).casefold()}
    return next((info for info in list_ports.comports() if info.device.casefold() in names), None)


def _ports_like(known: ListPortInfo) -> list[ListPortInfo]:
    identity = known.vid, known.pid, known.serial_number
    return [info for info in list_ports.comports() if (info.vid, info.pid, info.serial_number) == identity]


def _set_lines(device: serial.Serial, raised: bool) -> None:
    with suppress(OSError):  # a pty has no such lines
        for line in ("dtr", "rts") if raised else ("rts", "dtr"):
            setattr(device, line, raised)


class SerialLink(ThreadedLink[serial.Serial]):
    """A USB device is found again by its id and serial number, under whatever name it returns.

    Cheap adapters share those, so what turns up may be another device, which each opening restarts.
    It gets a few tries, and is then left alone until it is unplugged.
    """

    def __init__(self, port: str, baud: int = 115200, dtr: bool = True) -> None:
        super().__init__(port)
        self._baud, self._dtr = baud, dtr
        self._usb: ListPortInfo | None = None
        self._sockets_of_twins: set[str | None] = set()
        self._tries: dict[str, int] | None = None  # by port, from an unplugging until the board answers

    def confirm(self) -> None:
        self._tries = None

    async def retune(self, baud: int, dtr: bool) -> None:
        """For probing. The port stays open and RTS goes with DTR, so that nothing behind it restarts."""

        def apply(device: serial.Serial) -> None:
            device.apply_settings({"baudrate": baud})
            _set_lines(device, dtr)

        await self._use(apply)

    def _connect(self) -> serial.Serial:
        port = self._find_again(self._usb) if self._usb else self.name
        try:
            device = serial.Serial(None, self._baud, timeout=READ_S, write_timeout=WRITE_S, exclusive=True)
            # Windows may raise the two at different moments. Other systems raise them together, unasked.
            device.port = port
            device.dtr = device.rts = PLATFORM != "win32"
            device.open()
        except Exception as error:
            raise _explain(port, error) from error
        with suppress(OSError):
            device.dtr, device.rts = self._dtr, True
        if self._tries is not None:
            self._tries[port] += 1
        if not self._usb and (info := describe_port(port)) and info.vid is not None:
            self._usb = info
            # Those plugged in beside ours are not ours.
            self._sockets_of_twins = {twin.location for twin in _ports_like(info)} - {info.location}
        return device

    def _disconnect(self, device: serial.Serial) -> None:
        _set_lines(device, False)  # or Windows drops DTR first
        device.close()

    def _find_again(self, known: ListPortInfo) -> str:
        ports = [info for info in _ports_like(known) if info.location not in self._sockets_of_twins]
        if known.serial_number in SHARED_SERIAL_NUMBERS and (not ports or self._tries is not None):
            tries = self._tries = {info.device: (self._tries or {}).get(info.device, 0) for info in ports}
            ports = [info for info in ports if tries[info.device] < TRIES_ON_A_LOOKALIKE]
        if not ports:
            raise BoardAbsent(f"The board that was on {self.name} is unplugged. Plug it in again.")
        return min(ports, key=lambda info: (info.location != known.location, info != known)).device

    def _receive(self, device: serial.Serial) -> bytes:
        first = device.read(1)
        return first + device.read(device.in_waiting) if first else b""

    def _send(self, device: serial.Serial, data: bytes) -> None:
        try:
            device.write(data)
        except serial.SerialTimeoutException:
            device.reset_output_buffer()  # or closing would wait for these bytes too
            raise


def _explain(port: str, error: Exception) -> LinkError:
    # On Windows pyserial gives the cause only as text, and a busy port as a denied one.
    code, text = getattr(error, "errno", None), str(error)
    if code in (errno.ENOENT, errno.ENODEV, errno.ENXIO) or "FileNotFoundError" in text:
        return BoardAbsent(
            f"There is no port {port}. Plug the board in; `pawnbridge boards` lists the ports."
        )
    if code in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in text:
        return LinkError(f"{port} is in use. Close the other program, which may be another pawnbridge.")
    if code in (errno.EACCES, errno.EPERM):
        return LinkError(f"You have no permission to open {port}. Run `pawnbridge setup` to get it.")
    if code in (errno.EHOSTDOWN, errno.EHOSTUNREACH, errno.ETIMEDOUT, errno.EIO):
        return BoardAbsent(f"The board on {port} is out of reach. Switch it on.")
    return LinkError(f"{port} does not work as a serial port ({text}). `pawnbridge boards` lists the ports.")
