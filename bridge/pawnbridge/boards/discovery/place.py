"""Somewhere that a board may be."""

from dataclasses import dataclass

from pawnbridge.boards.links.ble import BleLink
from pawnbridge.boards.links.hid import HidLink
from pawnbridge.boards.links.link import Link
from pawnbridge.boards.links.serial import SerialLink
from pawnbridge.boards.reach import Medium, Reach


@dataclass(frozen=True)
class Place:
    medium: Medium
    name: str  # a port, a HID path, or the name on the air
    identity: str = ""  # what outlasts the name: a Bluetooth address, or USB ids with a serial number

    def __str__(self) -> str:
        return f"ble:{self.name}" if self.medium is Medium.BLE else self.name

    def link(self, reach: Reach) -> Link:
        if self.medium is Medium.BLE and reach.gatt:
            return BleLink(self.name, reach.gatt, address=self.identity)
        if self.medium is Medium.HID and reach.hid:
            return HidLink(reach.hid, self.name)
        assert reach.baud, "only kinds that have this medium are tried"
        return SerialLink(self.name, reach.baud)
