"""`--board auto`: the board in reach or, among several, the one that the player picked."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from pawnbridge.boards.discovery.devices import Lead, air_leads, forget_ports, is_given_up, wired_leads
from pawnbridge.boards.discovery.kinds import Kind
from pawnbridge.boards.discovery.probing import Found, State, examine, glance, silence_advice
from pawnbridge.boards.links.base import BoardAbsent
from pawnbridge.boards.links.ble import BluetoothUnavailable
from pawnbridge.boards.links.spec import Medium
from pawnbridge.errors import PawnbridgeError
from pawnbridge.store.home import Home

Ask = Callable[[list[str]], int]
CHOICE_KEY = "chosen-board"
USABLE = (State.CONNECTED, State.SEEN)


def forget_choice(home: Home) -> None:
    home.vault.remove(CHOICE_KEY)
    forget_ports(home)


async def choose(home: Home, ask: Ask | None, only: Kind | None = None) -> Found:
    chosen = home.vault.get(CHOICE_KEY)
    everything = await _look_around(home, only, chosen)
    on_cable = {found.ble_name for found in everything if found.ble_name}
    boards = [found for found in everything if found.state in USABLE and found.place.name not in on_cable]
    if not boards:
        likeliest_first = sorted(everything, key=lambda found: found.state is State.NOT_ASKED)
        obstacle = next((f" {found.note}" for found in likeliest_first if found.note), "")
        raise BoardAbsent(
            f"No {only.title if only else 'board'} was found.{obstacle} "
            "To play without one, add --board screen; "
            "to watch a game, run `pawnbridge demo`; to look for the cause, run `pawnbridge doctor`."
        )
    boards = [found for found in boards if found.key == chosen] or boards
    if len(boards) == 1:
        return boards[0]
    if ask is None:
        choices = " or ".join(f'--board "{found.spec}"' for found in boards)
        raise PawnbridgeError(f"Several boards are in reach. Add {choices}.")
    picked = boards[ask([f"{found.title} on {found.place}" for found in boards])]
    home.vault.put(CHOICE_KEY, picked.key)
    return picked


async def _look_around(home: Home, only: Kind | None, chosen: str | None) -> list[Found]:
    """A Bluetooth board is taken on its name: connecting twice would only cost time."""

    def wanted(leads: list[Lead]) -> list[Lead]:
        if only is None:
            return leads
        # An adapter is asked for every likely kind even so, since its silence will be remembered.
        likely = [lead for lead in leads if only in lead.kinds]
        return [lead if lead.adapter else replace(lead, kinds=(only,)) for lead in likely]

    async def on_cable(lead: Lead) -> Found:
        if lead.kinds and is_given_up(home, lead.place):
            return Found(lead.place, State.SILENT, note=silence_advice(lead, given_up=True))
        found = await examine(lead, home)
        if found.state is State.SILENT:
            return replace(found, note=silence_advice(lead, is_given_up(home, lead.place)))
        return found

    async def on_air() -> list[Found]:
        if only and Medium.BLE not in only.reach.media:
            return []
        try:
            leads = await air_leads(lambda lead: lead.place.identity == chosen and bool(wanted([lead])))
        except BluetoothUnavailable:
            return []
        return [glance(lead, home) for lead in wanted(leads) if lead.kinds]

    scanning = asyncio.create_task(on_air())
    try:
        leads = wanted(await asyncio.to_thread(wired_leads, home))
        examined = await asyncio.gather(*map(on_cable, leads))
        wired = [found for found in examined if only is None or found.kind in (None, only)]
        if any(found.key == chosen and found.state in USABLE for found in wired):
            return wired
        return wired + await scanning
    finally:
        scanning.cancel()
        await asyncio.gather(scanning, return_exceptions=True)
