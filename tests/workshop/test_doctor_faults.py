"""Faults go into the circuit's copper. The doctor sees only what the real firmware then reports."""

import asyncio
import random
from contextlib import suppress

import chess
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pawnboard.wiring import Wiring
from pawnbridge.boards.pawnboard.wiring import load_wiring
from pawnbridge.lights import Light
from pawnbridge.sensing.reading import Reading
from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.simulation.circuit import Magnet
from pawnbridge.simulation.faults import OpenJoint, SolderBridge
from pawnbridge.simulation.people import SimulatedPerson
from pawnbridge.workshop.doctor.checks import check_running_board, sensor_findings
from pawnbridge.workshop.doctor.diagnosis import dark_findings, diagnose
from pawnbridge.workshop.findings import CheckResult, name_joints
from pawnbridge.workshop.person import PlacingResult
from pawnbridge.workshop.probe import open_probe
from pawnbridge.workshop.sensors import Measurements, ScanSeries, SensorLayout
from tests.rig.faults import (
    board_resting_in_pairs,
    examine,
    faulty_board,
    naming,
    rounds_to_find,
    seeded_pairs,
)
from tests.rig.games import generated_game


def no_diode(name):
    return SolderBridge(f"board.diode {name}.anode", f"board.diode {name}.cathode")


def checks(findings):
    return [(finding.check, *finding.squares) for finding in findings]


async def without_hands(board):
    async with open_probe(board) as probe:
        probe.pause_s = 0
        findings = await sensor_findings(probe)
    return [finding for finding in findings if finding.verdict in (CheckResult.FAULT, CheckResult.WARNING)]


@pytest.mark.parametrize("profile", ["reference", "one-tile", "hand-wired", "matrix", "concept-bytes"])
async def test_a_healthy_board_raises_nothing(profile):
    assert await examine(faulty_board(profile)) == []


async def test_good_sensors_that_rest_in_pairs_are_no_fault():
    board = board_resting_in_pairs()
    (doubt,) = await without_hands(board)
    assert doubt.verdict is CheckResult.WARNING and "S0 may be open" in doubt.summary
    assert await examine(board) == []


@settings(max_examples=40)
@given(st.lists(st.integers(-70, 70), min_size=1, max_size=16), st.integers(0, 12), st.integers())
def test_no_offsets_and_no_noise_make_a_fault_of_a_healthy_board(offsets, noise, seed):
    layout, chance = SensorLayout.of_wiring(Wiring(load_wiring("one-tile"))), random.Random(seed)
    rests = [rest + offsets[sensor % len(offsets)] for sensor, rest in enumerate(layout.baseline)]
    scans = [[round(chance.gauss(rest, noise)) for rest in rests] for _ in range(24)]
    findings = diagnose(Measurements(ScanSeries(layout, scans), is_empty=True))
    assert all(finding.verdict is not CheckResult.FAULT for finding in findings)


async def test_an_enter_that_comes_too_late_blames_no_square():
    class Eager(SimulatedPerson):
        reply = None

        async def arrange(self, words, pieces, watch=None):
            is_late = self.reply is PlacingResult.NOTICED and watch
            self.reply = PlacingResult.DONE if is_late else await super().arrange(words, pieces, watch)
            return self.reply

    assert await examine(faulty_board("one-tile"), Eager) == []


async def test_no_position_of_a_game_looks_like_a_fault():
    position = chess.Board()
    for ply, move in enumerate(generated_game(1, max_plies=60)):
        if ply % 3 == 0:
            for board in faulty_board(seed=ply), faulty_board("matrix"), VirtualBoard(fast=True):
                board.pieces.set_piece_map(position.piece_map())
                assert await without_hands(board) == []
        position.push(move)


