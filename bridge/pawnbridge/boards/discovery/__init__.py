"""Opens the board that --board names."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from functools import partial

from pawnbridge.boards.base import Board, Disconnected, EmitBoardEvent, ScreenBoard, redial_pauses
from pawnbridge.boards.discovery.devices import ble_device, named_device
from pawnbridge.boards.discovery.kinds import BoardKind, all_kinds, ble_services
from pawnbridge.boards.discovery.probing import Ask, choose, identify
from pawnbridge.boards.links import ble
from pawnbridge.boards.links.base import BoardAbsent, LinkError
from pawnbridge.boards.links.spec import BoardAddress, Medium
from pawnbridge.errors import PawnbridgeError
from pawnbridge.game import Game
from pawnbridge.lights import Picture
from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.store.home import Home

ANY_HID = ("usb", "hid")


class _NotAnswering(BoardAbsent):
    """The way to the board is open, so it is most likely just switched off."""


async def open_board(spec: str | None, home: Home, ask: Ask | None = None, *, wait: bool = True) -> Board:
    """A Board that is not running yet. `spec` is what --board takes; None means the `board` setting.

    `ask` picks among several boards. A board that is not there raises BoardAbsent. With `wait`, one that is
    named and only silent or out of range gets a stand-in instead, which goes on looking while it runs.
    """
    spec = (spec or home.settings.board).strip()
    word = spec.casefold()
    if word == "screen":
        return ScreenBoard()
    if word == "virtual":
        return VirtualBoard()
    if word == "auto" or word in all_kinds():
        found = await choose(home, ask, all_kinds().get(word))
        assert found.kind
        return found.kind.board(found.address, home)
    kind, over_ble, name = _parse(spec)
    find = partial(_open_ble if over_ble else _open_port, kind, name, home)
    try:
        return await find()
    except _NotAnswering as error:
        if not wait:
            raise
        return AwaitedBoard(find, str(error))


def media_for(spec: str) -> set[Medium]:
    """The links by which the board that --board names might be reached."""
    word = spec.strip().casefold()
    if word == "auto" or word in all_kinds():
        return set(all_kinds()[word].link_spec.media if word != "auto" else Medium)
    try:
        kind, over_ble, name = _parse(spec.strip())
    except PawnbridgeError:
        return set()
    if over_ble or word in ("screen", "virtual"):
        return {Medium.BLE} if over_ble else set()
    return {Medium.HID if "hidraw" in name or (kind and not kind.link_spec.baud) else Medium.SERIAL}


def _parse(spec: str) -> tuple[BoardKind | None, bool, str]:
    parts = re.fullmatch(
        r"(?:(?!ble\s*:)([a-z]{2,})\s*:\s*)?(ble\s*:\s*)?(.*)", spec, re.IGNORECASE | re.DOTALL
    )
    assert parts
    word, over_ble, name = parts[1], bool(parts[2]), parts[3]
    kind = all_kinds().get(word.casefold()) if word else None
    if word and not kind:
        raise PawnbridgeError(f"{word!r} is not a kind of board. The kinds are {', '.join(all_kinds())}.")
    if not name or name.casefold() == "ble":
        raise PawnbridgeError(f"--board {spec!r} lacks a port or a name. `pawnbridge boards` lists them.")
    if kind and over_ble and Medium.BLE not in kind.link_spec.media:
        raise PawnbridgeError(f"A {kind.title} has no Bluetooth LE. Give its port: --board {kind.name}:PORT.")
    if kind and not over_ble and kind.link_spec.media == [Medium.BLE]:
        raise PawnbridgeError(f"A {kind.title} has only Bluetooth LE. Use --board {kind.name}:ble:NAME.")
    return kind, over_ble, name


async def _open_ble(kind: BoardKind | None, name: str, home: Home) -> Board:
    try:
        device = ble_device(await ble.find(name, ble_services()))
    except ble.BluetoothUnavailable:
        raise
    except BoardAbsent as error:
        raise _NotAnswering(str(error)) from error
    kind = kind or next(iter(device.kinds), None)
    if kind is None:
        raise PawnbridgeError(
            f'{device.address} has no board\'s name. Give its kind, as in "pegasus:{device.address}".'
        )
    return kind.board(device.address, home)


async def _open_port(kind: BoardKind | None, name: str, home: Home) -> Board:
    if kind is None:
        device = await asyncio.to_thread(named_device, name)
        if device.address.medium is Medium.SERIAL:
            found = await identify(device, home)
            if not found.kind:
                raise _NotAnswering(found.note)
            return found.kind.board(device.address, home)
        kind = device.kinds[0]
    if kind.link_spec.baud:
        address = BoardAddress(Medium.SERIAL, name)
    else:
        address = BoardAddress(Medium.HID, "" if name.casefold() in ANY_HID else name)
    async with address.link(kind.link_spec).opened():  # a missing, forbidden or busy port is reported now
        return kind.board(address, home)


class AwaitedBoard(Board):
    """Stands in for a board that does not answer yet, so that it can be switched on late."""

    def __init__(self, find: Callable[[], Awaitable[Board]], why: str) -> None:
        self._find, self._why = find, why
        self._board: Board | None = None
        self._meanwhile = ScreenBoard()  # holds the target until there is a board

    @property
    def present(self) -> Board:
        return self._board or self

    async def run(self, emit: EmitBoardEvent) -> None:
        pauses = redial_pauses()
        while self._board is None:
            emit(Disconnected(self._why))
            try:
                self._board = await self._find()
            except LinkError as error:
                self._why = str(error)
                await pauses.pause()
        waiting = self._meanwhile.target
        self.follow(waiting.game, waiting.turned)
        self.show(waiting.picture)
        self.read_at(waiting.read_at_ms)
        await self._board.run(emit)

    def read_at(self, t_ms: int | None) -> None:
        (self._board or self._meanwhile).read_at(t_ms)

    def show(self, picture: Picture) -> None:
        (self._board or self._meanwhile).show(picture)

    def follow(self, game: Game | None, turned: bool = False) -> None:
        (self._board or self._meanwhile).follow(game, turned)
