"""The checks that need nobody at the board, whatever stands on it."""

import statistics
from dataclasses import dataclass

import chess

from pawnboard import protocol
from pawnbridge.boards.base import Board
from pawnbridge.boards.pawnboard.board import FirmwareBoard
from pawnbridge.sensing.reading import EMPTY, Reading
from pawnbridge.workshop.doctor.diagnosis import diagnose
from pawnbridge.workshop.doctor.evidence import Evidence
from pawnbridge.workshop.doctor.magnets import Magnets
from pawnbridge.workshop.doctor.order import RECALIBRATE
from pawnbridge.workshop.findings import Finding, Verdict
from pawnbridge.workshop.layout import Layout
from pawnbridge.workshop.probe import BoughtProbe, OwnProbe, Probe

PINGS = 7
SLOW_MS = 150
MOST_PIECES = 34  # with spare queens
_HOME_SQUARES = set(chess.BaseBoard().piece_map())


@dataclass(frozen=True)
class Glance:
    levels: dict[str, int]  # by square name, from 0 to 4095; empty unless the sensors are analog
    findings: tuple[Finding, ...]


async def glance(board: Board, reading: Reading | None) -> Glance:
    """Looks at a running board for about half a second. Its LEDs and its game are left alone.

    Raises LinkError while the board is out of reach.
    """
    if not isinstance(board, FirmwareBoard):
        count = sum(symbol != EMPTY for symbol in reading.squares) if reading else 0
        return Glance({}, tuple(_too_many(count)))
    async with board.workshop() as client:
        probe = await OwnProbe.over(client)
        findings = firmware_findings(probe) + await sensor_findings(probe)
    return Glance(levels_by_name(probe), tuple(findings))


def levels_by_name(probe: Probe) -> dict[str, int]:
    sensors = probe.layout.sensor_at if probe.layout.analog else {}
    return {chess.square_name(square): probe.latest[sensors[square]] for square in sorted(sensors)}


def firmware_findings(probe: Probe) -> list[Finding]:
    if not isinstance(probe, OwnProbe):
        if isinstance(probe, BoughtProbe) and probe.firmware:
            return [Finding("firmware", Verdict.OK, f"Firmware {probe.firmware}.")]
        return [Finding("firmware", Verdict.UNTESTED, "The board does not tell its firmware version.")]
    identity, ours = probe.client.identity, protocol.FIRMWARE_VERSION
    findings = [Finding("firmware", Verdict.OK, f"Firmware {ours}, with the wiring {identity.wiring}.")]
    if identity.firmware != ours:
        summary = f"The board has firmware {identity.firmware}, and this pawnbridge comes with {ours}."
        findings = [Finding("firmware", Verdict.WARNING, summary, "Run pawnbridge flash.")]
    if identity.problem:
        findings.append(
            Finding("calibration", Verdict.WARNING, f"On the board, {identity.problem}.", RECALIBRATE)
        )
    if identity.needs_calibration:
        findings.append(
            Finding("calibration", Verdict.FAULT, "This wiring needs a calibration.", RECALIBRATE)
        )
    return findings


async def link_finding(probe: Probe) -> Finding:
    delay_ms = statistics.median([await probe.round_trip_ms() for _ in range(PINGS)])
    summary = f"The board answers in {delay_ms:.0f} ms."
    # A bought board answers with its next scan, which takes two pauses.
    if delay_ms <= SLOW_MS + 4000 * probe.pause_s * isinstance(probe, BoughtProbe):
        return Finding("link-delay", Verdict.OK, summary)
    remedy = (
        "Over Bluetooth, move closer and away from Wi-Fi aerials. Over USB, try another cable and no hub."
    )
    return Finding("link-delay", Verdict.WARNING, f"{summary} Moves will feel slow.", remedy)


async def sensor_findings(probe: Probe) -> list[Finding]:
    evidence = Evidence(await probe.burst(), await probe.idle())
    return (
        diagnose(evidence)
        or _piece_findings(probe.layout, evidence.rest.levels)
        or [Finding("sensors", Verdict.OK, f"All {len(probe.layout.sensors)} sensors are steady.")]
    )


def _piece_findings(layout: Layout, levels: list[int]) -> list[Finding]:
    if not layout.is_known:
        return []
    occupied = layout.under(layout.departed(levels, layout.baseline))
    if crowded := _too_many(len(occupied)):
        return crowded
    magnets = Magnets(layout, layout.baseline, levels, occupied)
    findings = [magnets.faint_finding(square, None) for square in magnets.faint()]
    return (
        [*magnets.reversed_findings(may_be_turned=True), *findings] if occupied == _HOME_SQUARES else findings
    )


def _too_many(count: int) -> list[Finding]:
    if count <= MOST_PIECES:
        return []
    summary = f"{count} squares show a piece, which is more than a chess set has."
    return [
        Finding("too-many-pieces", Verdict.FAULT, summary, "Run pawnbridge doctor and take the guided walk.")
    ]
