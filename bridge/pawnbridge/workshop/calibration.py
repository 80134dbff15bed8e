"""Learns how a board is wired and what its sensors read, from pieces placed in known patterns."""

import statistics
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import chess

from pawnboard.wiring import UNUSED
from pawnbridge.errors import PawnbridgeError
from pawnbridge.workshop.doctor.diagnosis import diagnose, symmetry
from pawnbridge.workshop.findings import CheckResult, Finding, Joint, name_joints, name_squares
from pawnbridge.workshop.parts import joints_of
from pawnbridge.workshop.person import (
    AFTER_E4,
    DARK_SQUARES,
    START,
    Person,
    SquarePattern,
    leds_follow,
    measure_empty_board,
    patterns_for,
    start_position,
)
from pawnbridge.workshop.probe import BoardProbe
from pawnbridge.workshop.sensors import ScanSeries, SensorLayout

# Shares of the typical piece's signal. The field around a magnet reverses, by up to 3% of its peak.
SEEN_SHARE = 0.2
ON_SHARE = 0.11
OFF_SHARE_OF_ON = 0.625
NOISES_TO_ON = 6
LEAST_ON = 12
MOST_SUSPECTS = 2
PIECES_A_SIDE = 16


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
    seen = [covered(rest, each.series, each.pieces.occupied.bit_count()) for each in placements]
    squares = _squares(rest.layout, [set(each.pieces.piece_map()) for each in placements], seen)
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
    suspects = joints_of(layout.parts.sensor, (layout.sensor_at[square] for square in named))
    raise UnclearOrder(f"{why} Were the pieces centred?", suspects)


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


@dataclass(frozen=True)
class Calibration:
    values: dict[str, list[int]]  # as the board stores them
    summary: list[str]


