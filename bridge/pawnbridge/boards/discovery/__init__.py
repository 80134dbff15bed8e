"""Where boards may be, and how each is safely asked what it is."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from pawnbridge.boards.base import Board, Disconnected, EmitBoardEvent, ScreenBoard
from pawnbridge.boards.discovery.auto import Ask, choose
from pawnbridge.boards.discovery.devices import Lead, air_lead, hid_leads, port_lead
from pawnbridge.boards.discovery.kinds import BLE_SERVICES, KINDS, Kind
from pawnbridge.boards.discovery.probing import identify, silence_advice
from pawnbridge.boards.links import ble
from pawnbridge.boards.links.base import BoardAbsent, LinkError
from pawnbridge.boards.links.redial import redial_pauses
from pawnbridge.boards.links.serial import describe_port
from pawnbridge.boards.links.spec import Medium, Place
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
    if word == "auto" or word in KINDS:
        found = await choose(home, ask, KINDS.get(word))
        assert found.kind
        return found.kind.board(found.place, home)
    kind, on_air, name = _parse(spec)
    find = partial(_on_air if on_air else _on_port, kind, name, home)
    try:
        return await find()
    except _NotAnswering as error:
        if not wait:
            raise
        return AwaitedBoard(find, str(error))


def _parse(spec: str) -> tuple[Kind | None, bool, str]:
    parts = re.fullmatch(
        r"(?:(?!ble\s*:)([a-z]{2,})\s*:\s*)?(ble\s*:\s*)?(.*)", spec, re.IGNORECASE | re.DOTALL
    )
    assert parts
    word, on_air, name = parts[1], bool(parts[2]), parts[3]
    if word and word.casefold() not in KINDS:
        raise PawnbridgeError(f"{word!r} is not a kind of board. The kinds are {', '.join(KINDS)}.")
    if not name or name.casefold() == "ble":
        raise PawnbridgeError(f"--board {spec!r} lacks a port or a name. `pawnbridge boards` lists them.")
    kind = KINDS[word.casefold()] if word else None
    if kind and on_air and Medium.BLE not in kind.reach.media:
        raise PawnbridgeError(f"A {kind.title} has no Bluetooth LE. Give its port: --board {kind.name}:PORT.")
    if kind and not on_air and kind.reach.media == [Medium.BLE]:
        raise PawnbridgeError(f"A {kind.title} has only Bluetooth LE. Use --board {kind.name}:ble:NAME.")
    return kind, on_air, name


async def _on_air(kind: Kind | None, name: str, home: Home) -> Board:
    try:
        lead = air_lead(await ble.find(name, BLE_SERVICES))
    except ble.BluetoothUnavailable:
        raise
    except BoardAbsent as error:
        raise _NotAnswering(str(error)) from error
    kind = kind or next(iter(lead.kinds), None)
    if kind is None:
        raise PawnbridgeError(
            f'{lead.place} has no board\'s name. Give its kind, as in "pegasus:{lead.place}".'
        )
    return kind.board(lead.place, home)


async def _on_port(kind: Kind | None, name: str, home: Home) -> Board:
    if kind is None:
        lead = await asyncio.to_thread(_lead_for, name)
        if lead.place.medium is Medium.SERIAL:
            answered = await identify(lead.place, lead.kinds, home, adapter=lead.adapter)
            if not answered:
                raise _NotAnswering(silence_advice(lead))
            return answered[0].board(lead.place, home)
        kind = lead.kinds[0]
    if kind.reach.baud:
        place = Place(Medium.SERIAL, name)
    else:
        place = Place(Medium.HID, "" if name.casefold() in ANY_HID else name)
    link = place.link(kind.reach)
    try:
        await link.open()  # a port that is missing, forbidden or busy is reported now
    finally:
        await link.close()
    return kind.board(place, home)


def _lead_for(port: str) -> Lead:
    if info := describe_port(port):
        lead = port_lead(info)
        return replace(lead, place=replace(lead.place, name=port)).vouched_for()
    unlisted = Lead(Place(Medium.SERIAL, port), ()).vouched_for()
    return next((lead for lead in hid_leads() if lead.place.name == port), unlisted)


class AwaitedBoard(Board):
    def __init__(self, find: Callable[[], Awaitable[Board]], why: str) -> None:
        self._find, self._why = find, why
        self._board: Board | None = None
        self._wishes: dict[str, Callable[[Board], None]] = {}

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
        for wish in self._wishes.values():
            wish(self._board)
        await self._board.run(emit)

    def read_at(self, t_ms: int) -> None:
        self._pass_on("read_at", lambda board: board.read_at(t_ms))

    def show(self, picture: Picture) -> None:
        self._pass_on("show", lambda board: board.show(picture))

    def follow(self, game: Game | None, turned: bool = False) -> None:
        self._pass_on("follow", lambda board: board.follow(game, turned))

    def _pass_on(self, topic: str, wish: Callable[[Board], None]) -> None:
        self._wishes[topic] = wish
        if self._board:
            wish(self._board)
