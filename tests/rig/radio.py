"""The firmware's own Bluetooth code, on a virtual board behind tests/rig/bluez.py.

async with RadioBoard(bluez, mtu=23) as rig:
    ...  # rig.name is on the air, rig.secret opens it, and rig.board has the pieces and the LEDs
"""

import asyncio
import errno
import uuid

from pawnboard import protocol
from pawnboard.ble import BlePort
from pawnboard.config import board_name
from pawnbridge.simulation.board import VirtualBoard
from tests.rig.bluez import Peripheral

FLAGS = {0x04: "write-without-response", 0x08: "write", 0x10: "notify"}
HANDLE = 64
QUEUE_LENGTH = 4


class Radio(Peripheral):
    """MicroPython's `bluetooth.BLE`, with its limits: short adverts, small buffers, a queue that fills up."""

    def __init__(self, mtu):
        super().__init__("", {}, mtu=mtu)
        self.in_range = True
        self.advertising = False
        self.heard = []
        self.queued = 0

    def active(self, on=None):
        if on is not None:
            self.drop()
        return bool(on)  # it is asked only after a restart

    def config(self, *, gap_name, mtu):
        self.mtu = min(self.mtu, mtu)

    def irq(self, handler):
        self._irq = handler

    def _handler(self, event, data):
        """As in MicroPython, a handler that raises is removed."""
        try:
            if self._irq:
                self._irq(event, data)
        except BaseException:
            self._irq = None

    def gatts_register_services(self, services):
        ((service, characteristics),) = services
        named = {key: [name for bit, name in FLAGS.items() if flags & bit] for key, flags in characteristics}
        self.services = {service: named}
        self._uuids, self._values, self._sizes = list(named), {}, {}
        return (tuple(range(len(named))),)

    def gatts_set_buffer(self, handle, size, append):
        self._sizes[handle] = size

    def gatts_read(self, handle):
        return self._values.pop(handle, b"")

    def gatts_notify(self, connection, handle, data):
        if not self.connected or self.queued >= QUEUE_LENGTH:
            raise OSError(errno.ENOMEM if self.connected else errno.ENOTCONN)
        self.queued += 1
        self.notify(self._uuids[handle], data)

    def gap_advertise(self, interval_us, *, adv_data, resp_data):
        assert len(adv_data) <= 31 and len(resp_data) <= 31
        fields, rest = {}, adv_data + resp_data
        while rest:
            fields[rest[1]], rest = rest[2 : rest[0] + 1], rest[rest[0] + 1 :]
        self.name, self.advertised = fields[0x09].decode(), [str(uuid.UUID(bytes=fields[0x07][::-1]))]
        self.advertising = self.in_range

    def gap_disconnect(self, connection):
        if not self.connected:
            raise OSError(errno.ENOTCONN)
        asyncio.get_running_loop().call_soon(self.drop)

    def on_connect(self):
        self.advertising = False
        self._handler(1, (HANDLE, 0, b""))
        if self.mtu > 23:
            self._handler(21, (HANDLE, self.mtu))

    def on_disconnect(self):
        self._handler(2, (HANDLE, 0, b""))

    def on_write(self, characteristic, data):
        handle = self._uuids.index(characteristic)
        self.heard.append(data)
        self._values[handle] = data[: self._sizes.get(handle, 20)]
        self._handler(3, (HANDLE, handle))


class RadioBoard:
    def __init__(self, bluez, mtu=247, secret=bytes(range(32))):
        self.board = VirtualBoard()
        self.board.chip.save(protocol.FILE_NAMES[protocol.SECRET], secret)
        self.name, self.secret = board_name(self.board.chip.unique_id), secret
        self.radio = bluez.add(Radio(mtu))

    async def __aenter__(self):
        self.reboot()
        self._running = asyncio.create_task(self._run())
        return self

    async def __aexit__(self, *_):
        self._running.cancel()
        await asyncio.wait([self._running])

    def reboot(self):
        self.board.chip.ports[1:] = [BlePort(self.radio, str, self.name)]
        self.board.chip.reboot()

    def leave_range(self):
        self.radio.in_range = False
        self.radio.drop()

    def come_back(self):
        self.radio.in_range = self.radio.advertising = True

    async def _run(self):
        while True:
            self.radio.queued = 0
            await self.board.wait(5)
