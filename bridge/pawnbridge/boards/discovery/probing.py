"""Asks what is at a place, without harming whatever it turns out to be.

To a DGT board every byte is a command, and other kinds' probes hold bytes that would change its mode for
good. So each of them is sent only straight after DGT's own probe has gone unanswered. Before anything is
sent, the port is listened to: a Certabo talks unasked, and takes any byte for part of an LED picture.
"""

import asyncio
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from pawnbridge.boards.discovery.devices import Lead, air_leads, note_answer, note_silence, wired_leads
from pawnbridge.boards.discovery.kinds import KINDS, OWN, Answer, Kind
from pawnbridge.boards.links.base import LinkError
from pawnbridge.boards.links.ble import BluetoothUnavailable
from pawnbridge.boards.links.serial import SerialLink
from pawnbridge.boards.links.spec import Medium, Place
from pawnbridge.store.home import Home

WIRELESS_ANSWER_S = 3.0
SLICE_S = 0.1


def _safe_order(kinds: Sequence[Kind], may_be_dgt: bool) -> list[Kind]:
    dgt = KINDS["dgt"]
    order = [kind for kind in kinds if kind.listens_only]
    for kind in sorted(kinds, key=lambda kind: kind is not OWN):
        if not kind.listens_only and kind is not dgt:
            order += [dgt, kind] if may_be_dgt else [kind]
    return order if dgt in order or dgt not in kinds else [*order, dgt]


async def _within(seconds: float, probe: Coroutine[Any, Any, Answer]) -> Answer | None:
    """Waits in slices, so that a stall of this computer is not taken for the board's silence."""
    probing = asyncio.create_task(probe)
    try:
        for _ in range(round(seconds / SLICE_S)):
            await asyncio.wait([probing], timeout=SLICE_S)
            if probing.done():
                return probing.result()
        return None
    finally:
        probing.cancel()
        await asyncio.gather(probing, return_exceptions=True)


async def identify(
    place: Place, kinds: Sequence[Kind], home: Home, *, adapter: bool = False
) -> tuple[Kind, Answer] | None:
    """The first of these kinds to send a valid frame. Raises LinkError if the place cannot be opened.

    Behind an `adapter` there may be anything, and it may restart when the port is opened.
    """
    if place.medium is not Medium.SERIAL:
        return await _ask_in_turn(place, kinds, home, adapter)
    order = _safe_order(kinds, may_be_dgt=adapter or KINDS["dgt"] in kinds)
    answered = await _ask_in_turn(place, order, home, adapter)
    if not answered:
        note_silence(home, place, adapter)
        return None
    note_answer(home, place, answered[0], adapter)
    return answered if answered[0] in kinds else None


async def _ask_in_turn(
    place: Place, kinds: Sequence[Kind], home: Home, adapter: bool
) -> tuple[Kind, Answer] | None:
    link = place.link(kinds[0].reach)
    try:
        await link.open()
        grace_s = max(kind.reach.boot_s for kind in kinds) if adapter else 0.0
        for kind in kinds:
            if isinstance(link, SerialLink) and kind.reach.baud:
                await link.set_baud(kind.reach.baud)
            wireless = place.medium is Medium.BLE or kind.reach.fits_port_name(place.name)
            wait_s = WIRELESS_ANSWER_S if wireless else kind.answer_s + grace_s
            if answer := await _within(wait_s, kind.probe(link, place, home)):
                return kind, answer
            grace_s = 0.0
        return None
    finally:
        await link.close()


class State(StrEnum):
    CONNECTED = "connected"  # it sent a valid frame
    SEEN = "seen"  # known by its name or id alone
    SILENT = "silent"
    UNAVAILABLE = "unavailable"
    NOT_ASKED = "not asked"


@dataclass(frozen=True)
class Found:
    place: Place
    state: State
    kind: Kind | None = None
    title: str = ""
    note: str = ""
    ble_name: str = ""

    @property
    def spec(self) -> str:
        """What to give to --board."""
        return f"{self.kind.name}:{self.place}" if self.kind else str(self.place)

    @property
    def key(self) -> str:
        return self.place.identity or self.place.name


def glance(lead: Lead, home: Home) -> Found:
    """For a lead whose name or id leaves no doubt of its kind."""
    kind = lead.kinds[0]
    barrier = kind.barrier(lead.place, home)
    return Found(lead.place, State.UNAVAILABLE if barrier else State.SEEN, kind, kind.title, barrier)


async def examine(lead: Lead, home: Home) -> Found:
    place = lead.place
    if not lead.kinds:
        named = f"pegasus:{place}" if place.medium is Medium.BLE else place
        what = "a renamed Pegasus" if place.medium is Medium.BLE else "a board"
        return Found(place, State.NOT_ASKED, note=f'If {place} is {what}, use --board "{named}".')
    known = None if place.medium is Medium.SERIAL else glance(lead, home)
    if known and known.note:
        return known
    kind, title = (known.kind, known.title) if known else (None, "")
    if lead.held:  # asking would end with hanging up on whoever is playing on it
        return Found(place, State.SEEN, kind, title, "This computer is connected to it already.")
    try:
        answered = await identify(place, lead.kinds, home, adapter=lead.adapter)
    except LinkError as error:
        return Found(place, State.UNAVAILABLE, kind, title, str(error))
    if not answered:
        return Found(place, State.SILENT, kind, title, silence_advice(lead))
    kind, answer = answered
    return Found(place, State.CONNECTED, kind, answer.title, answer.trouble, answer.ble_name)


def silence_advice(lead: Lead, given_up: bool = False) -> str:
    flash = " If you built it, run `pawnbridge flash`." if OWN in lead.kinds else ""
    if given_up:
        return (
            f"No board answered on {lead.place}, so that port is left alone. "
            f"If it is one, switch it on and run `pawnbridge boards`.{flash}"
        )
    return f"No board answers on {lead.place}. Switch it on.{flash}"


async def survey(home: Home) -> tuple[list[Found], str]:
    """Everything in reach, and why Bluetooth was left out, if it was."""

    async def on_cables() -> list[Found]:
        leads = await asyncio.to_thread(wired_leads, home)
        return await asyncio.gather(*(examine(lead, home) for lead in leads))

    async def on_air() -> tuple[list[Found], str]:
        try:
            return [await examine(lead, home) for lead in await air_leads()], ""
        except BluetoothUnavailable as error:
            return [], str(error)

    wired, (wireless, why_not) = await asyncio.gather(on_cables(), on_air())
    return wired + wireless, why_not
