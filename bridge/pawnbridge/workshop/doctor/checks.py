"""The checks that need nobody at the board, whatever stands on it."""

import re
import statistics
from dataclasses import dataclass

import chess

from pawnboard import protocol
from pawnbridge.boards.base import Board
from pawnbridge.boards.links.base import BoardAbsent
from pawnbridge.boards.pawnboard.board import FirmwareBoard
from pawnbridge.boards.pawnboard.connection import Incompatible
from pawnbridge.errors import PawnbridgeError
from pawnbridge.sensing.reading import EMPTY, Reading
from pawnbridge.workshop.doctor.diagnosis import RECALIBRATE, MagnetSignals, diagnose
from pawnbridge.workshop.findings import Finding, fault, ok, untested, warning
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
    async with open_probe(board) as probe:
        findings = firmware_findings(probe) + await sensor_findings(probe)
    return SensorReport(levels_by_name(probe), tuple(findings))


def levels_by_name(probe: BoardProbe) -> dict[str, int]:
    sensors = probe.layout.sensor_at if probe.layout.analog else {}
    return {chess.square_name(square): probe.latest[sensors[square]] for square in sorted(sensors)}


def firmware_findings(probe: BoardProbe) -> list[Finding]:
    if not isinstance(probe, FirmwareProbe):
        if isinstance(probe, VendorProbe) and probe.board.driver.firmware:
            return [ok("firmware", f"Firmware {probe.board.driver.firmware}.")]
        return [untested("firmware", "The board does not tell its firmware version.")]
    identity, ours = probe.client.identity, protocol.FIRMWARE_VERSION
    findings = [ok("firmware", f"Firmware {ours}, with the wiring {identity.wiring}.")]
    if identity.firmware != ours:
        summary = f"The board has firmware {identity.firmware}, and this pawnbridge comes with {ours}."
        findings = [warning("firmware", summary, "Run pawnbridge flash.")]
    if identity.problem:
        findings.append(warning("calibration", f"On the board, {identity.problem}.", RECALIBRATE))
    if identity.needs_calibration:
        findings.append(fault("calibration", "This wiring needs a calibration.", RECALIBRATE))
    return findings


async def link_finding(probe: BoardProbe) -> Finding:
    delay_ms = statistics.median([await probe.round_trip_ms() for _ in range(PINGS)])
    summary = f"The board answers in {delay_ms:.0f} ms."
    # A commercial board answers with its next scan, which takes two pauses.
    if delay_ms <= SLOW_MS + 4000 * probe.pause_s * isinstance(probe, VendorProbe):
        return ok("link-delay", summary)
    remedy = (
        "Over Bluetooth, move closer and away from Wi-Fi aerials. Over USB, try another cable and no hub."
    )
    return warning("link-delay", f"{summary} Moves will feel slow.", remedy)


async def sensor_findings(probe: BoardProbe) -> list[Finding]:
    measured = Measurements(await probe.scan_series(), await probe.idle())
    return (
        diagnose(measured)
        or _piece_findings(probe.layout, measured.rest.levels)
        or [ok("sensors", f"All {len(probe.layout.sensors)} sensors are steady.")]
    )


def _piece_findings(layout: SensorLayout, levels: list[int]) -> list[Finding]:
    if not layout.is_known:
        return []
    occupied = layout.under(layout.departed(levels, layout.baseline))
    if crowded := _too_many(len(occupied)):
        return crowded
    magnets = MagnetSignals(layout, layout.baseline, levels, occupied)
    findings = list(magnets.reversed_findings(may_be_turned=True)) if occupied == _HOME_SQUARES else []
    return findings + [magnets.faint_finding(square, None) for square in magnets.faint()]


def _too_many(count: int) -> list[Finding]:
    if count <= MOST_PIECES:
        return []
    summary = f"{count} squares show a piece, which is more than a chess set has."
    return [fault("too-many-pieces", summary, "Run pawnbridge doctor and take the guided walk.")]


def unreachable(error: PawnbridgeError) -> Finding:
    summary = re.sub(r"(?<=\.) [^.]*pawnbridge doctor`?\.$", "", str(error))  # they are here already
    remedy = IF_ABSENT if isinstance(error, BoardAbsent) else ""
    return fault("firmware" if isinstance(error, Incompatible) else "board", summary, remedy)
