"""Solder faults for the virtual board, and the doctor's findings on them."""

import random

from pawnboard.wiring import TILES, Wiring
from pawnbridge.boards.pawnboard.wiring import load_wiring
from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.simulation.faults import FaultyTiles, OpenJoint, SolderBridge, tile_netlist
from pawnbridge.simulation.people import SimulatedPerson
from pawnbridge.workshop.doctor.guided import GuidedTests
from pawnbridge.workshop.findings import CheckResult
from pawnbridge.workshop.probe import open_probe
from tests.rig.faulty_grid import FaultyGrid, grid_netlist


def faulty_board(profile="reference", faults=(), seed=0, **as_built):
    """The firmware is told the profile. `as_built` says where the soldering departs from it."""
    built = Wiring(load_wiring(profile) | as_built)
    circuit = (FaultyTiles if built.scan == TILES else FaultyGrid)(built, faults, seed)
    return VirtualBoard(fast=True, wiring=profile, circuit=circuit)


def board_resting_in_pairs():
    """It is healthy, but at rest it looks just like a tile whose S0 is open."""
    board = faulty_board("one-tile")
    board.circuit.rests = [1946 + 20 * (sensor // 2) for sensor in range(16)]
    return board


def every_fault(profile):
    """Each pin open, and each two neighbouring pins bridged."""
    built = Wiring(load_wiring(profile))
    netlist = tile_netlist(len(built.enables)) if built.scan == TILES else grid_netlist(built)
    return [*map(OpenJoint, netlist.nets), *(SolderBridge(*pins) for pins in netlist.neighbours)]


def is_harmless(fault):
    """Ground has several pins, the last LED feeds nothing, and a gate may float to where it is on."""
    spare = (".J1.", ".J2.", ".J3.", ".J4.")
    if isinstance(fault, SolderBridge):
        return fault.other in ("tile4.D16.2", "board.LED 64.2") or "tile4.J1.4" in (fault.pin, fault.other)
    grounds = tuple(f"{part}{pin}" for part in spare for pin in (2, 5, 12, 14))
    ends = ("tile4.D16.2", "tile4.R2.1", "tile4.R2.2", "tile4.J1.4", "carrier.J4.4", "board.LED 64.2")
    return fault.pin.endswith((*grounds, ".A1.8", ".A1.13", ".GND", *ends))


def seeded_pairs(profile, count, seed=1):
    """Drawn by kind of part, or nearly all would be of sensors and LEDs."""
    by_kind = {}
    for fault in every_fault(profile):
        if not is_harmless(fault) and not floats(fault):
            part = fault.pin.split(".")[1]
            kind = part if part in ("U17", "A1", "GPIO") else part[0]
            by_kind.setdefault((kind, type(fault)), []).append(fault)
    chance = random.Random(seed)
    return [tuple(map(chance.choice, chance.sample(list(by_kind.values()), 2))) for _ in range(count)]


def floats(fault):
    """Q1's gate is left open. If it floats low, the tile works and only draws more current."""
    return isinstance(fault, OpenJoint) and fault.pin.endswith((".Q1.1", ".R1.1", ".R1.2"))


async def examine(board, person=SimulatedPerson):
    """What the guided tests find wrong."""
    findings = []
    async with open_probe(board) as probe:
        probe.pause_s = 0
        await GuidedTests(probe, person(board)).run(findings.append)
    return [finding for finding in findings if finding.verdict in (CheckResult.FAULT, CheckResult.WARNING)]


def naming(findings, fault):
    """The findings that have one of the fault's pins among their suspects."""
    pins = [pin.split(".") for pin in (fault.pin, getattr(fault, "other", fault.pin))]
    return [
        finding
        for finding in findings
        if any(
            [joint.where.replace(" ", ""), joint.part, joint.pin or pin[2]] == pin
            for joint in finding.suspects
            for pin in pins
        )
    ]


async def rounds_to_find(profile, faults, seed):
    """How often a builder runs the doctor, mending what it names. None if it ever names no real fault."""
    left, rounds = list(faults), 0
    while left:
        findings = await examine(faulty_board(profile, left, seed))
        unnamed = [fault for fault in left if not naming(findings, fault)]
        if unnamed == left:
            return None
        left, rounds = unnamed, rounds + 1
    return rounds
