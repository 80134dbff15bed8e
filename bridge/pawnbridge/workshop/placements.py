"""Tells a misplaced piece from a board that is wired otherwise. No I/O.

`placed` holds the squares that each step asked for, and `seen` the sensors that then had a piece. Most boards
keep to the stored order, perhaps mirrored or turned, and there a slip can be named at once. In any other
order it shows only when the steps stop adding up, which may be a step or two later.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence

import chess

from pawnbridge.workshop.doctor.diagnosis import SYMMETRIES
from pawnbridge.workshop.findings import name_squares
from pawnbridge.workshop.sensors import SensorLayout

Steps = Sequence[Collection[int]]
SENSORS_PER_SLIP = 16  # with more of them wrong in one step, the order is another one


def objection(layout: SensorLayout, placed: Steps, seen: Steps) -> str:
    """What looks wrong with the last step, if anything."""
    if wrong := _wrong_squares(layout, placed, seen):
        empty, extra = name_squares(wrong[-1] & set(placed[-1])), name_squares(wrong[-1] - set(placed[-1]))
        if empty and extra:
            return f"That is {extra}, not {empty}."
        return f"I see no piece on {empty}." if empty else f"Take the piece off {extra}." if extra else ""
    if len(seen[-1]) != len(placed[-1]):
        return f"I see {len(seen[-1])} pieces, not {len(placed[-1])}."
    if _misfits(layout, placed, seen) > _misfits(layout, placed[:-1], seen[:-1]):
        return "A piece is on the wrong square, now or in an earlier step."
    return ""


def likely_slips(layout: SensorLayout, placed: Steps, seen: Steps) -> list[int]:
    """The steps to do again. There are none if a fault of the board explains the readings better."""
    wrong = _wrong_squares(layout, placed, seen)
    if wrong and max(Counter(square for each in wrong for square in each).values(), default=0) == 1:
        return [step for step, squares in enumerate(wrong) if squares]
    return [
        step
        for step in range(len(placed))
        if not _misfits(layout, [*placed[:step], *placed[step + 1 :]], [*seen[:step], *seen[step + 1 :]])
    ]


def looks_misplaced(layout: SensorLayout, placed: Steps, seen: Steps) -> bool:
    """A slip moves a piece or two. A fault loses or adds pieces, or moves many."""
    counts_agree = list(map(len, placed)) == list(map(len, seen))
    return counts_agree and _misfits(layout, placed, seen) <= _most_slipped(layout)


def _most_slipped(layout: SensorLayout) -> int:
    return max(2, len(layout.sensors) // SENSORS_PER_SLIP)


def _wrong_squares(layout: SensorLayout, placed: Steps, seen: Steps) -> list[set[chess.Square]] | None:
    """For each step, under the closest of the regular orders. None if none of them is close."""

    def under(move: Callable[[chess.Square], chess.Square]) -> list[set[chess.Square]]:
        return [
            {move(layout.squares[sensor]) for sensor in sensors} ^ set(squares)
            for squares, sensors in zip(placed, seen, strict=True)
        ]

    wrong = min(map(under, (int, *SYMMETRIES.values())), key=lambda steps: sum(map(len, steps)))
    return wrong if max(map(len, wrong)) <= _most_slipped(layout) else None


def _misfits(layout: SensorLayout, placed: Steps, seen: Steps) -> int:
    """How many squares have no sensor that followed them, in whatever order the board is wired."""

    def histories(things: Iterable[int], steps: Steps) -> Counter[tuple[bool, ...]]:
        return Counter(tuple(thing in step for step in steps) for thing in things)

    return (histories(layout.sensor_at, placed) - histories(layout.sensors, seen)).total()
