"""Our own board and the commercial ones, behind one face."""

import asyncio
from abc import ABC, abstractmethod
from dataclasses import dataclass

from pawnboard import protocol
from pawnbridge.boards.base import Board
from pawnbridge.boards.links.base import Link
from pawnbridge.boards.links.spec import CP210X, WCH, Medium, Place, Reach, UsbId
from pawnbridge.boards.pawnboard.board import OwnBoard
from pawnbridge.boards.pawnboard.client import GATT, BoardClient, secret_for
from pawnbridge.boards.pawnboard.connection import Connection, Incompatible
from pawnbridge.boards.vendors.board import DrivenBoard
from pawnbridge.boards.vendors.driver import Context, Driver, Unusable
from pawnbridge.boards.vendors.registry import DRIVERS
from pawnbridge.errors import PawnbridgeError
from pawnbridge.store.home import Home

PROBE_AGAIN_S = 0.4


@dataclass(frozen=True)
class Answer:
    """What a valid frame told of a board."""

    title: str
    trouble: str = ""
    ble_name: str = ""  # under which the same board also advertises


class Kind(ABC):
    name: str
    title: str
    reach: Reach
    answer_s: float  # how long a running board takes to answer, at most
    listens_only = False  # its probe sends nothing

    @abstractmethod
    async def probe(self, link: Link, place: Place, home: Home) -> Answer:
        """Waits on an open link for a valid frame. It changes nothing in a board of this kind."""

    @abstractmethod
    def board(self, place: Place, home: Home) -> Board: ...

    def barrier(self, place: Place, home: Home) -> str:
        """Why a board at this place is not ours to use, if that is known without asking it."""
        return ""


def learnt_key(kind: str) -> str:
    return f"learnt-{kind}"


class Commercial(Kind):
    answer_s = 1.0

    def __init__(self, driver: type[Driver]) -> None:
        self._driver_class = driver
        self.name, self.title, self.reach = driver.kind, driver.title, driver.reach
        self.listens_only = not driver.probe

    def _driver(self, place: Place, home: Home) -> Driver:
        learnt = home.vault.get(learnt_key(self.name))
        return self._driver_class(Context(place.medium, place.name, home.settings, learnt))

    def board(self, place: Place, home: Home) -> Board:
        return DrivenBoard(self._driver(place, home), place.link(self.reach))

    async def probe(self, link: Link, place: Place, home: Home) -> Answer:
        driver = self._driver(place, home)
        while True:
            if driver.probe:
                await link.write(driver.probe)
            try:
                async with asyncio.timeout(PROBE_AGAIN_S):
                    while not (reports := driver.feed(await link.read())):
                        pass
            except TimeoutError:
                continue
            return Answer(driver.title, next((one.why for one in reports if isinstance(one, Unusable)), ""))


class Own(Kind):
    name = "pawnboard"
    title = "pawnbridge board"
    answer_s = 2.0
    reach = Reach(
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

    def _secret(self, place: Place, home: Home) -> bytes | None:
        return secret_for(home, place.name) if place.medium is Medium.BLE else None

    def barrier(self, place: Place, home: Home) -> str:
        try:
            self._secret(place, home)
        except PawnbridgeError as error:
            return str(error)
        return ""

    def board(self, place: Place, home: Home) -> Board:
        return OwnBoard(place.link(self.reach), self._secret(place, home))

    async def probe(self, link: Link, place: Place, home: Home) -> Answer:
        connection = Connection(link, self._secret(place, home))
        try:
            async with connection.running():
                name = (await BoardClient.greet(connection)).identity.name
        except Incompatible as error:
            return Answer(self.title, str(error))
        return Answer(name, ble_name=name)


OWN = Own()
KINDS: dict[str, Kind] = {kind.name: kind for kind in (OWN, *map(Commercial, DRIVERS))}
USB_IDS = tuple(dict.fromkeys(usb for kind in KINDS.values() for usb in kind.reach.usb))
HID_IDS = tuple(kind.reach.hid for kind in KINDS.values() if kind.reach.hid)
BLE_SERVICES = tuple(dict.fromkeys(kind.reach.gatt.service for kind in KINDS.values() if kind.reach.gatt))


def kinds_on(medium: Medium) -> list[Kind]:
    """Those that can be recognised there without being named."""
    return [kind for kind in KINDS.values() if medium in kind.reach.media and not kind.reach.by_name_only]
