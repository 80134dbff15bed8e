"""The reference board with every solder joint open to faults, for trying `calibrate` and `doctor`.

It is slower than the plain circuits, and its sensors have a real part's spread and noise.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from pawnboard.wiring import FULL_SCALE, Wiring
from pawnbridge.boards.pawnboard.wiring import load_wiring
from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.simulation.circuit import PIECE_LEVEL, REST_LEVEL, Circuit

Pin = str  # "tile2.U17.10" is pin 10 of U17 on tile 2
SHAKES_PER_READ = 1 / 16
REST_SPREAD = 70
NOISE = 4
SWING = (250, 3845)  # a sensor's output stays 0.2 V from either supply
_SELECT_PINS = (10, 11, 14, 13)
_INPUT_PINS = (*range(9, 1, -1), *range(23, 15, -1))
_PICO = {4: "S0", 5: "S1", 6: "S2", 7: "S3", 8: "GND", 9: "EN1", 10: "EN2", 11: "EN3", 12: "EN4", 13: "GND"}
_RIBBON = "IN GND 5V OUT GND S0 S1 S2 S3 EN 3V3 GND SENSE GND"


@dataclass(frozen=True)
class OpenJoint:
    pin: Pin
    intermittent: bool = False


@dataclass(frozen=True)
class SolderBridge:
    pin: Pin
    other: Pin
    intermittent: bool = False


Fault = OpenJoint | SolderBridge


class Netlist:
    def __init__(self) -> None:
        self.nets: dict[Pin, str] = {}
        self.neighbours: list[tuple[Pin, Pin]] = []  # close enough for solder to join them
        self._wires: list[tuple[Pin, Pin]] = []

    def solder(self, part: str, nets: dict[int, str] | dict[str, str]) -> None:
        self.nets |= {f"{part}.{pin}": net for pin, net in nets.items()}

    def wire(self, pin: Pin, other: Pin) -> None:
        """A cable's core, a fuse, or a resistor that is too small to matter."""
        self._wires.append((pin, other))

    def in_series(self, part: str, net: str, other_net: str) -> None:
        self.solder(part, {1: net, 2: other_net})
        self.wire(f"{part}.1", f"{part}.2")

    def side_by_side(self, part: str, pins: Iterable[object]) -> None:
        self.neighbours += pairwise(f"{part}.{pin}" for pin in pins)

    def nodes(self, faults: Sequence[Fault]) -> dict[str, str]:
        """For each pin and net, a name that it shares with all that it is joined to."""
        opened = {fault.pin for fault in faults if isinstance(fault, OpenJoint)}
        links = [(pin, net) for pin, net in self.nets.items() if pin not in opened] + self._wires
        links += [(fault.pin, fault.other) for fault in faults if isinstance(fault, SolderBridge)]
        joined = defaultdict(list)
        for one, other in links:
            joined[one].append(other)
            joined[other].append(one)
        nodes: dict[str, str] = {}
        for start in (*self.nets, *self.nets.values()):
            reached = [start]
            while reached:
                if (name := reached.pop()) not in nodes:
                    nodes[name] = start
                    reached += joined[name]
        return nodes


class Contacts:
    """What is joined to what just now. Intermittent faults come and go at random."""

    def __init__(self, netlist: Netlist, faults: Sequence[Fault], chance: random.Random) -> None:
        lasting = [fault for fault in faults if not fault.intermittent]
        self.states = [netlist.nodes(faults), netlist.nodes(lasting)]
        self.state = 0
        self._chance = chance

    @property
    def node(self) -> dict[str, str]:
        return self.states[self.state]

    def shake(self) -> None:
        self.state ^= self._chance.random() < SHAKES_PER_READ


def solder_leds(netlist: Netlist, parts: Sequence[str], first_in: str, supply: str, ground: str) -> str:
    """A chain of WS2812B. Returns the net that the last one drives."""
    data = first_in
    for part in parts:
        netlist.solder(part, {1: supply, 2: f"{part} out", 3: ground, 4: data})
        netlist.side_by_side(part, (1, 2))
        netlist.side_by_side(part, (3, 4))
        data = f"{part} out"
    return data


def leds_reached(node: dict[str, str], source: Pin, parts: Sequence[str]) -> int:
    """How many LEDs of the chain get both power and data."""
    supply, ground, data = node["5V"], node["GND"], node[source]
    for count, part in enumerate(parts):
        wanted = supply, ground, data
        if data in (supply, ground) or tuple(node[f"{part}.{pin}"] for pin in (1, 3, 4)) != wanted:
            return count
        data = node[f"{part}.2"]
    return len(parts)


