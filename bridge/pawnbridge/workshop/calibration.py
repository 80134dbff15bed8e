"""Learns how a board is wired and what its sensors read, from pieces placed in known patterns. No I/O."""

import statistics
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import chess

from pawnboard.wiring import UNUSED
from pawnbridge.errors import PawnbridgeError
from pawnbridge.workshop.findings import Joint, name_joints, name_squares
from pawnbridge.workshop.parts import joints_of
from pawnbridge.workshop.placements import looks_misplaced
from pawnbridge.workshop.sensors import ScanSeries, SensorLayout

# Shares of the typical piece's signal. The field around a magnet reverses, by up to 3% of its peak.
SEEN_SHARE = 0.2
ON_SHARE = 0.11
OFF_SHARE_OF_ON = 0.625
NOISES_TO_ON = 6
LEAST_ON = 12
MOST_SUSPECTS = 2


class CalibrationRefused(PawnbridgeError):
    def __init__(self, why: str, suspects: Iterable[Joint] = ()) -> None:
        joints = name_joints(suspects)
        look = f" Look at {joints}." if joints else ""
        super().__init__(f"{why}{look} The old calibration is kept; `pawnbridge doctor` tells more.")


class UnclearOrder(CalibrationRefused):
    """Some square was not followed by exactly one sensor."""


@dataclass(frozen=True)
class Placement:
    pieces: chess.BaseBoard
    series: ScanSeries


def covered(rest: ScanSeries, series: ScanSeries, count: int) -> set[int]:
    """The sensors under pieces, when about `count` are on the board. It uses no stored threshold."""
    signals = {sensor: abs(series.levels[sensor] - rest.levels[sensor]) for sensor in rest.layout.sensors}
    typical = statistics.median(sorted(signals.values())[-max(1, count) :])
    least = max(SEEN_SHARE * typical, _floor(rest))
    return {sensor for sensor, signal in signals.items() if signal >= least}


def solve_sensors(rest: ScanSeries, placements: Sequence[Placement]) -> dict[str, list[int]]:
    squares = _squares(rest.layout, *placed_and_seen(rest, placements))
    if not rest.layout.analog:
        return {"squares": squares}
    for placement in placements:
        if railed := placement.series.at_rail:
            sensor = min(railed)
            why = f"A piece on {chess.square_name(squares[sensor])} drives its sensor to the supply's rail."
            advice = "The magnet should be 6 to 8 mm above the sensor."
            raise CalibrationRefused(f"{why} {advice}", rest.layout.parts.sensor(sensor))
    signals = [
        _white_signals(rest, placements, sensor, square) if square != UNUSED else []
        for sensor, square in enumerate(squares)
    ]
    typical = statistics.median(abs(signal) for each in signals for signal in each)
    on = round(max(ON_SHARE * typical, _floor(rest)))
    if faint := [square for square, each in zip(squares, signals, strict=True) if _is_faint(each, on)]:
        raise CalibrationRefused(f"The signal on {name_squares(faint)} is too close to the noise.")
    # A sensor that is upside down is so for every piece. A magnet takes its error from square to square.
    if mixed := [at for at, each in zip(squares, signals, strict=True) if each and min(each) < 0 < max(each)]:
        why = f"A piece on {name_squares(mixed)} read as the other colour."
        raise CalibrationRefused(f"{why} Is its magnet upside down?")
    return {
        "squares": squares,
        "baseline": rest.levels,
        "on": [on] * len(squares),
        "off": [round(OFF_SHARE_OF_ON * on)] * len(squares),
        "polarity": [-1 if sum(each) < 0 else 1 for each in signals],
    }


def led_codes(count: int) -> list[set[int]]:
    """Sets of LEDs, such that each LED is in its own choice of them, and in at least one."""
    codes = [number ^ number >> 1 for number in range(1, count + 1)]
    return [
        {index for index, code in enumerate(codes) if code >> bit & 1} for bit in range(count.bit_length())
    ]


def solve_leds(layout: SensorLayout, lit: Sequence[Collection[chess.Square]]) -> list[int]:
    """The square of each LED, from the squares that were lit for each of `led_codes`."""
    count = len(layout.led_squares)
    found = _matches(range(count), led_codes(count), chess.SQUARES, lit)
    squares = [each[0] if len(each) == 1 else UNUSED for each in found.values()]
    if unplaced := layout.led_at.keys() - squares:
        raise CalibrationRefused(f"It is not clear which LED lights {name_squares(unplaced)}.")
    return squares


def _matches(
    things: Iterable[int],
    chosen: Sequence[Collection[int]],
    others: Iterable[int],
    followed: Sequence[Collection[int]],
) -> dict[int, list[int]]:
    """For each thing, the others that showed exactly when it was chosen."""
    by_code = defaultdict(list)
    for other in others:
        by_code[tuple(other in each for each in followed)].append(other)
    return {thing: by_code[tuple(thing in each for each in chosen)] for thing in things}


def _squares(
    layout: SensorLayout, placed: Sequence[set[chess.Square]], seen: Sequence[set[int]]
) -> list[int]:
    found = _matches(sorted(layout.sensor_at), placed, sorted(layout.sensors), seen)
    clear = {sensors[0]: square for square, sensors in found.items() if len(sensors) == 1}
    if len(clear) == len(found):
        return [clear.get(sensor, UNUSED) for sensor in range(len(layout.squares))]
    missing = [square for square, sensors in found.items() if not sensors]
    doubled = [square for square, sensors in found.items() if len(sensors) > 1]
    why = f"No sensor followed the pieces on {name_squares(missing)}"
    why += f", and several followed those on {name_squares(doubled)}." if doubled else "."
    # The stored order can name a part only if the board mostly keeps to it.
    keeps_order = sum(layout.squares[sensor] == square for sensor, square in clear.items()) > len(found) // 2
    named = missing if keeps_order and len(missing) <= MOST_SUSPECTS else []
    if looks_misplaced(layout, placed, seen):
        raise UnclearOrder(f"{why} Were the pieces on the right squares, and centred?")
    suspects = joints_of(layout.parts.sensor, (layout.sensor_at[square] for square in named))
    raise UnclearOrder(why, suspects)


def _white_signals(
    rest: ScanSeries, placements: Sequence[Placement], sensor: int, square: chess.Square
) -> list[int]:
    """What each piece that stood there would have read, had it been white."""
    return [
        (each.series.levels[sensor] - rest.levels[sensor]) * (1 if each.pieces.color_at(square) else -1)
        for each in placements
        if each.pieces.piece_at(square)
    ]


def _is_faint(signals: list[int], on: int) -> bool:
    return bool(signals) and min(map(abs, signals)) < 1.5 * on


def _floor(rest: ScanSeries) -> float:
    return max(LEAST_ON, NOISES_TO_ON * rest.typical_noise)


def placed_and_seen(
    rest: ScanSeries, placements: Sequence[Placement]
) -> tuple[list[set[int]], list[set[int]]]:
    seen = [covered(rest, each.series, each.pieces.occupied.bit_count()) for each in placements]
    return [set(each.pieces.piece_map()) for each in placements], seen
