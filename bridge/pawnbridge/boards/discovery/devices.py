"""Lists the places where a board may be, going by ids and names alone. Nothing is opened or sent."""

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from pawnbridge.boards.discovery.kinds import BLE_SERVICES, OWN, USB_IDS, Kind, kinds_on
from pawnbridge.boards.links import ble
from pawnbridge.boards.links.hid import find_hid
from pawnbridge.boards.links.serial import describe_port
from pawnbridge.boards.links.spec import Medium, Place
from pawnbridge.store.home import Home

# An adapter that its maker has given some other name is part of some other product.
_PLAIN_ADAPTER = re.compile("cp210|ft232|uart|serial|chess|certabo|tabutronic|millennium|dgt", re.IGNORECASE)


@dataclass(frozen=True)
class Lead:
    place: Place
    kinds: tuple[Kind, ...]  # those that it is likely to be; with none, it is left alone unless named
    adapter: bool = False
    held: bool = False  # this computer is connected to it already

    def vouched_for(self) -> "Lead":
        """A serial port that the player says is a board. It may be of any kind, unless its USB id tells."""
        on_usb = bool(self.place.identity)
        if on_usb and self.kinds and not self.adapter:
            return self
        return Lead(self.place, tuple(kinds_on(Medium.SERIAL)), adapter=on_usb)


def port_lead(info: ListPortInfo) -> Lead:
    adapter = any(usb.adapter and usb.fits(info.vid, info.pid) for usb in USB_IDS)
    other_product = adapter and info.product and not _PLAIN_ADAPTER.search(info.product)
    kinds = tuple(
        kind
        for kind in kinds_on(Medium.SERIAL)
        if kind.reach.fits_port_name(info.device)
        or any(usb.likely and usb.fits(info.vid, info.pid) for usb in kind.reach.usb)
    )
    identity = f"{info.vid:04x}:{info.pid:04x}:{info.serial_number or info.location}" if info.vid else ""
    return Lead(Place(Medium.SERIAL, info.device, identity), () if other_product else kinds, adapter)


def hid_leads() -> list[Lead]:
    return [
        Lead(Place(Medium.HID, found.path, f"{found.product_id:04x}:{found.serial_number}"), (kind,))
        for kind in kinds_on(Medium.HID)
        if kind.reach.hid
        for found in find_hid(kind.reach.hid)
    ]


def remember_port(home: Home, port: str) -> None:
    """Notes that a board of ours is on this port, which might otherwise be left alone."""
    if info := describe_port(port):
        lead = port_lead(info).vouched_for()
        note_answer(home, lead.place, OWN, lead.adapter)


def wired_leads(home: Home | None = None) -> list[Lead]:
    """Every USB serial port, other likely ports, and boards on HID."""
    ports = [port_lead(info) for info in sorted(list_ports.comports())]
    if home:
        note_present(home, [lead.place for lead in ports])
        ports = [
            lead.vouched_for() if not lead.kinds and has_answered(home, lead.place) else lead
            for lead in ports
        ]
    return [lead for lead in ports if lead.kinds or lead.place.identity] + hid_leads()


def air_lead(sighting: ble.Sighting) -> Lead:
    place = Place(Medium.BLE, sighting.name or sighting.address, sighting.address)
    kinds = tuple(kind for kind in kinds_on(Medium.BLE) if kind.reach.fits_ble_name(sighting.name))
    return Lead(place, kinds, held=sighting.held)


async def air_leads(enough: Callable[[Lead], bool] = lambda _: False) -> list[Lead]:
    """Boards by their names, and unknown devices with a serial service, since a Pegasus can be renamed."""
    sightings = await ble.scan(BLE_SERVICES, lambda sighting: enough(air_lead(sighting)))
    leads = [(air_lead(sighting), sighting) for sighting in sorted(sightings, key=lambda one: one.name)]
    return [lead for lead, sighting in leads if lead.kinds or ble.NORDIC_UART.service in sighting.services]


KNOWN_KEY, SILENT_KEY = "board-ports", "silent-ports"
TRIES = 3  # a board of ours may still be starting. An adapter gets one, with time to restart in.


def note_answer(home: Home, place: Place, kind: Kind, adapter: bool) -> None:
    # Cheap adapters all look alike. Behind them, only a board with a switch of its own is ever silent.
    may_be_off = not (adapter and kind.reach.boot_s)
    if place.identity:
        _update(home, KNOWN_KEY, _stored(home, KNOWN_KEY) | {place.identity: may_be_off})
        silences = _stored(home, SILENT_KEY)
        silences.pop(_plugging(place), None)
        _update(home, SILENT_KEY, silences)


def note_silence(home: Home, place: Place, adapter: bool) -> None:
    if place.identity and not _stored(home, KNOWN_KEY).get(place.identity):
        silences, plugging = _stored(home, SILENT_KEY), _plugging(place)
        count = TRIES if adapter else min(silences.get(plugging, 0) + 1, TRIES)
        _update(home, SILENT_KEY, silences | {plugging: count})


def note_present(home: Home, places: list[Place]) -> None:
    """Forgets the silence of whatever has been unplugged."""
    present = set(map(_plugging, places))
    _update(home, SILENT_KEY, {key: n for key, n in _stored(home, SILENT_KEY).items() if key in present})


def has_answered(home: Home, place: Place) -> bool:
    return place.identity in _stored(home, KNOWN_KEY)


def is_given_up(home: Home, place: Place) -> bool:
    return _stored(home, SILENT_KEY).get(_plugging(place)) == TRIES


def forget_ports(home: Home) -> None:
    home.vault.remove(KNOWN_KEY)
    home.vault.remove(SILENT_KEY)


def _plugging(place: Place) -> str:
    """Differs, as far as the system shows, each time that a device is plugged in."""
    node = 0
    if sys.platform != "win32":  # where looking at a port opens it
        with suppress(OSError):
            node = os.stat(place.name).st_ino
    return f"{place.identity} {node or place.name}"


def _stored(home: Home, key: str) -> dict[str, int]:
    return dict(home.vault.get(key) or {})


def _update(home: Home, key: str, value: dict[str, int]) -> None:
    if value != _stored(home, key):
        home.vault.put(key, value)
