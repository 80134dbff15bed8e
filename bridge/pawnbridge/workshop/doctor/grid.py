"""Diagnoses switches in a grid, and the squares of a commercial board."""

from collections.abc import Collection, Iterator, Sequence
from itertools import product

import chess

from pawnbridge.workshop.findings import Finding, Joint, fault, name_squares
from pawnbridge.workshop.parts import GridParts, joints_of
from pawnbridge.workshop.sensors import Measurements, SensorLayout

MOST_DIODES_NAMED = 6
VENDOR_REMEDY = "Keep the board away from metal and other electronics. If that does not help, ask its maker."
RESOLDER = "Resolder, and check which way each diode points."
UNBRIDGE = "Part the wires, or remove the solder between the pins."

DiodeReading = tuple[set[int], set[int]]  # the sensors that were covered, and those that reported a piece


def grid_findings(measured: Measurements) -> Iterator[Finding]:
    layout = measured.layout
    stuck = set(measured.occupied_when_empty)
    for channel, level in enumerate(measured.idle):
        if not level and not measured.is_empty:
            yield _held_input(layout, channel)
    if measured.silent >= layout.sensors - stuck and measured.silent - stuck:
        remedy = _remedy(layout, "Check the supply, and that the wiring profile has the right pins.")
        yield fault(
            "dead-board", "No square answers a piece.", remedy, layout.sensor_at, layout.parts.common()
        )
        return
    dead, flickering = measured.silent - stuck, measured.flickering
    for kind, what, remedy, sensors, excused in (
        ("stuck", "shows a piece when empty", f"Take any magnet away. {UNBRIDGE}", stuck, flickering),
        ("dead", "does not answer a piece", RESOLDER, dead, stuck | flickering),
        ("flickering", "flickers", "Look for a cracked joint or a loose wire.", flickering, stuck | dead),
    ):
        for shape, name, group, suspects in _grouped(layout, sensors, excused):
            if kind == "stuck" and shape == "square":  # as does its line, bridged to its input
                bank, channel = divmod(min(group), layout.width)
                suspects = suspects + layout.parts.enable(bank) + layout.parts.channel(channel)
            yield fault(
                f"{kind}-{shape}", f"{name} {what}.", _remedy(layout, remedy), layout.under(group), suspects
            )
    yield from _bridged_lines(measured)


def _grouped(
    layout: SensorLayout, sensors: set[int], excused: set[int]
) -> Iterator[tuple[str, str, set[int], list[Joint]]]:
    """Whole lines and inputs first, then the squares that are left."""
    left = set(sensors)
    for groups, joints in ((layout.channels, layout.parts.channel), (layout.banks, layout.parts.bank)):
        for number, group in groups.items():
            if group <= sensors | excused and len(group & sensors) > max(1, len(group) // 2):
                left -= group
                shape, name = _name_line(layout.under(group))
                yield shape, name.capitalize(), group, joints(number)
    for sensor in sorted(left):
        yield "square", name_squares(layout.under([sensor])), {sensor}, layout.parts.sensor(sensor)


def _name_line(squares: Collection[chess.Square]) -> tuple[str, str]:
    files, ranks = set(map(chess.square_file, squares)), set(map(chess.square_rank, squares))
    if len(files) == 1:
        return "column", f"file {chess.FILE_NAMES[files.pop()]}"
    return "row", f"rank {ranks.pop() + 1}" if len(ranks) == 1 else f"the line of {name_squares(squares)}"


def _held_input(layout: SensorLayout, channel: int) -> Finding:
    squares = layout.under(layout.channels.get(channel, ()))
    shape, name = _name_line(squares)
    lines = joints_of(layout.parts.enable, layout.banks)
    summary = f"{name.capitalize()} shows a piece while no line is being read."
    return fault(f"stuck-{shape}", summary, UNBRIDGE, squares, layout.parts.channel(channel) + lines)


def _bridged_lines(measured: Measurements) -> Iterator[Finding]:
    layout, parts, width = measured.layout, measured.layout.parts, measured.layout.width
    joined_inputs, joined_lines, always_on = set(), set(), set()
    for sensor, answered in measured.answers.items():
        bank, channel = divmod(sensor, width)
        if sensor in answered:
            joined_inputs.add(tuple(sorted(other % width for other in answered & layout.banks[bank])))
            lines = tuple(sorted(other // width for other in answered & layout.channels[channel]))
            if len(lines) > max(3, len(layout.banks) // 2):
                always_on.add((bank,))
            else:
                joined_lines.add(lines)
    for numbers_found, fewest, groups, joints, what in (
        (joined_inputs, 2, layout.channels, parts.channel, "answer together: their wires are bridged"),
        (joined_lines, 2, layout.banks, parts.enable, "answer together: their wires are bridged"),
        (always_on, 1, layout.banks, parts.enable, "is always on: its pieces show on every line"),
    ):
        for numbers in sorted(found for found in numbers_found if len(found) >= fewest):
            squares = [layout.under(groups[number]) for number in numbers]
            names = " and ".join(_name_line(each)[1] for each in squares).capitalize()
            remedy, suspects = _remedy(layout, UNBRIDGE), joints_of(joints, numbers)
            yield fault("bridged-lines", f"{names} {what}.", remedy, set().union(*squares), suspects)


def _remedy(layout: SensorLayout, for_a_builder: str) -> str:
    return for_a_builder if isinstance(layout.parts, GridParts) else VENDOR_REMEDY


def diode_findings(
    layout: SensorLayout, parts: GridParts, readings: Sequence[DiodeReading]
) -> Iterator[Finding]:
    """Current runs backwards through a missing diode, so three corners of a rectangle raise the fourth."""
    ghosts = [seen - covered for covered, seen in readings]
    if not any(ghosts):
        return
    suspects, unexplained = [], ghosts
    for sensor in sorted(layout.sensors):
        predicted = [
            _ghosts_through(sensor, covered, layout.width) & layout.sensors for covered, _ in readings
        ]
        if any(predicted) and all(map(set.issubset, predicted, ghosts)):
            suspects.append(sensor)
            unexplained = list(map(set.difference, unexplained, predicted))
    if max(map(len, unexplained)) > 2 * layout.width:  # these took a path through several
        suspects = []
    squares = layout.under(suspects)
    named = f"at {name_squares(squares)}" if 0 < len(squares) <= MOST_DIODES_NAMED else "all over the board"
    yield fault(
        "missing-diodes",
        f"Pieces raise ghosts on empty squares: diodes are missing or bridged {named}.",
        "Every switch needs a diode in series, with its band towards the line.",
        squares or layout.sensor_at,
        joints_of(parts.diode, suspects),
    )


def _ghosts_through(sensor: int, covered: set[int], width: int) -> set[int]:
    if sensor not in covered:
        return set()
    bank, channel = divmod(sensor, width)
    banks = [other // width for other in covered if other % width == channel]
    channels = [other % width for other in covered if other // width == bank]
    return {other_bank * width + other for other_bank, other in product(banks, channels)} - covered
