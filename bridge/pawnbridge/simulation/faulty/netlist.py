"""Pins, the copper between them, and what bad soldering does to it."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

Pin = str  # "tile2.U17.10" is pin 10 of U17 on tile 2
SHAKES_PER_READ = 1 / 16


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
