"""Asks what is at a address, without harming whatever it turns out to be.

To a DGT board every byte is a command, and other kinds' probes hold bytes that would change its mode for
good. So each of them is sent only straight after DGT's own probe has gone unanswered. Before anything is
sent, the port is listened to: a Certabo talks unasked, and takes any byte for part of an LED picture.
"""

import asyncio
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from pawnbridge.boards.discovery.devices import (
    DiscoveredDevice,
    ble_devices,
    note_answer,
    note_silence,
    wired_devices,
)
from pawnbridge.boards.discovery.kinds import KINDS, PAWNBOARD, BoardKind, ProbeReply
from pawnbridge.boards.links.base import LinkError
from pawnbridge.boards.links.ble import BluetoothUnavailable
from pawnbridge.boards.links.serial import SerialLink
from pawnbridge.boards.links.spec import BoardAddress, Medium
from pawnbridge.store.home import Home

WIRELESS_ANSWER_S = 3.0
SLICE_S = 0.1


def _safe_order(kinds: Sequence[BoardKind], may_be_dgt: bool) -> list[BoardKind]:
    dgt = KINDS["dgt"]
    order = [kind for kind in kinds if kind.listens_only]
    for kind in sorted(kinds, key=lambda kind: kind is not PAWNBOARD):
        if not kind.listens_only and kind is not dgt:
            order += [dgt, kind] if may_be_dgt else [kind]
    return order if dgt in order or dgt not in kinds else [*order, dgt]


async def _within(seconds: float, probe: Coroutine[Any, Any, ProbeReply]) -> ProbeReply | None:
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
    address: BoardAddress, kinds: Sequence[BoardKind], home: Home, *, adapter: bool = False
) -> tuple[BoardKind, ProbeReply] | None:
    """The first of these kinds to send a valid frame. Raises LinkError if the address cannot be opened.

    Behind an `adapter` there may be anything, and it may restart when the port is opened.
    """
    if address.medium is not Medium.SERIAL:
        return await _ask_in_turn(address, kinds, home, adapter)
    order = _safe_order(kinds, may_be_dgt=adapter or KINDS["dgt"] in kinds)
    answered = await _ask_in_turn(address, order, home, adapter)
    if not answered:
        note_silence(home, address, adapter)
        return None
    note_answer(home, address, answered[0], adapter)
    return answered if answered[0] in kinds else None


async def _ask_in_turn(
    address: BoardAddress, kinds: Sequence[BoardKind], home: Home, adapter: bool
) -> tuple[BoardKind, ProbeReply] | None:
    link = address.link(kinds[0].link_spec)
    try:
        await link.open()
        grace_s = max(kind.link_spec.boot_s for kind in kinds) if adapter else 0.0
        for kind in kinds:
            if isinstance(link, SerialLink) and kind.link_spec.baud:
                await link.set_baud(kind.link_spec.baud)
            wireless = address.medium is Medium.BLE or kind.link_spec.fits_port_name(address.name)
            wait_s = WIRELESS_ANSWER_S if wireless else kind.answer_s + grace_s
            if answer := await _within(wait_s, kind.probe(link, address, home)):
                return kind, answer
            grace_s = 0.0
        return None
    finally:
        await link.close()


class DeviceStatus(StrEnum):
    CONNECTED = "connected"  # it sent a valid frame
    SEEN = "seen"  # known by its name or id alone
    SILENT = "silent"
    UNAVAILABLE = "unavailable"
    NOT_ASKED = "not asked"


@dataclass(frozen=True)
class ProbeResult:
    address: BoardAddress
    state: DeviceStatus
    kind: BoardKind | None = None
    title: str = ""
    note: str = ""
    ble_name: str = ""

    @property
    def spec(self) -> str:
        """What to give to --board."""
        return f"{self.kind.name}:{self.address}" if self.kind else str(self.address)

    @property
    def key(self) -> str:
        return self.address.identity or self.address.name


def recognise(device: DiscoveredDevice, home: Home) -> ProbeResult:
    """For a device whose name or id leaves no doubt of its kind."""
    kind = device.kinds[0]
    why_unusable = kind.why_unusable(device.address, home)
    return ProbeResult(
        device.address,
        DeviceStatus.UNAVAILABLE if why_unusable else DeviceStatus.SEEN,
        kind,
        kind.title,
        why_unusable,
    )


async def probe_device(device: DiscoveredDevice, home: Home) -> ProbeResult:
    address = device.address
    if not device.kinds:
        named = f"pegasus:{address}" if address.medium is Medium.BLE else address
        what = "a renamed Pegasus" if address.medium is Medium.BLE else "a board"
        return ProbeResult(
            address, DeviceStatus.NOT_ASKED, note=f'If {address} is {what}, use --board "{named}".'
        )
    known = None if address.medium is Medium.SERIAL else recognise(device, home)
    if known and known.note:
        return known
    kind, title = (known.kind, known.title) if known else (None, "")
    if device.held:  # asking would end with hanging up on whoever is playing on it
        return ProbeResult(
            address, DeviceStatus.SEEN, kind, title, "This computer is connected to it already."
        )
    try:
        answered = await identify(address, device.kinds, home, adapter=device.adapter)
    except LinkError as error:
        return ProbeResult(address, DeviceStatus.UNAVAILABLE, kind, title, str(error))
    if not answered:
        return ProbeResult(address, DeviceStatus.SILENT, kind, title, silence_advice(device))
    kind, answer = answered
    return ProbeResult(address, DeviceStatus.CONNECTED, kind, answer.title, answer.trouble, answer.ble_name)


def silence_advice(device: DiscoveredDevice, given_up: bool = False) -> str:
    flash = " If you built it, run `pawnbridge flash`." if PAWNBOARD in device.kinds else ""
    if given_up:
        return (
            f"No board answered on {device.address}, so that port is left alone. "
            f"If it is one, switch it on and run `pawnbridge boards`.{flash}"
        )
    return f"No board answers on {device.address}. Switch it on.{flash}"


async def survey(home: Home) -> tuple[list[ProbeResult], str]:
    """Everything in reach, and why Bluetooth was left out, if it was."""

    async def on_cables() -> list[ProbeResult]:
        devices = await asyncio.to_thread(wired_devices, home)
        return await asyncio.gather(*(probe_device(device, home) for device in devices))

    async def over_ble() -> tuple[list[ProbeResult], str]:
        try:
            return [await probe_device(device, home) for device in await ble_devices()], ""
        except BluetoothUnavailable as error:
            return [], str(error)

    wired, (wireless, why_not) = await asyncio.gather(on_cables(), over_ble())
    return wired + wireless, why_not
