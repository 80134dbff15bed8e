"""Asks what is at a place, without harming whatever it turns out to be.

To a DGT board every byte is a command, and other kinds' probes hold bytes that would change its mode for
good. So each of them is sent only straight after DGT's own probe has gone unanswered. Before anything is
sent, the port is listened to: a Certabo talks unasked, and takes any byte for part of an LED picture.
"""

import asyncio
from collections.abc import Coroutine, Sequence
from typing import Any

from pawnbridge.boards.discovery.kinds import KINDS, OWN, Answer, Kind
from pawnbridge.boards.discovery.place import Place
from pawnbridge.boards.discovery.ports import note_answer, note_silence
from pawnbridge.boards.links.serial import SerialLink
from pawnbridge.boards.reach import Medium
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
