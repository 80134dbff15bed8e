"""The kinds of board: our own, the commercial ones, and those whose driver another package brings."""

import asyncio
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from itertools import chain, repeat

from pawnboard import protocol
from pawnbridge.boards.base import Board
from pawnbridge.boards.links.base import Link
from pawnbridge.boards.links.spec import CP210X, WCH, BoardAddress, LinkSpec, Medium, UsbId
from pawnbridge.boards.pawnboard.board import FirmwareBoard
from pawnbridge.boards.pawnboard.client import GATT, BoardClient, secret_for
from pawnbridge.boards.pawnboard.connection import FirmwareConnection, Incompatible
from pawnbridge.boards.vendors import certabo, chessnut, dgt, ichessone, millennium, pegasus, squareoff
from pawnbridge.boards.vendors.board import VendorBoard
from pawnbridge.boards.vendors.driver import Driver, DriverContext, Unusable, learnt_key
from pawnbridge.errors import PawnbridgeError
from pawnbridge.store.home import Home
from pawnbridge.support.text import printable

DRIVERS: tuple[type[Driver], ...] = (
    certabo.Certabo,
    chessnut.Chessnut,
    dgt.Dgt,
    ichessone.IChessOne,
    millennium.Millennium,
    pegasus.Pegasus,
    dgt.Revelation,
    squareoff.SquareOff,
)
ENTRY_POINT_GROUP = "pawnbridge.drivers"
RESERVED_WORDS = ("auto", "ble", "screen", "virtual")  # of --board
PROBE_AGAIN_S = 0.4


@dataclass(frozen=True)
class ProbeReply:
    """What a valid frame told of a board."""

    title: str
    note: str = ""  # what the player must do before it can be used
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


class VendorKind(BoardKind):
    answer_s = 1.0

    def __init__(self, driver: type[Driver]) -> None:
        self.driver_class = driver
        self.name, self.title, self.link_spec = driver.kind, driver.title, driver.link_spec
        self.listens_only = not driver.probe

    def _driver(self, address: BoardAddress, home: Home) -> Driver:
        learnt = home.vault.get(learnt_key(self.name))
        return self.driver_class(DriverContext(address.medium, address.name, home.settings, learnt))

    def board(self, address: BoardAddress, home: Home) -> Board:
        return VendorBoard(self._driver(address, home), address.link(self.link_spec))

    async def probe(self, link: Link, address: BoardAddress, home: Home) -> ProbeReply:
        driver = self._driver(address, home)
        messages = chain([driver.probe, driver.flush + driver.probe], repeat(driver.probe))
        while True:
            if driver.probe:
                await link.write(next(messages))
            try:
                async with asyncio.timeout(PROBE_AGAIN_S):
                    while not (reports := driver.feed(await link.read())):
                        pass
            except TimeoutError:
                continue
            trouble = next((report.why for report in reports if isinstance(report, Unusable)), "")
            return ProbeReply(driver.title, trouble)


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
_kinds: dict[str, BoardKind] = {kind.name: kind for kind in (PAWNBOARD, *map(VendorKind, DRIVERS))}
USB_IDS = tuple(dict.fromkeys(usb for kind in _kinds.values() for usb in kind.link_spec.usb))  # built in


def register_driver(driver: type[Driver]) -> None:
    """Makes a kind of board known to --board, `auto` and `boards`. Raises PawnbridgeError if it is unfit."""
    if not (isinstance(driver, type) and issubclass(driver, Driver)):
        raise PawnbridgeError(f"{driver!r} is not a subclass of Driver.")
    needed = ["kind", "title", "link_spec", "reporting", "probe", "senses", "leds", "scan_ms", "write_gap_ms"]
    if missing := [
        *(name for name in needed if not hasattr(driver, name)),
        *sorted(driver.__abstractmethods__),
    ]:
        raise PawnbridgeError(f"{driver.__name__} lacks {', '.join(missing)}.")
    if not re.fullmatch("[a-z]{2,}", driver.kind):
        raise PawnbridgeError(f"The kind {driver.kind!r} must be two or more letters from a to z.")
    if not driver.link_spec.media:
        raise PawnbridgeError(f"The link_spec of {driver.__name__} needs a baud, a gatt or a hid.")
    driver(DriverContext(driver.link_spec.media[0]))  # so that it fails here, and not while probing
    kind = None if driver.kind in RESERVED_WORDS else _kinds.setdefault(driver.kind, VendorKind(driver))
    if not (isinstance(kind, VendorKind) and kind.driver_class is driver):
        raise PawnbridgeError(f"The kind {driver.kind!r} is taken.")


@cache
def _load_plugins() -> None:
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            register_driver(entry.load())
        except Exception as error:
            why = printable(str(error) if isinstance(error, PawnbridgeError) else f"{error!r}.")
            package = entry.dist.name if entry.dist else entry.value
            raise PawnbridgeError(
                f"The board driver {entry.name!r} cannot be used: {why} Update or uninstall {package}."
            ) from error


def all_kinds() -> dict[str, BoardKind]:
    """By their word for --board. Raises PawnbridgeError if an installed driver is broken."""
    _load_plugins()
    return dict(_kinds)


def kinds_on(medium: Medium) -> list[BoardKind]:
    """Those that can be recognised there without being named."""
    kinds = all_kinds().values()
    return [kind for kind in kinds if medium in kind.link_spec.media and not kind.link_spec.by_name_only]


def ble_services() -> list[str]:
    gatts = (kind.link_spec.gatt for kind in all_kinds().values())
    return list(dict.fromkeys(gatt.service for gatt in gatts if gatt))