@pytest.mark.parametrize(
    ("fault", "seed", "check", "joints"),
    [
        (OpenJoint("tile2.U5.2"), 0, "dead-square", "tile 2: U5 pin 1/2/3, U17 pin 5"),
        (OpenJoint("tile4.U12.3"), 0, "stuck-square", "tile 4: U12 pin 1/2/3, U17 pin 20"),
        (
            OpenJoint("tile1.U9.1", intermittent=True),
            0,
            "flickering-square",
            "tile 1: U9 pin 1/2/3, U17 pin 23",
        ),
        (SolderBridge("tile3.U17.3", "tile3.U17.4"), 0, "bridged-squares", "tile 3: U17 pin 4/3"),
        (OpenJoint("tile2.U17.14"), 0, "open-select", "tile 2: U17 pin 14, J1 pin 8; carrier: J2 pin 8"),
        (OpenJoint("tile3.J1.6"), 1, "open-select", "tile 3: U17 pin 10, J1 pin 6; carrier: J3 pin 6"),
        (OpenJoint("carrier.A1.7"), 0, "open-select", None),
        (SolderBridge("tile1.U17.10", "tile1.U17.11"), 0, "bridged-select", None),
        (SolderBridge("carrier.A1.5", "carrier.A1.6"), 2, "bridged-select", None),
        (OpenJoint("tile3.Q1.3"), 0, "dead-tile", None),
        (OpenJoint("carrier.R6.1"), 0, "dead-board", None),
        (OpenJoint("tile4.U17.15"), 0, "loaded-signal", None),
        (SolderBridge("carrier.A1.9", "carrier.A1.10"), 0, "tile-stays-on", None),
        (OpenJoint("tile2.D6.2"), 0, "led-chain", "tile 2: D7 pin 4/1/3, D6 pin 2"),
        (OpenJoint("carrier.J3.1"), 0, "led-chain", None),
        (OpenJoint("carrier.F1.1"), 0, "led-chain", None),
    ],
    ids=str,
)
async def test_a_fault_on_the_tiles_is_named_and_nothing_else(fault, seed, check, joints):
    (finding,) = await examine(faulty_board("reference", [fault], seed))
    assert finding.check == check
    assert naming([finding], fault)
    assert joints in (None, name_joints(finding.suspects))


@pytest.mark.parametrize(
    ("fault", "check", "summary"),
    [
        (OpenJoint("board.switch e4.1"), "dead-square", "e4 does not"),
        (SolderBridge("board.switch c7.1", "board.switch c7.2"), "stuck-square", "c7 shows"),
        (OpenJoint("board.diode b2.anode", intermittent=True), "flickering-square", "b2 flickers"),
        (OpenJoint("board.GPIO.2"), "dead-row", "Rank 3"),
        (OpenJoint("board.GPIO.13"), "dead-column", "File f"),
        (SolderBridge("board.GPIO.15", "board.GPIO.GND"), "stuck-column", "File h"),
        (SolderBridge("board.GPIO.3", "board.GPIO.4"), "bridged-lines", "Rank 4 and rank 5"),
        (SolderBridge("board.GPIO.9", "board.GPIO.10"), "bridged-lines", "File b and file c"),
        (no_diode("e4"), "missing-diodes", "at e4."),
        (no_diode("a1"), "missing-diodes", "at a1."),
        (no_diode("f1"), "missing-diodes", "at f1."),
        (OpenJoint("board.LED 20.4"), "led-chain", "at d3"),
    ],
    ids=str,
)
async def test_a_fault_in_a_matrix_is_named_and_nothing_else(fault, check, summary):
    (finding,) = await examine(faulty_board("matrix", [fault]))
    assert finding.check == check
    assert summary in finding.summary
    assert naming([finding], fault)


async def test_a_matrix_built_without_diodes():
    (finding,) = await examine(faulty_board("matrix", [no_diode(name) for name in chess.SQUARE_NAMES]))
    assert "missing or bridged all over the board" in finding.summary


async def test_a_shift_registers_output_is_named():
    (finding,) = await examine(faulty_board("concept-bytes", [OpenJoint("board.shift register.QC")]))
    assert (finding.summary[:6], name_joints(finding.suspects)) == ("Rank 6", "board: shift register pin QC")


async def test_a_board_wired_by_hand_is_described_by_its_modules_labels():
    (finding,) = await examine(faulty_board("hand-wired", [OpenJoint("tile2.U5.2")]))
    assert name_joints(finding.suspects) == "board: sensor e2; tile 2: multiplexer pin C4"


@pytest.mark.parametrize(
    ("profile", "seed", "pair"),
    [
        (profile, seed, pair)
        for profile, count in (("reference", 16), ("matrix", 8))
        for seed, pair in enumerate(seeded_pairs(profile, count))
    ],
    ids=str,
)
async def test_both_of_a_pair_are_named_if_need_be_once_the_first_is_mended(profile, seed, pair):
    assert await rounds_to_find(profile, pair, seed)


async def test_faults_that_do_not_hide_each_other_are_named_at_once():
    faults = [
        OpenJoint("tile1.U17.10"),
        OpenJoint("tile1.U17.13"),
        OpenJoint("tile2.U1.2"),
        OpenJoint("tile4.J1.13"),
    ]
    findings = await examine(faulty_board("reference", faults))
    assert [len(naming(findings, fault)) for fault in faults] == [1] * len(findings)


