"""The checks that need nobody at the board, whatever stands on it."""

import asyncio
import os
import re
import statistics
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace

import chess

from pawnboard import protocol
from pawnbridge.boards.base import Board
from pawnbridge.boards.discovery.devices import wired_devices
from pawnbridge.boards.links.base import BoardAbsent
from pawnbridge.boards.pawnboard.board import FirmwareBoard
from pawnbridge.boards.pawnboard.connection import Incompatible
from pawnbridge.errors import PawnbridgeError
from pawnbridge.sensing.reading import EMPTY, Reading
from pawnbridge.store.home import Home
from pawnbridge.workshop.computer import Computer
from pawnbridge.workshop.doctor.diagnosis import RECALIBRATE, MagnetSignals, diagnose
from pawnbridge.workshop.doctor.host import bluetooth_finding, host_findings
from pawnbridge.workshop.findings import CheckResult, Finding
from pawnbridge.workshop.probe import BoardProbe, FirmwareProbe, VendorProbe, open_probe
from pawnbridge.workshop.sensors import Measurements, SensorLayout

PINGS = 7
SLOW_MS = 150
MOST_PIECES = 34  # with spare queens
_HOME_SQUARES = set(chess.BaseBoard().piece_map())

IF_ABSENT = (
    "Check that the board is on, and not connected to a phone. Many USB cables only charge, so try another. "
    "A new Pico needs pawnbridge flash."
)


@dataclass(frozen=True)
class SensorReport:
    levels: dict[str, int]  # by square name, from 0 to 4095; empty unless the sensors are analog
    findings: tuple[Finding, ...]


async def check_running_board(board: Board, reading: Reading | None) -> SensorReport:
    """Looks at a running board for about half a second. Its LEDs and its game are left alone.

    Raises LinkError while the board is out of reach.
    """
    if not isinstance(board, FirmwareBoard):
        count = sum(symbol != EMPTY for symbol in reading.squares) if reading else 0
        return SensorReport({}, tuple(_too_many(count)))
    async with board.workshop() as client:
        probe = await FirmwareProbe.over(client)
        findings = firmware_findings(probe) + await sensor_findings(probe)
    return SensorReport(levels_by_name(probe), tuple(findings))


def levels_by_name(probe: BoardProbe) -> dict[str, int]:
    sensors = probe.layout.sensor_at if probe.layout.analog else {}
    return {chess.square_name(square): probe.latest[sensors[square]] for square in sorted(sensors)}


def firmware_findings(probe: BoardProbe) -> list[Finding]:
    if not isinstance(probe, FirmwareProbe):
        if isinstance(probe, VendorProbe) and probe.firmware:
            return [Finding("firmware", CheckResult.OK, f"Firmware {probe.firmware}.")]
        return [Finding("firmware", CheckResult.UNTESTED, "The board does not tell its firmware version.")]
    identity, ours = probe.client.identity, protocol.FIRMWARE_VERSION
    findings = [Finding("firmware", CheckResult.OK, f"Firmware {ours}, with the wiring {identity.wiring}.")]
    if identity.firmware != ours:
        summary = f"The board has firmware {identity.firmware}, and this pawnbridge comes with {ours}."
        findings = [Finding("firmware", CheckResult.WARNING, summary, "Run pawnbridge flash.")]
    if identity.problem:
        findings.append(
            Finding("calibration", CheckResult.WARNING, f"On the board, {identity.problem}.", RECALIBRATE)
        )
    if identity.needs_calibration:
        findings.append(
            Finding("calibration", CheckResult.FAULT, "This wiring needs a calibration.", RECALIBRATE)
        )
    return findings


async def link_finding(probe: BoardProbe) -> Finding:
    delay_ms = statistics.median([await probe.round_trip_ms() for _ in range(PINGS)])
    summary = f"The board answers in {delay_ms:.0f} ms."
    # A bought board answers with its next scan, which takes two pauses.
    if delay_ms <= SLOW_MS + 4000 * probe.pause_s * isinstance(probe, VendorProbe):
        return Finding("link-delay", CheckResult.OK, summary)
    remedy = (
        "Over Bluetooth, move closer and away from Wi-Fi aerials. Over USB, try another cable and no hub."
    )
    return Finding("link-delay", CheckResult.WARNING, f"{summary} Moves will feel slow.", remedy)


async def sensor_findings(probe: BoardProbe) -> list[Finding]:
    measured = Measurements(await probe.scan_series(), await probe.idle())
    return (
        diagnose(measured)
        or _piece_findings(probe.layout, measured.rest.levels)
        or [Finding("sensors", CheckResult.OK, f"All {len(probe.layout.sensors)} sensors are steady.")]
    )


def _piece_findings(layout: SensorLayout, levels: list[int]) -> list[Finding]:
    if not layout.is_known:
        return []
    occupied = layout.under(layout.departed(levels, layout.baseline))
    if crowded := _too_many(len(occupied)):
        return crowded
    magnets = MagnetSignals(layout, layout.baseline, levels, occupied)
    findings = [magnets.faint_finding(square, None) for square in magnets.faint()]
    return (
        [*magnets.reversed_findings(may_be_turned=True), *findings] if occupied == _HOME_SQUARES else findings
    )


def _too_many(count: int) -> list[Finding]:
    if count <= MOST_PIECES:
        return []
    summary = f"{count} squares show a piece, which is more than a chess set has."
    return [
        Finding(
            "too-many-pieces", CheckResult.FAULT, summary, "Run pawnbridge doctor and take the guided walk."
        )
    ]


@asynccontextmanager
async def check_and_connect(
    computer: Computer,
    home: Home,
    spec: str,
    find_board: Callable[[], Awaitable[Board]],
    report: Callable[[Finding], None],
) -> AsyncIterator[BoardProbe | None]:
    """Gives None if the board cannot be reached. `spec` is what --board takes."""
    findings = await asyncio.to_thread(_host_findings, computer, home, spec)
    findings.append(await bluetooth_finding(computer))
    async with AsyncExitStack() as stack:
        probe = None
        try:
            probe = await stack.enter_async_context(open_probe(await find_board()))
        except PawnbridgeError as error:
            findings.append(unreachable(error))
            findings.append(
                Finding("sensors", CheckResult.UNTESTED, "Link delay, sensors and LEDs: no board.")
            )
        else:
            # With the board reached, whatever is wrong with a port concerns some other device.
            findings = [
                replace(each, verdict=CheckResult.WARNING) if each.verdict is CheckResult.FAULT else each
                for each in findings
            ]
            findings.append(Finding("board", CheckResult.OK, f"Connected to {probe.title}."))
        for finding in findings:
            report(finding)
        yield probe


def unreachable(error: PawnbridgeError) -> Finding:
    summary = re.sub(r"(?<=\.) [^.]*pawnbridge doctor`?\.$", "", str(error))  # they are here already
    remedy = IF_ABSENT if isinstance(error, BoardAbsent) else ""
    return Finding(
        "firmware" if isinstance(error, Incompatible) else "board", CheckResult.FAULT, summary, remedy
    )


def _host_findings(computer: Computer, home: Home, spec: str) -> list[Finding]:
    named = next((port for port in (spec, spec.partition(":")[2]) if os.path.isabs(port)), None)
    ports = [named] if named else [found.address.name for found in wired_devices(home) if found.kinds]
    return list(host_findings(computer, ports))