class Calibrator:
    """It stores nothing. `learn` raises CalibrationRefused rather than guess."""

    def __init__(self, probe: BoardProbe, person: Person) -> None:
        self._probe, self._person, self._layout = probe, person, probe.layout

    async def learn(self) -> Calibration:
        rest, doubts = await self._rest()
        try:
            values = await self._sensors(rest)
        except UnclearOrder as error:
            if not doubts:
                raise
            raise CalibrationRefused(doubts[0].summary, doubts[0].suspects) from error
        summary = _describe(self._layout, values)
        if self._layout.led_at:
            values["led_squares"], about_leds = await self._leds(rest, values["squares"])
            summary.append(about_leds)
        return Calibration(values, summary)

    async def _sensors(self, rest: ScanSeries) -> dict[str, list[int]]:
        patterns = patterns_for(self._layout.sensor_at)
        placements = [
            await self._placement(f"{number} of {len(patterns)}.", pattern, rest)
            for number, pattern in enumerate(patterns, 1)
        ]
        values = solve_sensors(rest, placements)
        if not _is_irregular(self._layout.squares, values["squares"]):
            return values
        placements.append(await self._placement("One more, to be sure.", DARK_SQUARES, rest))
        return solve_sensors(rest, placements)

    async def _rest(self) -> tuple[ScanSeries, list[Finding]]:
        """The empty board, and what looks odd about it without being a fault."""
        measured = await measure_empty_board(self._probe, self._person)
        rest = ScanSeries(replace(self._layout, is_known=False), measured.rest.scans)
        findings = diagnose(replace(measured, rest=rest))
        for finding in findings:
            if finding.verdict is CheckResult.FAULT:
                raise CalibrationRefused(finding.summary, finding.suspects)
        return rest, findings

    async def _placement(self, lead: str, pattern: SquarePattern, rest: ScanSeries) -> Placement:
        words, pieces = self._request(pattern)
        ask = partial(self._person.arrange, pieces=pieces)
        series = await self._placed(ask, f"{lead} {words}", rest, pieces.occupied.bit_count())
        return Placement(pieces, series)

    def _request(self, pattern: SquarePattern) -> tuple[str, chess.BaseBoard]:
        squares = self._layout.sensor_at
        pieces = start_position(squares)
        if pattern is START:
            return "Set up the pieces for a game.", pieces
        if pattern is AFTER_E4:
            pieces.remove_piece_at(chess.E2)
            pieces.set_piece_at(chess.E4, chess.Piece(chess.PAWN, chess.WHITE))
            return "Play the pawn from e2 to e4.", pieces
        white = sorted(pattern.squares)[:PIECES_A_SIDE]
        filled = pattern.squares.intersection(squares)
        pieces.set_piece_map({square: chess.Piece(chess.PAWN, square in white) for square in filled})
        which = "pieces of any kind"
        if self._layout.analog:
            has_black = pieces.occupied_co[chess.BLACK]
            which = f"{which}: White's on the 16 nearest squares" if has_black else "any of White's pieces"
        return f"Fill just {pattern.words_within(squares)} with {which}.", pieces

    async def _placed(
        self, ask: Callable[[str], Awaitable[object]], words: str, rest: ScanSeries, count: int
    ) -> ScanSeries:
        """One piece off centre should not waste every placement, so a wrong count gets a second look."""
        await ask(words)
        series = await self._probe.scan_series()
        if (seen := len(covered(rest, series, count))) == count:
            return series
        await ask(f"{words} I see {seen} pieces, not {count}: check and centre each.")
        return await self._probe.scan_series()

    async def _leds(self, rest: ScanSeries, squares: list[int]) -> tuple[list[int], str]:
        layout, probe = self._layout, self._probe
        stored = list(layout.led_squares)
        try:
            await probe.light_chain(range(len(stored)))
            question = "Every square should be lit. Is any dark?"
            if dark := name_squares(await self._person.dark_among(question, layout.led_at)):
                return stored, f"LEDs: order kept, as {dark} stayed dark. Run pawnbridge doctor."
            # Most often a board is mirrored or turned as a whole, and its LEDs with it.
            moved = dict(zip(layout.squares, squares, strict=True))
            with_sensors = [moved.get(square, square) for square in stored]
            for guess in [stored] if with_sensors == stored else [with_sensors, stored]:
                if await leds_follow(guess, probe, self._person):
                    return guess, f"LEDs: {_order_words(stored, guess)}."
            learnt = solve_leds(layout, await self._covered_leds(rest, squares))
            if not await leds_follow(learnt, probe, self._person):
                raise CalibrationRefused("The LEDs do not light in the order that the pieces showed.")
            return learnt, f"LEDs: {_order_words(stored, learnt)}."
        finally:
            await probe.light_chain(())

    async def _covered_leds(self, rest: ScanSeries, squares: list[int]) -> list[set[chess.Square]]:
        codes, lit = led_codes(len(self._layout.led_squares)), []
        for number, indexes in enumerate(codes, 1):
            await self._probe.light_chain(indexes)
            words = f"LEDs, {number} of {len(codes)}. Put a piece on every lit square, and on no other."
            series = await self._placed(self._person.cover_lit, words, rest, len(indexes))
            lit.append({squares[sensor] for sensor in covered(rest, series, len(indexes))})
        return lit


def _describe(layout: SensorLayout, values: dict[str, list[int]]) -> list[str]:
    lines = [f"Squares: {_order_words(layout.squares, values['squares'])}."]
    if layout.analog:
        rests = [values["baseline"][sensor] for sensor in layout.sensors]
        on, off = values["on"][0], values["off"][0]
        lines.append(
            f"Empty squares read {min(rests)} to {max(rests)}. A piece is on at ±{on}, off at ±{off}."
        )
        usual = statistics.mode(values["polarity"][sensor] for sensor in layout.sensors)
        odd = [values["squares"][sensor] for sensor in layout.sensors if values["polarity"][sensor] != usual]
        exceptions = f", except on {name_squares(odd)}" if odd else ""
        lines.append(f"White reads {'above' if usual > 0 else 'below'} an empty square{exceptions}.")
    return lines


def _taken_for(stored: Sequence[int], learnt: Sequence[int]) -> dict[chess.Square, chess.Square]:
    return {real: told for real, told in zip(learnt, stored, strict=True) if UNUSED not in (real, told)}


def _is_irregular(stored: Sequence[int], learnt: Sequence[int]) -> bool:
    return list(stored) != list(learnt) and not symmetry(_taken_for(stored, learnt))


def _order_words(stored: Sequence[int], learnt: Sequence[int]) -> str:
    taken_for = _taken_for(stored, learnt)
    changed = sum(real != told for real, told in taken_for.items())
    if not changed:
        return "in the stored order"
    return f"{symmetry(taken_for) or f'{changed} out of the stored order'}, which is now allowed for"