async def test_weak_off_centre_and_reversed_magnets_are_told_apart():
    board = faulty_board()
    board.circuit.odd_magnets = {
        chess.B1: Magnet(strength=0.3),
        chess.E7: Magnet(off_centre_mm=8),
        chess.H8: Magnet(strength=-1),
    }
    assert checks(await without_hands(board)) == [
        ("reversed-magnet", "h8"),
        ("faint-magnet", "b1"),
        ("faint-magnet", "e7"),
    ]
    assert checks(await examine(board)) == [
        ("reversed-magnet", "h8"),
        ("weak-magnet", "b1"),
        ("off-centre-magnet", "e7"),
    ]


async def test_switches_tell_weak_from_off_centre_too():
    board = faulty_board("concept-bytes")
    board.circuit.odd_magnets = {chess.B1: Magnet(strength=0.1), chess.E7: Magnet(off_centre_mm=9)}
    assert checks(await examine(board)) == [("weak-magnet", "b1"), ("off-centre-magnet", "e7")]


async def test_colours_swapped_all_over_are_no_single_magnets_fault():
    (finding,) = await examine(faulty_board(polarity=-1))
    assert finding.check == "swapped-colours"


@pytest.mark.parametrize("profile", ["reference", "matrix"])
async def test_mirrored_wiring(profile):
    wiring = load_wiring(profile)
    mirrored = {key: [square ^ 7 for square in wiring[key]] for key in ("squares", "led_squares")}
    findings = await examine(faulty_board(profile, **mirrored))
    assert [finding.check for finding in findings] == ["led-order", "mirrored-wiring"]
    assert "left to right" in findings[1].summary


async def test_a_dead_square_is_found_on_a_board_whose_order_is_not_learnt_yet():
    squares = random.Random(1).sample(chess.SQUARES, 64)
    findings = await examine(faulty_board("joojoooo", [OpenJoint("board.switch g5.1")], squares=squares))
    assert findings[0].check == "wiring-order"
    assert checks(findings[1:]) == [("dead-square", "g5")]


async def test_two_swapped_sensors():
    squares = load_wiring("reference")["squares"]
    squares[5], squares[6] = squares[6], squares[5]
    assert checks(await examine(faulty_board(squares=squares))) == [("wiring-order", "b2", "c2")]


@pytest.mark.parametrize(
    "fault",
    [
        OpenJoint("tile2.U5.2"),
        OpenJoint("tile3.U1.1", intermittent=True),
        OpenJoint("tile1.J1.13"),
        OpenJoint("tile2.U17.11"),
        SolderBridge("tile4.U17.13", "tile4.U17.14"),
        SolderBridge("carrier.A1.8", "carrier.A1.9"),
    ],
    ids=str,
)
async def test_what_is_found_without_hands(fault):
    assert naming(await without_hands(faulty_board("reference", [fault])), fault)


def test_a_dark_led_that_passes_data_on_is_no_break():
    layout = SensorLayout.of_wiring(Wiring(load_wiring("reference")))
    (finding,) = dark_findings(layout, {chess.C2})
    assert (finding.check, name_joints(finding.suspects)) == ("dead-led", "tile 1: D6 pin 4/1/3")


@settings(max_examples=40)
@given(
    st.sampled_from(["reference", "one-tile", "matrix"]), st.randoms(use_true_random=True), st.floats(0, 1)
)
def test_any_measurements_at_all_give_findings_and_no_crash(profile, chance, wildness):
    wiring = load_wiring(profile)
    wiring["squares"] = [-1 if chance.random() < 0.1 else square for square in wiring["squares"]]
    layout = SensorLayout.of_wiring(Wiring(wiring))

    def burst():
        scan = [
            chance.choice([0, 900, 3300, 4095]) if chance.random() < wildness**3 else at
            for at in layout.baseline
        ]
        return ScanSeries(layout, [scan, scan])

    walk = {square: burst() for square in layout.sensor_at}
    findings = diagnose(Measurements(burst(), is_empty=True, walk=walk))
    assert any(finding.verdict is CheckResult.FAULT for finding in findings)


async def test_a_check_of_a_running_board_leaves_its_lights_alone():
    board, events = faulty_board("reference", [OpenJoint("tile1.U13.2")]), asyncio.Queue()
    running = asyncio.create_task(board.run(events.put_nowait))
    while not isinstance(reading := await events.get(), Reading):
        pass
    board.show({chess.E2: Light.TO})
    report = await check_running_board(board, reading)
    assert report.levels["a4"] < 100 < report.levels["a8"] < report.levels["b4"] < report.levels["a1"]
    assert checks(report.findings) == [("firmware",), ("dead-square", "a4")]
    assert board.lit == {chess.E2: Light.TO}
    running.cancel()
    with suppress(asyncio.CancelledError):
        await running
