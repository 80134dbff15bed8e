"""Bluetooth LE through bleak. Every operation has a time limit, as a dead Bluetooth service says nothing."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from pawnbridge.boards.links.base import BoardAbsent, Inbox, Link, LinkError
from pawnbridge.support.text import MAX_NAME_CHARS, printable

if TYPE_CHECKING:  # bleak is slow to import, and a board on a cable does without it
    from bleak import BleakClient
    from bleak.backends.device import BLEDevice
    from bleak.backends.scanner import AdvertisementData

SCAN_S = 3.0
CONNECT_S = 30.0  # finding the services alone can take Windows 10 s
OPERATION_S = 5.0
MAX_WRITE_BYTES = 244  # one radio packet; BlueZ reports sizes beyond what an attribute may hold

logging.getLogger("bleak").addHandler(logging.NullHandler())  # its warnings would break into the view
_radio_locks: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()
_rests_until: dict[str, float] = {}  # by address, in `time.monotonic()` seconds


class BluetoothUnavailable(BoardAbsent):
    """This computer's Bluetooth is missing, switched off or forbidden."""


class LeUnusable(LinkError):
    """The board advertises, but this computer tries classic Bluetooth on it, or sees none of its services."""

    def __init__(self, message: str, address: str) -> None:
        super().__init__(message)
        self.address = address


@dataclass(frozen=True)
class Gatt:
    """The UUIDs through which a board talks."""

    service: str
    write: str
    notify: tuple[str, ...]
    acknowledged: bool = True  # write with response, where the board offers both ways
    rest_s: float = 0.0  # how long it needs after we hang up, before the next connection


NORDIC_UART = Gatt(
    "6e400001-b5a3-f393-e0a9-e50e24dcca9e",
    "6e400002-b5a3-f393-e0a9-e50e24dcca9e",
    ("6e400003-b5a3-f393-e0a9-e50e24dcca9e",),
)


@dataclass(frozen=True)
class ScanResult:
    name: str
    address: str
    services: tuple[str, ...]
    held: bool  # this computer is connected to it already, for another program or for one that crashed
    device: "BLEDevice"

    def is_called(self, name: str) -> bool:
        return name.casefold() in (self.name.casefold(), self.address.casefold())


def _radio() -> asyncio.Lock:
    """Scanning and connecting disturb one another, so they take turns."""
    return _radio_locks.setdefault(asyncio.get_running_loop(), asyncio.Lock())


