"""Points of the Edwards curve -x² + y² = 1 + d·x²·y².

The formulas hold for every pair of points, those of small order too, so nothing here is a special case.
Everything handled is public, so nothing needs to run in constant time.
"""

from . import formulas
from .engine import STEPS_PER_SLICE, Bank

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator, Iterator

_END = bytes((formulas.END,))
_POWER = [
    b"".join(formulas.POWER_STEPS[at : at + STEPS_PER_SLICE]) + _END
    for at in range(0, len(formulas.POWER_STEPS), STEPS_PER_SLICE)
]


def points(count: int) -> Bank:
    """Room for stored points, which are ready to be added."""
    return Bank(3 * count)


class Point:
    """A running point, neutral at first. `decode` and `settle` work in it, and leave it neutral again."""

    def __init__(self) -> None:
        self._bank = Bank(formulas.WINDOW)
        self._no_window = points(1)
        self._bank.put(formulas.V, formulas.D)
        self._bank.put(formulas.ONE, 1)
        self._clear()

    def double(self) -> None:
        self._bank.run(formulas.DOUBLE, self._no_window, 0)

    def add(self, stored: Bank, index: int, negated: bool = False) -> None:
        self._bank.run(formulas.ADD[negated], stored, 3 * index)

    def walk(self, one: Bank, signs: bytes, other: Bank, other_signs: bytes, size: int) -> "Iterator[None]":
        """For each column, doubles and adds from two tables. The lower half of the signs are negatives."""
        run, first, second, pause = self._bank.run, formulas.DOUBLE_AND_ADD, formulas.ADD, STEPS_PER_SLICE
        for column in range(-len(signs), 0):
            index = signs[column] - size
            run(first[index < 0], one, 3 * (~index if index < 0 else index))
            index = other_signs[column] - size
            run(second[index < 0], other, 3 * (~index if index < 0 else index))
            if not ~column % pause:
                yield

    def climb(
        self, table: Bank, signs: bytes, size: int, one: Bank, other: Bank, digits: bytes
    ) -> "Iterator[None]":
        """A walk with two points that have no table. Each has two bits of a digit: 1 subtracts, 2 adds."""
        run, add, pause = self._bank.run, formulas.ADD, STEPS_PER_SLICE
        run(formulas.KEEP, other, 0)
        steps = [first + second for first in formulas.DIGIT_STEPS for second in formulas.KEPT_STEPS]
        alone = digits[: -len(signs)]  # before the table joins in, one formula can take many digits
        for at in range(0, len(alone), 2 * pause):
            run(b"".join([steps[digit] for digit in alone[at : at + 2 * pause]] + [_END]), one, 0)
            yield
        for column in range(-len(signs), 0):
            run(steps[digits[column]] + _END, one, 0)
            index = signs[column] - size
            run(add[index < 0], table, 3 * (~index if index < 0 else index))
            if not ~column % pause:
                yield

    def has_small_order(self) -> bool:
        """Multiplies by the cofactor, after which only the neutral point has an x of zero."""
        for _ in range(3):
            self.double()
        return self._bank.get(formulas.X) == 0

    def decode(self, encoded: bytes) -> "Generator[None, None, Bank | None]":
        """One stored point, or None if off the curve. As ZIP-215 asks, y may exceed P and x may be -0."""
        bank, stored = self._bank, points(1)
        bank.put(formulas.Y, int.from_bytes(encoded[:31] + bytes((encoded[31] & 127,)), "little"))
        bank.run(formulas.RATIO, stored, 0)
        yield from self._raise()
        bank.run(formulas.ROOT, stored, 0)
        on_curve = bank.get(formulas.A) == 0
        if not on_curve:
            on_curve = bank.get(formulas.B) == 0
            bank.put(formulas.A, formulas.ROOT_OF_MINUS_ONE)
            bank.run(formulas.TURN, stored, 0)
        if bank.get(formulas.X) & 1 != encoded[31] >> 7:
            bank.run(formulas.NEGATE, stored, 0)
        bank.run(formulas.STORE, stored, 0)
        self._clear()
        return stored if on_curve else None

    def park(self, stored: Bank, index: int) -> None:
        """Copies the point into a bank, where it cannot be added until the bank has been settled."""
        self._bank.run(formulas.PARK, stored, 3 * index)

    def settle(self, stored: Bank, count: int) -> "Iterator[None]":
        """Turns parked points into stored ones, dividing each by its z with one inversion for all."""
        bank = self._bank
        bank.put(formulas.U, 1)
        for index in range(count):
            bank.run(formulas.GATHER, stored, 3 * index)
            if not index % (4 * STEPS_PER_SLICE):
                yield
        yield from self._raise()
        bank.run(formulas.POWER_TO_INVERSE, self._no_window, 0)
        for index in range(count - 1, -1, -1):
            bank.run(formulas.SCATTER, stored, 3 * index)
            if not index % (2 * STEPS_PER_SLICE):
                yield
        self._clear()

    def _raise(self) -> "Iterator[None]":
        for piece in _POWER:
            self._bank.run(piece, self._no_window, 0)
            yield

    def _clear(self) -> None:
        self._bank.run(formulas.CLEAR, self._no_window, 0)
