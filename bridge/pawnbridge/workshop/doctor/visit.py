"""The start of every examination: the computer's checks, and reaching the board."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace

from pawnbridge.boards.base import Board
from pawnbridge.boards.discovery.devices import wired_devices
from pawnbridge.boards.links.base import BoardAbsent
from pawnbridge.boards.pawnboard.connection import Incompatible
from pawnbridge.errors import PawnbridgeError
from pawnbridge.store.home import Home
from pawnbridge.workshop.computer import Computer
from pawnbridge.workshop.doctor.host import bluetooth_finding, host_findings
from pawnbridge.workshop.findings import Finding, Verdict
from pawnbridge.workshop.probe import Probe, probing

IF_ABSENT = (
    "Check that the board is on, and not connected to a phone. Many USB cables only charge, so try another. "
    "A new Pico needs pawnbridge flash."
)


@asynccontextmanager
async def visiting(
    computer: Computer,
    home: Home,
    spec: str,
    find_board: Callable[[], Awaitable[Board]],
    report: Callable[[Finding], None],
) -> AsyncIterator[Probe | None]:
    """Gives None if the board cannot be reached. `spec` is what --board takes."""
    findings = await asyncio.to_thread(_host_findings, computer, home, spec)
    findings.append(await bluetooth_finding(computer))
    async with AsyncExitStack() as stack:
        probe = None
        try:
            probe = await stack.enter_async_context(probing(await find_board()))
        except PawnbridgeError as error:
            findings.append(unreachable(error))
            findings.append(Finding("sensors", Verdict.UNTESTED, "Link delay, sensors and LEDs: no board."))
        else:
            # With the board reached, whatever is wrong with a port concerns some other device.
            findings = [
                replace(each, verdict=Verdict.WARNING) if each.verdict is Verdict.FAULT else each
                for each in findings
            ]
            findings.append(Finding("board", Verdict.OK, f"Connected to {probe.title}."))
        for finding in findings:
            report(finding)
        yield probe


def unreachable(error: PawnbridgeError) -> Finding:
    summary = re.sub(r"(?<=\.) [^.]*pawnbridge doctor`?\.$", "", str(error))  # they are here already
    remedy = IF_ABSENT if isinstance(error, BoardAbsent) else ""
    return Finding("firmware" if isinstance(error, Incompatible) else "board", Verdict.FAULT, summary, remedy)


def _host_findings(computer: Computer, home: Home, spec: str) -> list[Finding]:
    named = next((port for port in (spec, spec.partition(":")[2]) if os.path.isabs(port)), None)
    ports = [named] if named else [found.address.name for found in wired_devices(home) if found.kinds]
    return list(host_findings(computer, ports))
