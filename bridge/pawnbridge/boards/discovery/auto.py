"""`--board auto`: the board in reach or, among several, the one that the player picked."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from pawnbridge.boards.discovery.devices import (
    DiscoveredDevice,
    ble_devices,
    forget_ports,
    is_given_up,
    wired_devices,
)
from pawnbridge.boards.discovery.kinds import BoardKind
from pawnbridge.boards.discovery.probing import (
    DeviceStatus,
    ProbeResult,
    probe_device,
    recognise,
    silence_advice,
)
from pawnbridge.boards.links.base import BoardAbsent
from pawnbridge.boards.links.ble import BluetoothUnavailable
from pawnbridge.boards.links.spec import Medium
from pawnbridge.errors import PawnbridgeError
from pawnbridge.store.home import Home

Ask = Callable[[list[str]], int]
CHOICE_KEY = "chosen-board"
USABLE = (DeviceStatus.CONNECTED, DeviceStatus.SEEN)


def forget_choice(home: Home) -> None:
    home.vault.remove(CHOICE_KEY)
    forget_ports(home)


async def choose(home: Home, ask: Ask | None, only: BoardKind | None = None) -> ProbeResult:
    chosen = home.vault.get(CHOICE_KEY)
    everything = await _look_around(home, only, chosen)
    on_cable = {found.ble_name for found in everything if found.ble_name}
    boards = [found for found in everything if found.state in USABLE and found.address.name not in on_cable]
    if not boards:
        likeliest_first = sorted(everything, key=lambda found: found.state is DeviceStatus.NOT_ASKED)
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
    picked = boards[ask([f"{found.title} on {found.address}" for found in boards])]
    home.vault.put(CHOICE_KEY, picked.key)
    return picked


async def _look_around(home: Home, only: BoardKind | None, chosen: str | None) -> list[ProbeResult]:
    """A Bluetooth board is taken on its name: connecting twice would only cost time."""

    def wanted(devices: list[DiscoveredDevice]) -> list[DiscoveredDevice]:
        if only is None:
            return devices
        # An adapter is asked for every likely kind even so, since its silence will be remembered.
        likely = [device for device in devices if only in device.kinds]
        return [device if device.adapter else replace(device, kinds=(only,)) for device in likely]

    async def on_cable(device: DiscoveredDevice) -> ProbeResult:
        if device.kinds and is_given_up(home, device.address):
            return ProbeResult(
                device.address, DeviceStatus.SILENT, note=silence_advice(device, given_up=True)
            )
        found = await probe_device(device, home)
        if found.state is DeviceStatus.SILENT:
            return replace(found, note=silence_advice(device, is_given_up(home, device.address)))
        return found

    async def over_ble() -> list[ProbeResult]:
        if only and Medium.BLE not in only.link_spec.media:
            return []
        try:
            devices = await ble_devices(
                lambda device: device.address.identity == chosen and bool(wanted([device]))
            )
        except BluetoothUnavailable:
            return []
        return [recognise(device, home) for device in wanted(devices) if device.kinds]

    scanning = asyncio.create_task(over_ble())
    try:
        devices = wanted(await asyncio.to_thread(wired_devices, home))
        examined = await asyncio.gather(*map(on_cable, devices))
        wired = [found for found in examined if only is None or found.kind in (None, only)]
        if any(found.key == chosen and found.state in USABLE for found in wired):
            return wired
        return wired + await scanning
    finally:
        scanning.cancel()
        await asyncio.gather(scanning, return_exceptions=True)
