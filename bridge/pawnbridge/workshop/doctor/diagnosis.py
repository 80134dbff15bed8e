"""From measurements to findings: sensors, the order of the squares, magnets and LEDs. No I/O."""

import statistics
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace

import chess

from pawnbridge.workshop.doctor.grid import grid_findings
from pawnbridge.workshop.doctor.tiles import TileDiagnosis
from pawnbridge.workshop.findings import Finding, fault, name_squares, warning
from pawnbridge.workshop.parts import HomeMadeParts, MuxParts
from pawnbridge.workshop.sensors import Measurements, Scan, SensorLayout

RECALIBRATE = "Run pawnbridge calibrate, which learns how the board is built."
FEWEST_FOR_A_SYMMETRY = 3
MOST_NAMED = 4
HALF_TURN = "turned half round"

WEAK_SHARE = 0.45  # of the typical piece's signal
CENTRED_SHARE = 0.65  # what a good magnet reaches as it passes over its sensor
_START = chess.BaseBoard()

MOST_SINGLE_LEDS = 6


def diagnose(measured: Measurements) -> list[Finding]:
    if name := symmetry(read_as(measured)):
        return [_symmetry_finding(name), *_electrical(replace(measured, walk={}))]
    misplaced = _misplaced_finding(measured)
    if not misplaced or len(misplaced.squares) <= len(measured.walk) // 2:
        return _electrical(measured) + ([misplaced] if misplaced else [])
    # In an unknown order, nothing says which sensor lies under a square that did not answer.
    findings = [misplaced, *_electrical(replace(measured, walk={}))]
    if squares := measured.layout.under(sensor for sensor, found in measured.answers.items() if not found):
        summary = f"Nothing answers a piece on {name_squares(squares)}."
        findings.append(
            fault("dead-square", summary, "Check the sensors there and their wires first.", squares)
        )
    return findings


def _electrical(measured: Measurements) -> list[Finding]:
    parts = measured.layout.parts
    if isinstance(parts, MuxParts):
        return list(TileDiagnosis(measured, parts).findings())
    return list(grid_findings(measured))


def _transposed(square: chess.Square) -> chess.Square:
    return chess.square(chess.square_rank(square), chess.square_file(square))


SYMMETRIES: dict[str, Callable[[chess.Square], chess.Square]] = {
    "mirrored left to right": lambda square: square ^ 7,
    "mirrored front to back": lambda square: square ^ 56,
    HALF_TURN: lambda square: square ^ 63,
    "mirrored about the a1-h8 diagonal": _transposed,
    "mirrored about the a8-h1 diagonal": lambda square: _transposed(square) ^ 63,
    "turned a quarter to the left": lambda square: _transposed(square) ^ 56,
    "turned a quarter to the right": lambda square: _transposed(square) ^ 7,
}


def read_as(measured: Measurements) -> dict[chess.Square, chess.Square]:
    """For each square where one sensor alone answered, the square that the board took it for."""
    squares = measured.layout.squares
    return {
        squares[sensor]: squares[min(found)] for sensor, found in measured.answers.items() if len(found) == 1
    }


def symmetry(taken_for: Mapping[chess.Square, chess.Square]) -> str | None:
    if len(taken_for) < FEWEST_FOR_A_SYMMETRY:
        return None
    fitting = (
        name for name, move in SYMMETRIES.items() if all(move(at) == to for at, to in taken_for.items())
    )
    return next(fitting, None)


def _symmetry_finding(name: str) -> Finding:
    if name == HALF_TURN:
        summary = "The board lies the other way round, which is fine for play."
        return warning("turned-board", summary, "To test its squares, turn it and start again.")
    return fault("mirrored-wiring", f"The board reads as if {name}.", RECALIBRATE)


def _misplaced_finding(measured: Measurements) -> Finding | None:
    wrong = {square: other for square, other in read_as(measured).items() if other != square}
    if not wrong:
        return None
    pairs = [f"{chess.square_name(square)} as {chess.square_name(wrong[square])}" for square in sorted(wrong)]
    more = f", and {len(pairs) - MOST_NAMED} more squares wrongly" if len(pairs) > MOST_NAMED else ""
    return fault(
        "wiring-order", f"The board reads {', '.join(pairs[:MOST_NAMED])}{more}.", RECALIBRATE, wrong
    )


