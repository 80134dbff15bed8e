"""A matrix of switches with diodes, joint by joint. A missing diode is a bridge across its place."""

import random
from collections import defaultdict
from collections.abc import Sequence

import chess

from pawnboard.wiring import FULL_SCALE, MATRIX, Wiring
from pawnbridge.simulation.circuit import GridCircuit
from pawnbridge.simulation.faults import Contacts, Fault, Netlist, leds_reached, solder_leds

CLOSES_AT = 0.3  # of a good magnet's field


def grid_netlist(built: Wiring) -> Netlist:
    netlist = Netlist()
    lines = [f"line{number}" for number in range(built.sensor_count // len(built.inputs))]
    inputs = [f"input{number}" for number in range(len(built.inputs))]
    netlist.nets |= zip(_line_pins(built), lines, strict=True)
    netlist.solder("board.GPIO", dict(zip(built.inputs, inputs, strict=True)))
    netlist.solder("board.GPIO", {str(built.led_pin): "LED", "GND": "GND"})
    netlist.side_by_side("board.GPIO", (*built.inputs, "GND"))
    if built.scan == MATRIX:
        netlist.side_by_side("board.GPIO", ("GND", *built.lines, built.inputs[0]))
    for sensor, square in enumerate(built.squares):
        name = chess.square_name(square)
        netlist.solder(f"board.switch {name}", {1: inputs[sensor % len(inputs)], 2: name})
        netlist.solder(f"board.diode {name}", {"anode": name, "cathode": lines[sensor // len(inputs)]})
        netlist.side_by_side(f"board.switch {name}", (1, 2))
        netlist.side_by_side(f"board.diode {name}", ("anode", "cathode"))
    solder_leds(netlist, _leds(built), "LED", "5V", "GND")
    return netlist


def _line_pins(built: Wiring) -> list[str]:
    if built.scan == MATRIX:
        return [f"board.GPIO.{gpio}" for gpio in built.lines]
    return [f"board.shift register.Q{letter}" for letter in "ABCDEFGH"]


def _leds(built: Wiring) -> list[str]:
    return [f"board.LED {index + 1}" for index in range(len(built.led_squares))]


class FaultyGrid(GridCircuit):
    def __init__(self, built: Wiring, faults: Sequence[Fault] = (), seed: int = 0) -> None:
        super().__init__(built)
        self._contacts = Contacts(grid_netlist(built), faults, random.Random(seed))
        self._lines = _line_pins(built)
        self._sensor_at = {square: sensor for sensor, square in enumerate(built.squares)}
        self._diodes = [self._diode_paths(node) for node in self._contacts.states]

    def level(self, gpio: int) -> int:
        """An input is low if current can flow from it to ground, or to an active line."""
        self._contacts.shake()
        node = self._contacts.node
        sinks = {node["GND"], *(node[self._lines[line]] for line in self.active_lines())}
        diodes, switches = self._diodes[self._contacts.state], self._switch_paths(node)
        reached, ahead = set(), [node[f"board.GPIO.{gpio}"]]
        while ahead:
            if (here := ahead.pop()) not in reached:
                reached.add(here)
                ahead += diodes[here] + switches[here]
        return 0 if reached & sinks else FULL_SCALE

    def working_leds(self) -> int:
        return leds_reached(self._contacts.node, f"board.GPIO.{self.built.led_pin}", _leds(self.built))

    def _diode_paths(self, node: dict[str, str]) -> dict[str, list[str]]:
        onward = defaultdict(list)
        for name in map(chess.square_name, self.built.squares):
            onward[node[f"board.diode {name}.anode"]].append(node[f"board.diode {name}.cathode"])
        return onward

    def _switch_paths(self, node: dict[str, str]) -> dict[str, list[str]]:
        onward = defaultdict(list)
        for square in chess.scan_forward(self.pieces.occupied):
            if abs(self.magnet(self._sensor_at[square])) >= CLOSES_AT:
                one, other = (node[f"board.switch {chess.square_name(square)}.{pin}"] for pin in (1, 2))
                onward[one].append(other)
                onward[other].append(one)
        return onward
