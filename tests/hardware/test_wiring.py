"""The firmware's wiring against the netlists and the placement."""

from dataclasses import replace

import pytest

from hardware import GENERATED, parts, tracing
from pawnboard.wiring import Wiring
from pawnbridge.boards.pawnboard.wiring import load_wiring
from pawnbridge.workshop.parts import parts_of


@pytest.fixture
def placed():
    return tracing.positions((GENERATED / "tile/tile-placement.csv").read_text())


def believed(wiring):
    sensors = {
        square: divmod(sensor, 1 << len(wiring.select)) for sensor, square in enumerate(wiring.squares)
    }
    return tracing.Traced(
        wiring.select, wiring.enables, wiring.adc, wiring.led_pin, sensors, wiring.led_squares
    )


def swapped(netlist, *pairs):
    nets = dict(netlist.nets)
    for first, second in pairs:
        nets[first], nets[second] = nets[second], nets[first]
    return replace(netlist, nets=nets)


@pytest.mark.parametrize("profile", ["reference", "hand-wired"])
def test_firmware_has_every_pin_sensor_and_led_where_the_boards_do(netlists, placed, profile):
    traced = tracing.trace(**netlists, placed=placed)
    assert sorted(traced.sensors) == sorted(traced.leds) == list(range(64))
    assert believed(Wiring(load_wiring(profile))) == traced


def test_one_tile_profile_is_the_tile_in_the_first_socket(netlists, placed):
    whole = tracing.trace(**netlists, placed=placed)
    sensors = {square: place for square, place in whole.sensors.items() if place[0] == 0}
    first = replace(whole, enables=whole.enables[:1], sensors=sensors, leds=whole.leds[:16])
    assert believed(Wiring(load_wiring("one-tile"))) == first


def test_swapping_two_sensors_in_the_circuit_shows_on_their_squares(netlists, placed, reference):
    tile = swapped(netlists["tile"], ("U1.2", "U2.2"))
    traced = tracing.trace(tile, netlists["carrier"], placed).sensors
    wrong = {square for square, place in believed(reference).sensors.items() if traced[square] != place}
    assert wrong == {0, 1, 4, 5, 32, 33, 36, 37}


@pytest.mark.parametrize(
    ("board", "pairs"),
    [
        ("tile", [("D2.4", "D3.4"), ("D2.2", "D3.2")]),
        ("tile", [("U17.13", "U17.14")]),
        ("tile", [("J1.6", "J1.7")]),
        ("carrier", [("A1.9", "A1.10")]),
        ("carrier", [("J2.1", "J3.1"), ("J2.4", "J3.4")]),
    ],
)
def test_other_crossed_wires_show(netlists, placed, reference, board, pairs):
    changed = netlists | {board: swapped(netlists[board], *pairs)}
    assert tracing.trace(**changed, placed=placed) != believed(reference)


def test_swapping_two_sensors_on_the_board_shows(netlists, placed, reference):
    placed["U6"], placed["U11"] = placed["U11"], placed["U6"]
    assert tracing.trace(**netlists, placed=placed) != believed(reference)


def test_a_ribbon_carries_the_same_supplies_at_both_ends(netlists):
    def supplies(netlist, header):
        nets = {wire: netlist.nets.get(f"{header}.{wire}") for wire in range(1, 15)}
        return {wire: net for wire, net in nets.items() if net in ("GND", "+3V3", "+5V")}

    at_tile = supplies(netlists["tile"], "J1")
    assert set(at_tile.values()) == {"GND", "+3V3", "+5V"}
    carrier = netlists["carrier"]
    assert [supplies(carrier, header) for header in carrier.of_kind(parts.HEADER)] == [at_tile] * 4


def test_doctor_names_joints_that_carry_the_signal_at_fault(netlists, reference):
    def nets(joints):
        boards = ((netlists[joint.where.split()[0]], joint) for joint in joints if joint.pin)
        return {netlist.nets[f"{joint.part}.{joint.pin}"] for netlist, joint in boards}

    named = parts_of(reference)
    for index in range(64):
        tile, place = divmod(index, 16)
        assert nets(named.sensor(index)) == {f"CH{place}", "VHALL", "GND"}
        if place:
            assert nets(named.led(index)) == {f"L{place}", "+5V", "GND"}
        else:
            assert nets(named.led(index)) >= {"LED_IN", f"LED{tile + 1}"}
            assert nets(named.enable(tile)) == {"~{EN}", f"~{{EN{tile + 1}}}"}
            assert [nets(named.select(tile, bit)) for bit in range(4)] == [{"S0"}, {"S1"}, {"S2"}, {"S3"}]