@asynccontextmanager
async def _within(seconds: float, failure: LinkError) -> AsyncIterator[None]:
    """Each of bleak's backends lets its own platform's errors through, so all kinds are caught."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except LinkError:
        raise
    except Exception as error:
        raise failure from error


async def scan(
    services: Sequence[str], enough: Callable[[ScanResult], bool] = lambda _: False
) -> list[ScanResult]:
    """Whatever advertises, until one is `enough`; failing that, also held devices with one of `services`."""
    from bleak import BleakAdapter, BleakScanner

    seen: dict[str, ScanResult] = {}
    done = asyncio.Event()

    def note(device: "BLEDevice", name: str | None, offered: Sequence[str], held: bool) -> None:
        shown = printable(name or device.name or "", MAX_NAME_CHARS)
        seen[device.address] = ScanResult(shown, device.address, tuple(offered), held, device)

    def hear(device: "BLEDevice", advertisement: "AdvertisementData") -> None:
        note(device, advertisement.local_name, advertisement.service_uuids, held=False)
        if enough(seen[device.address]):
            done.set()

    failure = BluetoothUnavailable(
        "Bluetooth is off, missing or not allowed on this computer. Switch it on, or run `pawnbridge doctor`."
    )
    async with _radio(), _within(SCAN_S + 2 * OPERATION_S, failure):
        async with BleakScanner(hear):
            with suppress(TimeoutError):
                async with asyncio.timeout(SCAN_S):
                    await done.wait()
        if not done.is_set():
            adapter = await BleakAdapter.get()
            for service in services:
                for device in await adapter.get_connected_devices([service]):
                    note(device, None, [service], held=True)
    return list(seen.values())


async def find(name: str, services: Sequence[str]) -> ScanResult:
    """The device with this name or address, or else the only one whose name starts so."""
    seen = await scan(services, lambda result: result.is_called(name))
    if exact := [result for result in seen if result.is_called(name)]:
        return exact[0]
    similar = [result for result in seen if result.name.casefold().startswith(name.casefold())]
    if len(similar) > 1:
        raise LinkError(f"ble:{name} fits {' and '.join(one.name for one in similar)}. Give the whole name.")
    if not similar:
        raise BoardAbsent(f"ble:{name} is not in reach. Switch it on, and close any app that is using it.")
    return similar[0]


class BleLink(Link):
    """Keeps to the device that it first reached, since a neighbour's board may have the same name."""

    def __init__(self, name: str, gatt: Gatt, address: str = "") -> None:
        super().__init__(f"ble:{name}", f"ble:{name} is out of reach. Switch it on, or bring it closer.")
        self._wanted = address or name
        self._gatt = gatt
        self._client: BleakClient | None = None
        self._writing = asyncio.Lock()

    async def open(self) -> None:
        from bleak import BleakClient

        await self.close()
        try:
            result = await find(self._wanted, [self._gatt.service])
        except BluetoothUnavailable:
            raise
        except BoardAbsent as error:
            raise BoardAbsent(self._lost) from error
        await asyncio.sleep(_rests_until.get(result.address, 0) - time.monotonic())
        inbox = Inbox()
        try:
            async with _radio(), asyncio.timeout(CONNECT_S):
                client = self._client = BleakClient(
                    result.device, lambda _: inbox.end(self._lost), timeout=CONNECT_S
                )
                await client.connect()
                self._check_services(client)
                for uuid in self._gatt.notify:
                    # A plain callback: coroutines would be run out of order.
                    await client.start_notify(uuid, lambda _, data: inbox.put(bytes(data)))
        except LinkError:
            raise
        except Exception as error:  # of any kind, as in `_within`
            cause = printable(str(error)) or "it took too long"
            why = f"{self.name} is on, but connecting to it failed ({cause}). Bring it closer, or restart it."
            raise (LeUnusable(why, result.address) if "br-connection" in cause else LinkError(why)) from error
        self._inbox, self._wanted = inbox, result.address

    def _check_services(self, client: "BleakClient") -> None:
        if not client.services.services:
            why = (
                f"{self.name} is on, but this computer sees none of its services. Restart it, or use a cable."
            )
            raise LeUnusable(why, client.address)
        if not all(map(client.services.get_characteristic, (self._gatt.write, *self._gatt.notify))):
            raise LinkError(f"{self.name} is not that kind of board. See `pawnbridge boards`.")

    async def write(self, data: bytes) -> None:
        async with self._writing:
            while data:
                async with _within(OPERATION_S, LinkError(self._lost)):
                    data = data[await self._write_some(data) :]

    async def _write_some(self, data: bytes) -> int:
        target = self._client and self._client.services.get_characteristic(self._gatt.write)
        if not self._client or not target:
            raise LinkError(self._lost)
        size = min(target.max_write_without_response_size, MAX_WRITE_BYTES)  # it may grow after connecting
        can_skip = "write-without-response" in target.properties
        response = not can_skip or (self._gatt.acknowledged and "write" in target.properties)
        await self._client.write_gatt_char(target, data[:size], response=response)
        return size

    async def close(self) -> None:
        self._inbox.end(self._lost)
        client, self._client = self._client, None
        if client:  # also when the board hung up first, or a descriptor would leak
            we_hang_up = client.is_connected
            with suppress(LinkError):
                async with _within(OPERATION_S, LinkError(self._lost)):
                    await client.disconnect()
            if we_hang_up and self._gatt.rest_s:
                _rests_until[client.address] = time.monotonic() + self._gatt.rest_s