def tile_netlist(tile_count: int) -> Netlist:
    """Without the capacitors, and without the resistors that matter only while the Pico starts."""
    netlist = Netlist()
    netlist.solder("carrier.A1", _PICO | {21: "LED", 31: "ADC", 36: "3V3", 40: "VBUS"})
    netlist.side_by_side("carrier.A1", _PICO)
    netlist.solder("carrier.U1", {1: "GND", 2: "LED", 3: "GND", 4: "BUFFERED", 5: "5V"})
    netlist.in_series("carrier.F1", "VBUS", "5V")
    netlist.in_series("carrier.R5", "BUFFERED", "CHAIN0")
    netlist.in_series("carrier.R6", "SENSE", "ADC")
    for number in range(1, tile_count + 1):
        own = {"IN": f"CHAIN{number - 1}", "OUT": f"CHAIN{number}", "EN": f"EN{number}"}
        socket, plug = f"carrier.J{number}", f"tile{number}.J1"
        for pin, signal in enumerate(_RIBBON.split(), 1):
            netlist.solder(socket, {pin: own.get(signal, signal)})
            netlist.solder(plug, {pin: f"tile{number} {signal}"})
            netlist.wire(f"{socket}.{pin}", f"{plug}.{pin}")
        for pins in ((1, 2), range(3, 12), (12, 13, 14)):  # a short between two supplies would stop the Pico
            netlist.side_by_side(plug, pins)
        _solder_tile(netlist, f"tile{number}")
    return netlist


def _solder_tile(netlist: Netlist, tile: str) -> None:
    def solder(part: str, signals: dict[int, str]) -> None:
        netlist.solder(f"{tile}.{part}", {pin: f"{tile} {signal}" for pin, signal in signals.items()})

    solder("U17", {1: "COM", 12: "GND", 15: "EN", 24: "3V3"})
    solder("U17", {pin: f"S{bit}" for bit, pin in enumerate(_SELECT_PINS)})
    netlist.side_by_side(f"{tile}.U17", range(1, 13))
    netlist.side_by_side(f"{tile}.U17", range(13, 25))
    for channel, pin in enumerate(_INPUT_PINS):
        solder("U17", {pin: f"I{channel}"})
        solder(f"U{channel + 1}", {1: "SWITCHED", 2: f"I{channel}", 3: "GND"})
        netlist.side_by_side(f"{tile}.U{channel + 1}", (1, 2, 3))
    solder("Q1", {1: "GATE", 2: "3V3", 3: "SWITCHED"})
    solder("R3", {1: "COM", 2: "SENSE"})
    netlist.in_series(f"{tile}.R1", f"{tile} EN", f"{tile} GATE")
    leds = [f"{tile}.D{number}" for number in range(1, 17)]
    last = solder_leds(netlist, leds, f"{tile} IN", f"{tile} 5V", f"{tile} GND")
    netlist.in_series(f"{tile}.R2", last, f"{tile} OUT")


class _Tile:
    """The nodes at one tile's pins."""

    def __init__(self, node: dict[str, str], name: str) -> None:
        self.selects = [node[f"{name}.U17.{pin}"] for pin in _SELECT_PINS]
        self.inputs = [node[f"{name}.U17.{pin}"] for pin in _INPUT_PINS]
        self.common, self.enable = node[f"{name}.U17.1"], node[f"{name}.U17.15"]
        self.gate, self.switched = node[f"{name}.Q1.1"], node[f"{name}.Q1.3"]
        self.inside, self.sense = node[f"{name}.R3.1"], node[f"{name}.R3.2"]
        supply, ground = node["carrier.A1.36"], node["GND"]
        self.mux_has_power = node[f"{name}.U17.24"] == supply and node[f"{name}.U17.12"] == ground
        self.switch_has_power = node[f"{name}.Q1.2"] == supply


class _Copper:
    """What drives each node."""

    def __init__(self, node: dict[str, str], built: Wiring) -> None:
        self.ground, self.adc = node["GND"], node["carrier.A1.31"]
        self.rails = {node["carrier.A1.36"]: FULL_SCALE, self.ground: 0}
        self.tiles = [_Tile(node, f"tile{number + 1}") for number in range(len(built.enables))]
        self.pulled_up = {node[f"EN{number + 1}"] for number in range(len(self.tiles))}
        self.gpios = defaultdict(list)
        for pin, gpio in (*enumerate(built.select, 4), *enumerate(built.enables, 9)):
            self.gpios[node[f"carrier.A1.{pin}"]].append(gpio)
        self.sensors = defaultdict(list)
        for sensor in range(built.sensor_count):
            supply, output, ground = (
                node[f"tile{sensor // 16 + 1}.U{sensor % 16 + 1}.{n}"] for n in (1, 2, 3)
            )
            self.sensors[output].append((sensor, supply, ground))


