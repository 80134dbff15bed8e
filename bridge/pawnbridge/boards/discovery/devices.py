"""Lists the places where a board may be, going by ids and names alone. Nothing is opened or sent."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from pawnbridge.boards.discovery.kinds import BLE_SERVICES, PAWNBOARD, USB_IDS, BoardKind, kinds_on
from pawnbridge.boards.links import ble
from pawnbridge.boards.links.hid import find_hid
from pawnbridge.boards.links.serial import describe_port
from pawnbridge.boards.links.spec import BoardAddress, Medium
from pawnbridge.store.home import Home

# An adapter that its maker has given some other name is part of some other product.
_PLAIN_ADAPTER = re.compile("cp210|ft232|uart|serial|chess|certabo|tabutronic|millennium|dgt", re.IGNORECASE)


@dataclass(frozen=True)
class DiscoveredDevice:
    address: BoardAddress
    kinds: tuple[BoardKind, ...]  # those that it is likely to be; with none, it is left alone unless named
    adapter: bool = False
    held: bool = False  # this computer is connected to it already

    def assumed_to_be_board(self) -> "DiscoveredDevice":
        """A serial port that the player says is a board. It may be of any kind, unless its USB id tells."""
        on_usb = bool(self.address.identity)
        if on_usb and self.kinds and not self.adapter:
            return self
        return DiscoveredDevice(self.address, tuple(kinds_on(Medium.SERIAL)), adapter=on_usb)


def serial_device(info: ListPortInfo) -> DiscoveredDevice:
    adapter = any(usb.adapter and usb.fits(info.vid, info.pid) for usb in USB_IDS)
    other_product = adapter and info.product and not _PLAIN_ADAPTER.search(info.product)
    kinds = tuple(
        kind
        for kind in kinds_on(Medium.SERIAL)
        if kind.link_spec.fits_port_name(info.device)
        or any(usb.likely and usb.fits(info.vid, info.pid) for usb in kind.link_spec.usb)
    )
    identity = f"{info.vid:04x}:{info.pid:04x}:{info.serial_number or info.location}" if info.vid else ""
    return DiscoveredDevice(
        BoardAddress(Medium.SERIAL, info.device, identity), () if other_product else kinds, adapter
    )


def hid_devices() -> list[DiscoveredDevice]:
    return [
        DiscoveredDevice(
            BoardAddress(Medium.HID, found.path, f"{found.product_id:04x}:{found.serial_number}"), (kind,)
        )
        for kind in kinds_on(Medium.HID)
        if kind.link_spec.hid
        for found in find_hid(kind.link_spec.hid)
    ]


def remember_port(home: Home, port: str) -> None:
    """Notes that a board of ours is on this port, which might otherwise be left alone."""
    if info := describe_port(port):
        device = serial_device(info).assumed_to_be_board()
        note_answer(home, device.address, PAWNBOARD, device.adapter)


def wired_devices(home: Home | None = None) -> list[DiscoveredDevice]:
    """Every USB serial port, other likely ports, and boards on HID."""
    ports = [serial_device(info) for info in sorted(list_ports.comports())]
    if home:
        note_present(home, [device.address for device in ports])
        ports = [
            device.assumed_to_be_board()
            if not device.kinds and has_answered(home, device.address)
            else device
            for device in ports
        ]
    return [device for device in ports if device.kinds or device.address.identity] + hid_devices()


def ble_device(sighting: ble.ScanResult) -> DiscoveredDevice:
    address = BoardAddress(Medium.BLE, sighting.name or sighting.address, sighting.address)
    kinds = tuple(kind for kind in kinds_on(Medium.BLE) if kind.link_spec.fits_ble_name(sighting.name))
    return DiscoveredDevice(address, kinds, held=sighting.held)


async def ble_devices(enough: Callable[[DiscoveredDevice], bool] = lambda _: False) -> list[DiscoveredDevice]:
    """Boards by their names, and unknown devices with a serial service, since a Pegasus can be renamed."""
    sightings = await ble.scan(BLE_SERVICES, lambda sighting: enough(ble_device(sighting)))
    devices = [(ble_device(sighting), sighting) for sighting in sorted(sightings, key=lambda one: one.name)]
    return [
        device for device, sighting in devices if device.kinds or ble.NORDIC_UART.service in sighting.services
    ]


KNOWN_KEY, SILENT_KEY = "board-ports", "silent-ports"
TRIES = 3  # a board of ours may still be starting. An adapter gets one, with time to restart in.


def note_answer(home: Home, address: BoardAddress, kind: BoardKind, adapter: bool) -> None:
    # Cheap adapters all look alike. Behind them, only a board with a switch of its own is ever silent.
    may_be_off = not (adapter and kind.link_spec.boot_s)
    if address.identity:
        _update(home, KNOWN_KEY, _stored(home, KNOWN_KEY) | {address.identity: may_be_off})
        silences = _stored(home, SILENT_KEY)
        silences.pop(_plugging(address), None)
        _update(home, SILENT_KEY, silences)


def note_silence(home: Home, address: BoardAddress, adapter: bool) -> None:
    if address.identity and not _stored(home, KNOWN_KEY).get(address.identity):
        silences, plugging = _stored(home, SILENT_KEY), _plugging(address)
        count = TRIES if adapter else min(silences.get(plugging, 0) + 1, TRIES)
        _update(home, SILENT_KEY, silences | {plugging: count})


def note_present(home: Home, places: list[BoardAddress]) -> None:
    """Forgets the silence of whatever has been unplugged."""
    present = set(map(_plugging, places))
    _update(home, SILENT_KEY, {key: n for key, n in _stored(home, SILENT_KEY).items() if key in present})


def has_answered(home: Home, address: BoardAddress) -> bool:
    return address.identity in _stored(home, KNOWN_KEY)


def is_given_up(home: Home, address: BoardAddress) -> bool:
    return _stored(home, SILENT_KEY).get(_plugging(address)) == TRIES


def forget_ports(home: Home) -> None:
    home.vault.remove(KNOWN_KEY)
    home.vault.remove(SILENT_KEY)


def _plugging(address: BoardAddress) -> str:
    """Differs, as far as the system shows, each time that a device is plugged in."""
    node = 0
    if sys.platform != "win32":  # where looking at a port opens it
        with suppress(OSError):
            node = os.stat(address.name).st_ino
    return f"{address.identity} {node or address.name}"


def _stored(home: Home, key: str) -> dict[str, int]:
    return dict(home.vault.get(key) or {})


def _update(home: Home, key: str, value: dict[str, int]) -> None:
    if value != _stored(home, key):
        home.vault.put(key, value)
