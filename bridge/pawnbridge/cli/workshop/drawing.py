"""Sensors and findings, drawn with Rich."""

import chess
from rich.console import Group, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from pawnboard.sensors import RAIL_MARGIN
from pawnboard.wiring import FULL_SCALE
from pawnbridge.cli.terminal.drawing import draw_board, side_by_side
from pawnbridge.lights import Picture
from pawnbridge.support.text import printable
from pawnbridge.workshop.findings import Finding, Verdict, name_joints
from pawnbridge.workshop.probe import Probe

MAX_SUMMARY_CHARS = 1000
_MARKS = {
    Verdict.OK: ("✓", "green"),
    Verdict.WARNING: ("!", "yellow"),
    Verdict.FAULT: ("✗", "red"),
    Verdict.UNTESTED: ("?", "dim"),
}
_EMPTY = ("#bcbcbc on #3a3a3a", "#bcbcbc on #4e4e4e")
_WHITE, _BLACK, _RAIL = "#000000 on #ffffd7", "#ffffff on #005faf", "#ffffff on #d70000"


def draw_finding(finding: Finding) -> RenderableType:
    mark, colour = _MARKS[finding.verdict]
    style = {Verdict.FAULT: "bold", Verdict.UNTESTED: "dim"}.get(finding.verdict, "")
    grid = Grid.grid(padding=(0, 1))
    grid.add_row(Text(mark, colour), Text(printable(finding.summary, MAX_SUMMARY_CHARS), style))
    if finding.suspects:
        grid.add_row("", Text(f"Look at {name_joints(finding.suspects)}.", "cyan"))
    if finding.remedy:
        grid.add_row("", Text(finding.remedy))
    return grid


def draw_request(probe: Probe, words: str, pieces: chess.BaseBoard | None, lights: Picture) -> RenderableType:
    """What is asked for, beside what the sensors see."""
    legend = "Sensors, 0-4095: ○ white ● black ! at a rail" if probe.layout.analog else "Sensors: ● a piece"
    columns: list[RenderableType] = [Group(Text(legend, "dim"), _draw_sensors(probe))]
    if pieces is not None:
        columns.insert(0, Group(Text("Like this", "dim"), draw_board(pieces, lights, chess.WHITE)))
    return Group(Text(), side_by_side(*columns), Text(words, "bold"))


def _draw_sensors(probe: Probe) -> Text:
    text = Text(no_wrap=True, overflow="crop")
    width = 6 if probe.layout.analog else 3
    for rank in reversed(range(8)):
        text.append(f"{rank + 1} ", "dim")
        for file in range(8):
            cell, style = _cell(probe, chess.square(file, rank))
            text.append(cell.center(width), _EMPTY[(file + rank) % 2] if style is None else style)
        text.append("\n")
    return text.append("  " + "".join(name.center(width) for name in chess.FILE_NAMES), "dim")


def _cell(probe: Probe, square: chess.Square) -> tuple[str, str | None]:
    layout = probe.layout
    if square not in layout.sensor_at:
        return "", ""
    sensor = layout.sensor_at[square]
    level = probe.latest[sensor]
    signal = (level - layout.baseline[sensor]) * layout.polarity[sensor]
    is_empty = abs(signal) < layout.on[sensor]
    if not layout.analog:
        return ("", None) if is_empty else ("●", _WHITE)
    if not RAIL_MARGIN <= level <= FULL_SCALE - RAIL_MARGIN:
        return f"!{level:>4}", _RAIL
    if is_empty:
        return f" {level:>4}", None
    return (f"○{level:>4}", _WHITE) if signal > 0 else (f"●{level:>4}", _BLACK)
