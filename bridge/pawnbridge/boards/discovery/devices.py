"""Lists the devices that may be boards, going by ids and names alone. Nothing is opened or sent."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from pawnbridge.boards.discovery.kinds import PAWNBOARD, BoardKind, ble_services, kinds_on
from pawnbridge.boards.links import ble
from pawnbridge.boards.links.hid import find_hid
from pawnbridge.boards.links.serial import describe_port
from pawnbridge.boards.links.spec import BoardAddress, Medium
from pawnbridge.store.home import Home

KNOWN_KEY, SILENT_KEY = "board-ports", "silent-ports"
TRIES = 3  # a board of ours may still be starting. An adapter gets one, with time to restart in.
# An adapter that its maker has given some other name is part of some other product.
_PLAIN_ADAPTER = re.compile("cp210|ft232|uart|serial|chess|certabo|tabutronic|millennium|dgt", re.IGNORECASE)


class DeviceStatus(StrEnum):
    CONNECTED = "connected"  # it sent a valid frame
    SEEN = "seen"  # known by its name or id alone
    SILENT = "silent"
    UNAVAILABLE = "unavailable"
    NOT_ASKED = "not asked"


@dataclass(frozen=True)
class DiscoveredDevice:
    address: BoardAddress
    kinds: tuple[BoardKind, ...]  # those that it is likely to be; with none, it is left alone unless named
    adapter: bool = False  # there may be anything behind it, which may restart when the port is opened
    held: bool = False  # this computer is connected to it already
    # What probing has found:
    state: DeviceStatus = DeviceStatus.NOT_ASKED
    kind: BoardKind | None = None
    title: str = ""
    note: str = ""
    ble_name: str = ""

    @property
    def spec(self) -> str:
        """What to give to --board."""
        return f"{self.kind.name}:{self.address}" if self.kind else str(self.address)

    @property
    def key(self) -> str:
        return self.address.identity or self.address.name

    def assumed_to_be_board(self) -> Self:
        """A serial port that the player says is a board. It may be of any kind, unless its USB id tells."""
        on_usb = bool(self.address.identity)
        if on_usb and self.kinds and not self.adapter:
            return self
        return replace(self, kinds=tuple(kinds_on(Medium.SERIAL)), adapter=on_usb)


def _serial_device(info: ListPortInfo, port: str) -> DiscoveredDevice:
    usb_ids = [usb for kind in kinds_on(Medium.SERIAL) for usb in kind.link_spec.usb]
    adapter = any(usb.adapter and usb.fits(info.vid, info.pid) for usb in usb_ids)
    other_product = adapter and info.product and not _PLAIN_ADAPTER.search(info.product)
    kinds = tuple(
        kind
        for kind in kinds_on(Medium.SERIAL)
        if kind.link_spec.fits_port_name(info.device)
        or any(usb.likely and usb.fits(info.vid, info.pid) for usb in kind.link_spec.usb)
    )
    identity = f"{info.vid:04x}:{info.pid:04x}:{info.serial_number or info.location}" if info.vid else ""
    address = BoardAddress(Medium.SERIAL, port, identity)
    return DiscoveredDevice(address, () if other_product else kinds, adapter)


def _hid_devices() -> list[DiscoveredDevice]:
    return [
        DiscoveredDevice(BoardAddress(Medium.HID, found.path, found.identity), (kind,))
        for kind in kinds_on(Medium.HID)
        if kind.link_spec.hid
        for found in find_hid(kind.link_spec.hid)
    ]


def named_device(port: str) -> DiscoveredDevice:
    """What is on a serial port or a HID path that the player has named."""
    if info := describe_port(port):
        return _serial_device(info, port).assumed_to_be_board()
    unlisted = DiscoveredDevice(BoardAddress(Medium.SERIAL, port), ()).assumed_to_be_board()
    return next((device for device in _hid_devices() if device.address.name == port), unlisted)


def wired_devices(home: Home) -> list[DiscoveredDevice]:
    """Every USB serial port, other likely ports, and boards on HID."""
    ports = [_serial_device(info, info.device) for info in sorted(list_ports.comports())]
    history = PortHistory(home)
    history.forget_unplugged(ports)
    ports = [
        port.assumed_to_be_board() if not port.kinds and history.answered(port) else port for port in ports
    ]
    return [port for port in ports if port.kinds or port.address.identity] + _hid_devices()


def ble_device(result: ble.ScanResult) -> DiscoveredDevice:
    address = BoardAddress(Medium.BLE, result.name or result.address, result.address)
    kinds = tuple(kind for kind in kinds_on(Medium.BLE) if kind.link_spec.fits_ble_name(result.name))
    return DiscoveredDevice(address, kinds, held=result.held)


async def ble_devices(enough: Callable[[DiscoveredDevice], bool] = lambda _: False) -> list[DiscoveredDevice]:
    """Boards by their names, and unknown devices with a serial service, since a Pegasus can be renamed."""
    results = await ble.scan(ble_services(), lambda result: enough(ble_device(result)))
    devices = [(ble_device(result), result.services) for result in sorted(results, key=lambda one: one.name)]
    return [device for device, services in devices if device.kinds or ble.NORDIC_UART.service in services]


def remember_port(home: Home, port: str) -> None:
    """Notes that a board of ours is on this port, which might otherwise be left alone."""
    PortHistory(home).note_answer(named_device(port), PAWNBOARD)


class PortHistory:
    """Which USB serial ports have answered, so that somebody's other device is not disturbed again and again.

    Opening a port can restart whatever is behind it, and a probe is junk to it. So `auto` does not ask a
    silent port again until it has been plugged in anew, unless a board is known to live there.
    """

    def __init__(self, home: Home) -> None:
        self._vault = home.vault

    def note_answer(self, device: DiscoveredDevice, kind: BoardKind) -> None:
        # Cheap adapters all look alike. Behind them, only a board with a switch of its own is ever silent.
        may_be_off = not (device.adapter and kind.link_spec.boot_s)
        if identity := device.address.identity:
            self._save(KNOWN_KEY, self._load(KNOWN_KEY) | {identity: may_be_off})
            silences = self._load(SILENT_KEY)
            silences.pop(_plug_id(device), None)
            self._save(SILENT_KEY, silences)

    def note_silence(self, device: DiscoveredDevice) -> None:
        if device.address.identity and not self._load(KNOWN_KEY).get(device.address.identity):
            silences, plug_id = self._load(SILENT_KEY), _plug_id(device)
            count = TRIES if device.adapter else min(silences.get(plug_id, 0) + 1, TRIES)
            self._save(SILENT_KEY, silences | {plug_id: count})

    def forget_unplugged(self, present: list[DiscoveredDevice]) -> None:
        plug_ids = set(map(_plug_id, present))
        self._save(SILENT_KEY, {key: n for key, n in self._load(SILENT_KEY).items() if key in plug_ids})

    def answered(self, device: DiscoveredDevice) -> bool:
        return device.address.identity in self._load(KNOWN_KEY)

    def is_given_up(self, device: DiscoveredDevice) -> bool:
        return self._load(SILENT_KEY).get(_plug_id(device)) == TRIES

    def _load(self, key: str) -> dict[str, int]:
        return dict(self._vault.get(key) or {})

    def _save(self, key: str, value: dict[str, int]) -> None:
        if value != self._load(key):
            self._vault.put(key, value)


def _plug_id(device: DiscoveredDevice) -> str:
    """Differs, as far as the system shows, each time that a device is plugged in."""
    node = 0
    if sys.platform != "win32":  # where looking at a port opens it
        with suppress(OSError):
            node = os.stat(device.address.name).st_ino
    return f"{device.address.identity} {node or device.address.name}"
