"""Diagnoses analog sensors behind multiplexers, from the parts that all share down to single sensors."""

import statistics
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

from pawnboard.sensors import RAIL_MARGIN
from pawnbridge.workshop.findings import (
    Finding,
    Joint,
    fault,
    name_squares,
    untested,
    warning,
)
from pawnbridge.workshop.parts import MuxParts, joints_of
from pawnbridge.workshop.sensors import Measurements

SHIFT = 300  # from the baseline; further than any sensor rests
MANY = 4  # so many bad sensors on one tile more likely share a cause
REFLOW = "Reflow the joints, and remove any solder between them and their neighbours."

_BY_CHANCE = "Good sensors can do that by chance. The guided walk of pawnbridge doctor will tell."

COST_OF_A_FAULT = 2  # in mismatches: it must explain more than that
TWIN_NOISES = 1.5  # two medians of one sensor differ by less, in units of its noise
MOST_CHANCE_OF_TWINS = 1e-5


class TileDiagnosis:
    def __init__(self, measured: Measurements, parts: MuxParts) -> None:
        self._measured, self._parts = measured, parts
        self._layout = layout = measured.layout
        self._grounded = measured.rest.at_ground - measured.flickering
        self._dead = [tile for tile, sensors in layout.banks.items() if sensors <= self._grounded]
        self._live = [tile for tile in layout.banks if tile not in self._dead]
        self._select = {tile: select_faults(measured, tile) for tile in self._live}
        self._shifted = [tile for tile in self._live if self._is_shifted(tile)]
        if self._shifted == self._live and not layout.is_known:
            self._shifted = []  # they may be sensors that rest elsewhere
        # The sensor that each address really reaches.
        self._source = {
            address: reached(self._select[tile], address)
            for tile in self._live
            for address in layout.banks[tile]
        }
        self._misdirected = {address for address, source in self._source.items() if source != address}

    def findings(self) -> Iterator[Finding]:
        yield from self._dead_tiles()
        yield from self._select_lines()
        yield from self._tiles_left_on()
        for tile in self._live:
            yield from self._bridged_inputs(tile)
            yield from self._sensors(tile)
        unreached = self._layout.under(self._source.keys() - self._source.values())
        if hidden := unreached & self._squares_of(filter(self._measured.has_walked, self._live)):
            summary = f"{len(hidden)} sensors cannot be reached until the select lines work."
            yield untested("hidden-squares", summary, squares=hidden)

    def _dead_tiles(self) -> Iterator[Finding]:
        parts, layout = self._parts, self._layout
        if not self._live:
            alone = parts.bank(self._dead[0]) if len(self._dead) == 1 else []
            remedy = f"Plug in the tiles' cables. {REFLOW}"
            yield fault(
                "dead-board", "No tile gives a signal.", remedy, layout.sensor_at, parts.common() + alone
            )
            return
        for tile in self._dead:
            squares = layout.under(layout.banks[tile])
            summary = f"Tile {tile + 1} ({name_squares(squares)}) gives no signal."
            yield fault("dead-tile", summary, f"Push its cable home. {REFLOW}", squares, parts.bank(tile))

    def _select_lines(self) -> Iterator[Finding]:
        tiles_by_lines = defaultdict(list)
        for tile, faults in self._select.items():
            for each in faults:
                tiles_by_lines[each.lines].append(tile)
        for lines, tiles in tiles_by_lines.items():
            # The lines are shared, so a bridge anywhere reaches all.
            is_shared = len(tiles) > 1 or tiles == self._live
            suspects = joints_of(self._parts.select_source, lines) if is_shared else []
            suspects += self._select_pins(
                self._layout.banks if is_shared or len(lines) == 2 else tiles, lines
            )
            check, which, verb, what = (
                ("bridged-select", f"Select lines S{lines[0]} and S{lines[-1]}", "are", "bridged")
                if len(lines) == 2
                else ("open-select", f"Select line S{lines[0]}", "is", "open or held at one level")
            )
            where, squares = _name_tiles(tiles), self._squares_of(tiles)
            if any(map(self._measured.has_walked, tiles)):
                summary = f"{which} {verb} {what} on {where}: some squares repeat others."
                yield fault(check, summary, REFLOW, squares, suspects)
            else:
                summary = f"{which} may be {what} on {where}: some squares rest at the same level as others."
                yield warning(check, summary, _BY_CHANCE, squares, suspects)

    def _tiles_left_on(self) -> Iterator[Finding]:
        """A tile that stays connected shows its pieces on the others or, unpowered, drags them down."""
        measured, parts, width = self._measured, self._parts, self._layout.width
        sources = {
            sensor // width
            for sensor, answered in measured.answers.items()
            if sensor in answered and not answered <= self._layout.banks[sensor // width]
        }
        everywhere = self._squares_of(self._live)
        if sources:
            summary = f"Pieces on {_name_tiles(sources)} also show on other tiles: an enable line is bridged."
            yield fault(
                "tile-stays-on", summary, REFLOW, everywhere, joints_of(parts.enable, sorted(sources))
            )
        elif self._live and any(level >= RAIL_MARGIN for level in measured.idle):
            summary = "There is a signal while every tile is switched off."
            suspects = joints_of(parts.enable, self._live) + parts.pull_down()
            yield fault("tile-stays-on", summary, REFLOW, everywhere, suspects)
        if self._shifted:
            others = [tile for tile in self._layout.banks if tile not in self._shifted]
            suspects = joints_of(parts.mux_output, others or self._live)
            suspects = joints_of(parts.enable, others) + suspects + parts.pull_down()
            where = _name_tiles(self._shifted)
            summary = f"Every sensor on {where} is far from rest: something loads their signal."
            yield fault("loaded-signal", summary, REFLOW, self._squares_of(self._shifted), suspects)

    def _bridged_inputs(self, tile: int) -> Iterator[Finding]:
        layout, groups = self._layout, set()
        for sensor, answered in self._measured.answers.items():
            sources = frozenset(self._source[address] for address in answered & layout.banks[tile])
            if sensor in sources and len(sources) > 1:
                groups.add((sensor if len(sources) >= MANY else min(sources), sources))
        for sensor, sources in sorted(groups):
            squares = layout.under(sources)
            if len(sources) >= MANY:
                summary = f"A piece on {name_squares(layout.under([sensor]))} shows all over tile {tile + 1}."
                suspects = self._parts.mux_input(sensor) + self._parts.mux_output(tile)
            else:
                summary = f"{name_squares(squares)} answer together: their signals are bridged."
                suspects = joints_of(self._parts.mux_input, sorted(sources))
            yield fault("bridged-squares", summary, "Remove the solder between the pins.", squares, suspects)

    def _sensors(self, tile: int) -> Iterator[Finding]:
        measured, addresses = self._measured, self._layout.banks[tile]
        railed = measured.rest.at_rail - measured.flickering
        # A fault that reaches across tiles shifts levels that are not these sensors' own.
        trusted = set() if self._shifted or any(at >= RAIL_MARGIN for at in measured.idle) else addresses
        silent = measured.silent - railed - self._misdirected
        occupied = measured.occupied_when_empty & trusted - railed
        stray = "Take any magnet or steel away from it, or else run pawnbridge calibrate."
        for check, what, remedy, found in (
            ("flickering-square", "flickers", f"Look for a cracked joint. {REFLOW}", measured.flickering),
            ("dead-square", "is dead, at 0 V", REFLOW, self._grounded),
            ("stuck-square", "is stuck at the supply voltage", REFLOW, railed - self._grounded),
            ("dead-square", "does not answer a piece", "Replace the sensor.", silent),
            ("stuck-square", "shows a piece when empty", stray, occupied),
        ):
            sensors = sorted({self._source[address] for address in found & addresses} & addresses)
            for group in [sensors] if len(sensors) >= MANY else [[sensor] for sensor in sensors]:
                yield self._about(tile, group, check, what, remedy)

    def _about(self, tile: int, sensors: list[int], check: str, what: str, remedy: str) -> Finding:
        squares, own = self._layout.under(sensors), joints_of(self._parts.sensor, sensors)
        if len(sensors) == 1:
            return fault(check, f"{name_squares(squares)} {what}.", remedy, squares, own)
        lines = range(self._layout.width.bit_length() - 1)
        suspects = self._parts.bank(tile) + self._select_pins([tile], lines)
        suspects += own if len(sensors) <= self._layout.width // 2 else self._parts.common()
        summary = f"On tile {tile + 1}, each of {name_squares(squares)} {what}."
        return fault(check, summary, f"So many most likely share a cause. {remedy}", squares, suspects)

    def _is_shifted(self, tile: int) -> bool:
        rest, layout = self._measured.rest, self._layout
        live = layout.banks[tile] - rest.at_rail - self._measured.flickering
        return len(live) >= MANY and all(
            abs(rest.levels[each] - layout.baseline[each]) > SHIFT for each in live
        )

    def _select_pins(self, tiles: Iterable[int], lines: Sequence[int]) -> list[Joint]:
        return [joint for tile in tiles for line in lines for joint in self._parts.select(tile, line)]

    def _squares_of(self, tiles: Iterable[int]) -> set[int]:
        return self._layout.under(sensor for tile in tiles for sensor in self._layout.banks[tile])


def _name_tiles(tiles: Collection[int]) -> str:
    return f"tile{'s' * (len(tiles) > 1)} {', '.join(str(tile + 1) for tile in sorted(tiles))}"


@dataclass(frozen=True)
class SelectFault:
    lines: tuple[int, ...]  # one that is stuck, or two that are bridged
    high: bool  # the level at which it is stuck, or that wins

    def applied_to(self, address: int) -> int:
        mask = sum(1 << line for line in self.lines)
        if len(self.lines) == 2 and address & mask in (0, mask):
            return address
        return address | mask if self.high else address & ~mask


def reached(faults: Sequence[SelectFault], address: int) -> int:
    for each in faults:
        address = each.applied_to(address)
    return address


def select_faults(measured: Measurements, tile: int) -> tuple[SelectFault, ...]:
    """What a tile's select lines really do.

    A line that is open or bridged makes several addresses reach one sensor. Each possible fault predicts
    which, so all are tried, alone and in pairs, and the simplest that fits the readings is kept.
    """
    bits = range(measured.layout.width.bit_length() - 1)
    lines = [*combinations(bits, 1), *combinations(bits, 2)]
    possible = [SelectFault(each, high) for each in lines for high in (False, True)]
    reasoning = _from_the_walk if measured.has_walked(tile) else _from_resting_levels
    return reasoning(measured, measured.layout.banks[tile], possible)


def _from_the_walk(
    measured: Measurements, sensors: set[int], possible: list[SelectFault]
) -> tuple[SelectFault, ...]:
    answers = {
        sensor: answered & sensors for sensor, answered in measured.answers.items() if sensor in sensors
    }
    seen = {(address, sensor) for sensor, answered in answers.items() for address in answered}
    if all(len(answered) < 2 for answered in answers.values()):
        return ()

    def cost(faults: tuple[SelectFault, ...]) -> int:
        predicted = {(address, reached(faults, address)) for address in sensors - measured.flickering}
        return len(seen ^ {pair for pair in predicted if pair[1] in answers}) + COST_OF_A_FAULT * len(faults)

    return min([(), *permutations(possible, 1), *permutations(possible, 2)], key=cost)


def _from_resting_levels(
    measured: Measurements, sensors: set[int], possible: list[SelectFault]
) -> tuple[SelectFault, ...]:
    """Addresses that rest at the same level may well reach the same sensor. Only a piece can prove it."""
    rest = measured.rest
    live = sensors - rest.at_rail - rest.flickering
    if len(live) < 2:
        return ()
    tolerance = 1 + TWIN_NOISES * statistics.mean(map(rest.noise, live))
    gaps = {(one, other): abs(rest.levels[one] - rest.levels[other]) for one, other in combinations(live, 2)}
    for each in possible:
        twins = {pair for pair in gaps if each.applied_to(pair[0]) == each.applied_to(pair[1])}
        # Sensors under different pieces differ anyway, and say nothing of how often levels agree by chance.
        others = [gap for pair, gap in gaps.items() if pair not in twins and gap < rest.layout.on[pair[0]]]
        chance = (1 + sum(gap <= tolerance for gap in others)) / (1 + len(others))
        coincidences = len(live) - len(set(map(each.applied_to, live)))
        if all(gaps[pair] <= tolerance for pair in twins) and chance**coincidences < MOST_CHANCE_OF_TWINS:
            return (each,)
    return ()