class MagnetSignals:
    """The pieces on `squares`, by how far each moves its sensor from `rest`."""

    def __init__(
        self, layout: SensorLayout, rest: Scan, levels: Scan, squares: Collection[chess.Square]
    ) -> None:
        self._layout, self._rest = layout, rest
        self._signals = {square: self.signal(square, levels) for square in sorted(squares)}
        self.typical = statistics.median(map(abs, self._signals.values())) if squares else 0

    def signal(self, square: chess.Square, levels: Scan) -> int:
        """Positive for a white piece."""
        sensor = self._layout.sensor_at[square]
        return (levels[sensor] - self._rest[sensor]) * self._layout.polarity[sensor]

    def faint(self) -> list[chess.Square]:
        return [
            square
            for square, signal in self._signals.items()
            if abs(signal) < max(WEAK_SHARE * self.typical, self._on(square))
        ]

    def reversed_findings(self, may_be_turned: bool) -> Iterator[Finding]:
        """For the start position. Most pieces are taken to be right."""
        clear = [square for square, signal in self._signals.items() if abs(signal) >= self._on(square)]
        if not self._layout.analog or not clear:
            return
        agree = [square for square in clear if (self._signals[square] > 0) == _START.color_at(square)]
        disagree = [square for square in clear if square not in agree]
        odd = min(disagree, agree, key=len)
        if len(odd) > len(clear) // 3:
            summary = "The colours cannot be told apart: many magnets are the wrong way up."
            remedy = "White's magnets must all point one way, and Black's the other."
            yield fault("reversed-magnet", summary, remedy, odd)
            return
        if odd is agree and not may_be_turned:
            yield fault("swapped-colours", "White reads as Black, and Black as White.", RECALIBRATE)
        for square in odd:
            summary = f"The piece on {chess.square_name(square)} reads as the other colour."
            yield fault(
                "reversed-magnet", summary, "If it is on its own side, turn its magnet over.", [square]
            )

    def faint_finding(self, square: chess.Square, peak: float | None) -> Finding:
        """`peak` is its strongest signal as it was slid about, if anybody did that."""
        signal, name = abs(self._signals[square]), chess.square_name(square)
        summary = f"The piece on {name} is not seen"
        if self._layout.analog and signal >= self._on(square):
            summary = f"The piece on {name} gives {signal / self.typical:.0%} of the usual signal"
        if peak is None:
            found = "faint-magnet", f"{summary}: it is weak or off centre.", "Centre it on its square."
        elif peak >= max(CENTRED_SHARE * self.typical, self._on(square)):
            remedy = "Centre the piece, or the magnet in its base."
            found = "off-centre-magnet", f"{summary}, but is fine a little aside: it is off centre.", remedy
        elif self._layout.analog:
            remedy = "Set its magnet lower in the base, or replace it."
            found = "weak-magnet", f"{summary}, wherever it stands: its magnet is weak.", remedy
        else:
            remedy = "A hall switch answers one pole only, so try the magnet the other way up, or replace it."
            found = "weak-magnet", f"{summary}, wherever it stands: it is weak or upside down.", remedy
        is_usable = peak is None or signal >= 2 * self._on(square)
        return (warning if is_usable else fault)(*found, [square])

    def _on(self, square: chess.Square) -> int:
        return self._layout.on[self._layout.sensor_at[square]]


def dark_findings(layout: SensorLayout, dark: Collection[chess.Square]) -> Iterator[Finding]:
    """Each LED passes the data on to the next, so a break darkens the rest of the chain."""
    if not dark:
        return
    if not isinstance(layout.parts, HomeMadeParts):
        yield fault("dead-led", f"No light on {name_squares(dark)}.", "Ask the board's maker.", dark)
        return
    chain = list(layout.led_at)
    tail: list[chess.Square] = []
    while chain and chain[-1] in dark:
        tail.append(chain.pop())
    if tail:
        summary = f"The LED chain is broken at {chess.square_name(tail[-1])}: it is dark from there on."
        remedy = "Reflow the joints. If that does not help, replace that LED or the one before it."
        yield fault("led-chain", summary, remedy, tail, layout.parts.led(layout.led_at[tail[-1]]))
    singles = [square for square in chain if square in dark]
    if len(singles) > MOST_SINGLE_LEDS:
        summary = f"No light on {name_squares(singles)}, which are not the end of the chain as it is stored."
        yield fault("led-chain", summary, "Follow the chain to its first dark LED, and reflow that.", singles)
        return
    for square in singles:
        summary = f"The LED of {chess.square_name(square)} is dark, though it passes data on."
        yield fault("dead-led", summary, "Replace it.", [square], layout.parts.led(layout.led_at[square])[:3])