class FaultyTiles(Circuit):
    """The seed decides whether a floating input reads high or low, and which of two joined outputs wins."""

    def __init__(self, built: Wiring, faults: Sequence[Fault] = (), seed: int = 0) -> None:
        super().__init__(built)
        self._chance = chance = random.Random(seed)
        self._floats_high, self._high_wins = bool(seed & 1), bool(seed & 2)
        self.rests = [REST_LEVEL + chance.uniform(-REST_SPREAD, REST_SPREAD) for _ in built.squares]
        self.piece_level = PIECE_LEVEL
        self._contacts = Contacts(tile_netlist(len(built.enables)), faults, chance)
        self._coppers = [_Copper(node, built) for node in self._contacts.states]

    def level(self, gpio: int) -> int:
        self._contacts.shake()
        copper = self._coppers[self._contacts.state]
        if copper.adc in copper.rails:
            return copper.rails[copper.adc]
        outputs = [self._tile_output(copper, tile) for tile in copper.tiles if tile.sense == copper.adc]
        level = _mean([output for output in outputs if output is not None]) or 0
        return round(min(FULL_SCALE, max(0, level + self._chance.gauss(0, NOISE))))

    def working_leds(self) -> int:
        node = self._contacts.node
        wanted = {1: "GND", 2: "carrier.A1.21", 3: "GND", 5: "carrier.A1.40"}
        if any(node[f"carrier.U1.{pin}"] != node[source] for pin, source in wanted.items()):
            return 0
        leds = [f"tile{index // 16 + 1}.D{index % 16 + 1}" for index in range(len(self.built.led_squares))]
        return leds_reached(node, "carrier.U1.4", leds)

    def _tile_output(self, copper: _Copper, tile: _Tile) -> float | None:
        joined = {tile.inside}
        if tile.mux_has_power and tile.common == tile.inside and not self._is_high(copper, tile.enable):
            channel = sum(self._is_high(copper, line) << bit for bit, line in enumerate(tile.selects))
            joined.add(tile.inputs[channel])
        outputs = []
        for node in sorted(joined):
            if (forced := self._forced(copper, node)) is not None:
                return forced
            if node == tile.switched:
                return FULL_SCALE * self._is_powered(copper, tile)
            outputs += [self._sensor_output(copper, tile, *sensor) for sensor in copper.sensors.get(node, ())]
        return _mean(outputs)

    def _sensor_output(self, copper: _Copper, tile: _Tile, sensor: int, supply: str, ground: str) -> float:
        if supply != tile.switched or not self._is_powered(copper, tile):
            return 0  # and it loads the line
        if ground != copper.ground:
            return FULL_SCALE
        level = self.rests[sensor] + self.piece_level * self.magnet(sensor) * self.built.polarity[sensor]
        return min(SWING[1], max(SWING[0], level))

    def _is_powered(self, copper: _Copper, tile: _Tile) -> bool:
        return tile.switch_has_power and not self._is_high(copper, tile.gate)

    def _forced(self, copper: _Copper, node: str) -> int | None:
        """The level of a node that a supply or a GPIO holds, against any sensor."""
        if node in copper.rails:
            return copper.rails[node]
        if gpios := copper.gpios.get(node):
            return FULL_SCALE * (any if self._high_wins else all)(map(self.driven.get, gpios))
        return None

    def _is_high(self, copper: _Copper, node: str) -> bool:
        forced = self._forced(copper, node)
        return node in copper.pulled_up or self._floats_high if forced is None else bool(forced)


def _mean(levels: list[float]) -> float | None:
    return sum(levels) / len(levels) if levels else None


def practice_board(faults: Sequence[Fault], mirrored: bool) -> VirtualBoard:
    built = load_wiring("reference")
    if mirrored:
        built |= {key: [square ^ 7 for square in built[key]] for key in ("squares", "led_squares")}
    return VirtualBoard(circuit=FaultyTiles(Wiring(built), faults))


def parse_fault(text: str) -> Fault:
    """Reads "tile2.U17.10" as that pin open, and "tile2.U17.10+11" as two pins bridged."""
    known = {pin.casefold(): pin for pin in tile_netlist(4).nets}
    part, _, numbers = "".join(text.casefold().split()).rpartition(".")
    names = [f"{part}.{number}" for number in numbers.split("+")]
    if len(names) > 2 or not all(name in known for name in names):
        raise ValueError("Name a pin, such as tile2.U17.10 or carrier.A1.4, or two, such as tile1.U5.2+3.")
    return SolderBridge(known[names[0]], known[names[1]]) if len(names) == 2 else OpenJoint(known[names[0]])
