"""By which links a kind of board is reached and recognised, and where one board is."""

import re
from dataclasses import dataclass
from enum import StrEnum

from pawnbridge.boards.links.base import Link
from pawnbridge.boards.links.ble import BleLink, Gatt
from pawnbridge.boards.links.hid import HidId, HidLink
from pawnbridge.boards.links.rfcomm import DualModeLink
from pawnbridge.boards.links.serial import SerialLink


class Medium(StrEnum):
    SERIAL = "serial"
    BLE = "ble"
    HID = "hid"


@dataclass(frozen=True)
class UsbId:
    vendor: int
    product: int | None  # None for any
    what: str
    adapter: bool = False  # a USB-to-serial chip, which is also built into many other things
    likely: bool = True  # likely enough to be a board that it is opened unasked

    def fits(self, vendor: int | None, product: int | None) -> bool:
        return vendor == self.vendor and self.product in (None, product)


CP210X = UsbId(0x10C4, 0xEA60, "CP210x adapter", adapter=True)
FTDI = UsbId(0x0403, 0x6001, "FTDI adapter", adapter=True)
# These are in many 3D printers too, which restart when their port is opened.
WCH = tuple(
    UsbId(0x1A86, chip, "WCH adapter", adapter=True, likely=False) for chip in (0x7523, 0x55D3, 0x55D4)
)


@dataclass(frozen=True)
class LinkSpec:
    baud: int | None = None
    dtr: bool = True  # whether that line is raised; RTS always is
    usb: tuple[UsbId, ...] = ()
    port_names: str = ""  # a pattern for likely ports that have no USB id
    boot_s: float = 0.0  # opening its USB port may restart it, for this long
    gatt: Gatt | None = None
    ble_names: str = ""  # a pattern for the start of the name
    rfcomm_channel: int | None = None  # for a board with classic Bluetooth as well as LE
    hid: HidId | None = None
    by_name_only: bool = False  # no probe can tell it from another kind

    @property
    def media(self) -> list[Medium]:
        ways = {Medium.SERIAL: self.baud, Medium.BLE: self.gatt, Medium.HID: self.hid}
        return [medium for medium, way in ways.items() if way]

    def fits_port_name(self, port: str) -> bool:
        return bool(self.port_names and re.search(self.port_names, port, re.IGNORECASE))

    def fits_ble_name(self, name: str) -> bool:
        return bool(self.ble_names and re.match(self.ble_names, name, re.IGNORECASE))


@dataclass(frozen=True)
class BoardAddress:
    medium: Medium
    name: str  # a port, a HID path, or a Bluetooth name
    identity: str = ""  # what outlasts the name: a Bluetooth address, or USB ids with a serial number

    def __str__(self) -> str:
        return f"ble:{self.name}" if self.medium is Medium.BLE else self.name

    def link(self, link_spec: LinkSpec) -> Link:
        if self.medium is Medium.BLE and link_spec.gatt:
            over_le = BleLink(self.name, link_spec.gatt, address=self.identity)
            return DualModeLink(over_le, link_spec.rfcomm_channel) if link_spec.rfcomm_channel else over_le
        if self.medium is Medium.HID and link_spec.hid:
            return HidLink(link_spec.hid, self.name)
        assert link_spec.baud, "only kinds that have this medium are tried"
        return SerialLink(self.name, link_spec.baud, link_spec.dtr)
