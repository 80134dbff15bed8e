"""Our own board and the commercial ones, behind one face."""

import asyncio
from abc import ABC, abstractmethod
from dataclasses import dataclass

from pawnboard import protocol
from pawnbridge.boards.base import Board
from pawnbridge.boards.links.base import Link
from pawnbridge.boards.links.spec import CP210X, WCH, BoardAddress, LinkSpec, Medium, UsbId
from pawnbridge.boards.pawnboard.board import FirmwareBoard
from pawnbridge.boards.pawnboard.client import GATT, BoardClient, secret_for
from pawnbridge.boards.pawnboard.connection import FirmwareConnection, Incompatible
from pawnbridge.boards.vendors.board import VendorBoard
from pawnbridge.boards.vendors.driver import Driver, DriverContext, Unusable
from pawnbridge.boards.vendors.registry import DRIVERS
from pawnbridge.errors import PawnbridgeError
from pawnbridge.store.home import Home

PROBE_AGAIN_S = 0.4


@dataclass(frozen=True)
class ProbeReply:
    """What a valid frame told of a board."""

    title: str
    trouble: str = ""
    ble_name: str = ""  # under which the same board also advertises


class BoardKind(ABC):
    name: str
    title: str
    link_spec: LinkSpec
    answer_s: float  # how long a running board takes to answer, at most
    listens_only = False  # its probe sends nothing

    @abstractmethod
    async def probe(self, link: Link, address: BoardAddress, home: Home) -> ProbeReply:
        """Waits on an open link for a valid frame. It changes nothing in a board of this kind."""

    @abstractmethod
    def board(self, address: BoardAddress, home: Home) -> Board: ...

    def why_unusable(self, address: BoardAddress, home: Home) -> str:
        """Why a board at this address is not ours to use, if that is known without asking it."""
        return ""


def learnt_key(kind: str) -> str:
    return f"learnt-{kind}"


class VendorKind(BoardKind):
    answer_s = 1.0

    def __init__(self, driver: type[Driver]) -> None:
        self._driver_class = driver
        self.name, self.title, self.link_spec = driver.kind, driver.title, driver.link_spec
        self.listens_only = not driver.probe

    def _driver(self, address: BoardAddress, home: Home) -> Driver:
        learnt = home.vault.get(learnt_key(self.name))
        return self._driver_class(DriverContext(address.medium, address.name, home.settings, learnt))

    def board(self, address: BoardAddress, home: Home) -> Board:
        return VendorBoard(self._driver(address, home), address.link(self.link_spec))

    async def probe(self, link: Link, address: BoardAddress, home: Home) -> ProbeReply:
        driver = self._driver(address, home)
        while True:
            if driver.probe:
                await link.write(driver.probe)
            try:
                async with asyncio.timeout(PROBE_AGAIN_S):
                    while not (reports := driver.feed(await link.read())):
                        pass
            except TimeoutError:
                continue
            return ProbeReply(
                driver.title, next((one.why for one in reports if isinstance(one, Unusable)), "")
            )


class PawnboardKind(BoardKind):
    name = "pawnboard"
    title = "pawnbridge board"
    answer_s = 2.0
    link_spec = LinkSpec(
        baud=115200,
        usb=(
            UsbId(0x2E8A, 0x0005, "Pico with MicroPython"),
            UsbId(0x303A, 0x4001, "ESP32-S3 with MicroPython"),
            UsbId(0x303A, 0x1001, "ESP32-S3"),
            UsbId(0x2341, 0x025E, "Nano RP2040 Connect with MicroPython"),
            UsbId(0x2341, 0x056B, "Nano ESP32 with MicroPython"),
            CP210X,
            *WCH,
        ),
        boot_s=3.0,
        gatt=GATT,
        ble_names=protocol.NAME_PREFIX,
    )

    def _secret(self, address: BoardAddress, home: Home) -> bytes | None:
        return secret_for(home, address.name) if address.medium is Medium.BLE else None

    def why_unusable(self, address: BoardAddress, home: Home) -> str:
        try:
            self._secret(address, home)
        except PawnbridgeError as error:
            return str(error)
        return ""

    def board(self, address: BoardAddress, home: Home) -> Board:
        return FirmwareBoard(address.link(self.link_spec), self._secret(address, home))

    async def probe(self, link: Link, address: BoardAddress, home: Home) -> ProbeReply:
        connection = FirmwareConnection(link, self._secret(address, home))
        try:
            async with connection.running():
                name = (await BoardClient.greet(connection)).identity.name
        except Incompatible as error:
            return ProbeReply(self.title, str(error))
        return ProbeReply(name, ble_name=name)


PAWNBOARD = PawnboardKind()
KINDS: dict[str, BoardKind] = {kind.name: kind for kind in (PAWNBOARD, *map(VendorKind, DRIVERS))}
USB_IDS = tuple(dict.fromkeys(usb for kind in KINDS.values() for usb in kind.link_spec.usb))
HID_IDS = tuple(kind.link_spec.hid for kind in KINDS.values() if kind.link_spec.hid)
BLE_SERVICES = tuple(
    dict.fromkeys(kind.link_spec.gatt.service for kind in KINDS.values() if kind.link_spec.gatt)
)


def kinds_on(medium: Medium) -> list[BoardKind]:
    """Those that can be recognised there without being named."""
    return [
        kind for kind in KINDS.values() if medium in kind.link_spec.media and not kind.link_spec.by_name_only
    ]
