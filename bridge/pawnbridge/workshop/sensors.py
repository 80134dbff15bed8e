"""How a board's sensors and LEDs are arranged, and what the sensors read. No I/O."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, pairwise
from typing import Self

import chess

from pawnboard.sensors import RAIL_MARGIN
from pawnboard.wiring import FULL_SCALE, MATRIX, TILES, UNUSED, Wiring
from pawnbridge.workshop.parts import Parts, parts_of

_SWITCH_ON = FULL_SCALE // 2

Scan = Sequence[int]
FLICKER_JUMPS = 4  # a hand that passes, or puts a piece back, makes two


@dataclass(frozen=True)
class SensorLayout:
    """Lists go by sensor, which is bank * width + channel. A switch reads 0 under a piece."""

    squares: Sequence[int]
    width: int
    led_squares: Sequence[int]  # in the chain's order
    baseline: Sequence[int]
    on: Sequence[int]
    polarity: Sequence[int]
    parts: Parts
    analog: bool = False
    has_diodes: bool = False
    is_known: bool = True  # false while the order and baselines are placeholders for a calibration

    @classmethod
    def of_wiring(cls, wiring: Wiring) -> Self:
        analog, count = wiring.scan == TILES, wiring.sensor_count
        return cls(
            wiring.squares,
            1 << len(wiring.select) if analog else len(wiring.inputs),
            wiring.led_squares,
            wiring.baseline if analog else [FULL_SCALE] * count,
            wiring.on if analog else [_SWITCH_ON] * count,
            wiring.polarity,
            parts_of(wiring),
            analog,
            has_diodes=wiring.scan == MATRIX,
            is_known=wiring.calibrated or not wiring.needs_calibration,
        )

    @classmethod
    def of_vendor_board(cls, has_leds: bool) -> Self:
        leds = chess.SQUARES if has_leds else []
        return cls(chess.SQUARES, 8, leds, [FULL_SCALE] * 64, [_SWITCH_ON] * 64, [1] * 64, Parts())

    @cached_property
    def sensor_at(self) -> dict[chess.Square, int]:
        return {square: sensor for sensor, square in enumerate(self.squares) if square != UNUSED}

    @cached_property
    def sensors(self) -> set[int]:
        return set(self.sensor_at.values())

    @cached_property
    def banks(self) -> dict[int, set[int]]:
        return self._grouped(lambda sensor: sensor // self.width)

    @cached_property
    def channels(self) -> dict[int, set[int]]:
        return self._grouped(lambda sensor: sensor % self.width)

    def _grouped(self, key: Callable[[int], int]) -> dict[int, set[int]]:
        return {number: set(group) for number, group in groupby(sorted(self.sensors, key=key), key)}

    @cached_property
    def led_at(self) -> dict[chess.Square, int]:
        return {square: index for index, square in enumerate(self.led_squares) if square != UNUSED}

    def under(self, sensors: Iterable[int]) -> set[chess.Square]:
        return {self.squares[sensor] for sensor in sensors} - {UNUSED}

    def departed(self, levels: Sequence[float], rest: Sequence[float]) -> set[int]:
        """The sensors that are far enough from `rest` to report a piece."""
        return {sensor for sensor in self.sensors if abs(levels[sensor] - rest[sensor]) >= self.on[sensor]}


class ScanSeries:
    """Several scans of a board that nobody is touching."""

    def __init__(self, layout: SensorLayout, scans: Sequence[Scan]) -> None:
        self.layout = layout
        self.scans = scans
        self._by_sensor: list[Scan] = list(zip(*scans, strict=True))

    @cached_property
    def levels(self) -> list[int]:
        return [statistics.median_low(levels) for levels in self._by_sensor]

    def noise(self, sensor: int) -> float:
        """A standard deviation that a few wild scans do not inflate."""
        levels = self._by_sensor[sensor]
        return 1.05 * statistics.median(abs(after - before) for before, after in pairwise(levels))

    @cached_property
    def typical_noise(self) -> float:
        return statistics.mean(map(self.noise, self.layout.sensors - self.flickering or self.layout.sensors))

    def jumps(self, sensor: int) -> int:
        on = self.layout.on[sensor]
        return sum(abs(after - before) >= on for before, after in pairwise(self._by_sensor[sensor]))

    @cached_property
    def flickering(self) -> set[int]:
        return {sensor for sensor in self.layout.sensors if self.jumps(sensor) >= FLICKER_JUMPS}

    @cached_property
    def at_rail(self) -> set[int]:
        analog = self.layout.sensors if self.layout.analog else ()
        return {sensor for sensor in analog if is_at_rail(self.levels[sensor])}

    @cached_property
    def at_ground(self) -> set[int]:
        return {sensor for sensor in self.at_rail if self.levels[sensor] < RAIL_MARGIN}


def is_at_rail(level: int) -> bool:
    return not RAIL_MARGIN <= level <= FULL_SCALE - RAIL_MARGIN


@dataclass(frozen=True)
class Measurements:
    """All that a diagnosis is reasoned from."""

    rest: ScanSeries
    idle: Scan = ()  # with no bank selected
    is_empty: bool = False  # somebody cleared the board for `rest`
    walk: dict[chess.Square, ScanSeries] = field(default_factory=dict)  # one piece, on each square in turn

    @property
    def layout(self) -> SensorLayout:
        return self.rest.layout

    @cached_property
    def flickering(self) -> set[int]:
        return self.rest.flickering.union(*(series.flickering for series in self.walk.values()))

    @cached_property
    def answers(self) -> dict[int, set[int]]:
        """For each sensor that the piece should have been on, the steady sensors that reported it."""
        layout = self.layout
        return {
            layout.sensor_at[square]: layout.departed(series.levels, self.rest.levels) - self.flickering
            for square, series in self.walk.items()
        }

    def has_walked(self, bank: int) -> bool:
        return not self.layout.banks[bank].isdisjoint(self.answers)

    @cached_property
    def silent(self) -> set[int]:
        """Sensors that were visited in vain, and never reported anything."""
        unanswered = {sensor for sensor, answered in self.answers.items() if not answered}
        return unanswered.difference(self.flickering, *self.answers.values())

    @cached_property
    def occupied_when_empty(self) -> set[int]:
        layout = self.layout
        if not self.is_empty or (layout.analog and not layout.is_known):
            return set()
        return layout.departed(self.rest.levels, layout.baseline) - self.flickering
