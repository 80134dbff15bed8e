"""What is in reach, and in what state."""

import asyncio
from dataclasses import dataclass
from enum import StrEnum

from pawnbridge.boards.discovery.kinds import OWN, Kind
from pawnbridge.boards.discovery.leads import Lead, air_leads, wired_leads
from pawnbridge.boards.discovery.place import Place
from pawnbridge.boards.discovery.probing import identify
from pawnbridge.boards.links.ble import BluetoothUnavailable
from pawnbridge.boards.links.link import LinkError
from pawnbridge.boards.reach import Medium
from pawnbridge.store.home import Home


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
