"""Ed25519 verification by the rules of ZIP-215: S < L, A and R decode, and [8]([S]B - [k]A - R) is neutral.

Both B and the opponent's key A stay the same for a whole game, so each gets a comb table. A scalar is
written with the digits +1 and -1 and cut into TEETH rows. Each column then names one table entry, or its
negative, and a check costs one doubling and two additions a column instead of some 250 doublings.
A check that comes before A's table is ready multiplies the whole equation by a number that makes the scalars
of A and R half as long (Antipa and others, 2005). That needs 127 doublings, which is quicker than the table.
Scalars are taken modulo L even if A has a part of small order: the factor 8 wipes that part out.
"""

from . import sha512
from .curve import Point, points
from .engine import STEPS_PER_SLICE, TEETH, transpose

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator, Iterator
    from typing import TypeVar

    from .engine import Bank

    _Result = TypeVar("_Result")

_L = 2**252 + 27742317777372353535851937790883648493
_BASE = b"\x58" + b"\x66" * 31

_BITS = 253
_HALF_BITS = 127
_COLUMNS = -(-_BITS // TEETH)
_ENTRIES = 1 << (TEETH - 1)
_ALL_ONES = ((1 << TEETH * _COLUMNS) - 1) % _L


def _columns(scalar: int) -> bytes:
    """A byte for each column, highest first. Its bit n is set if the digit in row n is +1."""
    twice = (scalar + _ALL_ONES) % _L
    return transpose((twice + _L if twice & 1 else twice) >> 1, TEETH, _COLUMNS)


def _as_fraction(scalar: int) -> "tuple[int, int]":
    """Numbers u and v, both under 2**126.1, with u = v * scalar modulo L. v is not 0, and may be negative.

    This is Euclid's algorithm, stopped half-way. Each remainder carries its cofactor in the bits below it.
    """
    room = _HALF_BITS + 3
    larger, smaller, limit = _L << room, scalar << room | 1, 1 << _HALF_BITS - 1 + room
    while smaller > limit:
        larger, smaller = smaller, larger % smaller
    u = smaller + (1 << room - 1) >> room
    return u, smaller - (u << room)


def _digit_rows(scalar: int) -> int:
    """The non-adjacent form, as two rows of bits: those to add, and below them those to subtract."""
    added, subtracted = 3 * abs(scalar) >> 1, abs(scalar) >> 1
    return added << _HALF_BITS | subtracted if scalar > 0 else subtracted << _HALF_BITS | added


def _table(first: "Bank | None") -> "Generator[None, None, Bank | None]":
    """Entry n is the top tooth, plus or minus each other one by the bits of n. None if there is no point."""
    if first is None:
        return None
    point = Point()
    teeth = points(2 * TEETH)  # each tooth, then its double
    point.add(first, 0)
    for tooth in range(TEETH):
        for column in range(_COLUMNS if tooth < TEETH - 1 else 2):
            if column < 2:
                point.park(teeth, 2 * tooth + column)
            point.double()
            if not column % (3 * STEPS_PER_SLICE):
                yield
    yield from point.settle(teeth, 2 * TEETH)

    entries = points(_ENTRIES)
    for tooth in range(TEETH):
        point.add(teeth, 2 * tooth, tooth < TEETH - 1)
        if not tooth % STEPS_PER_SLICE:
            yield
    point.park(entries, 0)
    for step in range(1, _ENTRIES):
        # In Gray code order, each entry differs from the last in the sign of one tooth.
        index, tooth = step ^ step >> 1, 0
        while not step >> tooth & 1:
            tooth += 1
        point.add(teeth, 2 * tooth + 1, not index >> tooth & 1)
        point.park(entries, index)
        if not step % STEPS_PER_SLICE:
            yield
    yield from point.settle(entries, _ENTRIES)
    return entries


def _finish(steps: "Generator[None, None, _Result]") -> "_Result":
    try:
        while True:
            next(steps)
    except StopIteration as finished:
        result: _Result = finished.value
        return result


_base_table = _finish(_table(_finish(Point().decode(_BASE))))


class Verifier:
    """Checks signatures by one key. Its generators yield every few milliseconds."""

    def __init__(self, public_key: bytes) -> None:
        self._public_key = bytes(public_key)
        self._point: Bank | None = None
        self._table: Bank | None = None
        self._building = self._build()

    def prepare(self) -> "Iterator[None]":
        """Builds the key's table, carrying on from wherever that was left."""
        for _ in self._building:  # `yield from` would end the building if this were dropped
            yield

    def check(self, message: bytes, signature: bytes) -> "Generator[None, None, bool]":
        return self._check(bytes(message), bytes(signature))

    def _build(self) -> "Generator[None, None, None]":
        if len(self._public_key) == 32:
            self._point = yield from Point().decode(self._public_key)
            self._table = yield from _table(self._point)

    def _check(self, message: bytes, signature: bytes) -> "Generator[None, None, bool]":
        s = int.from_bytes(signature[32:], "little")
        if len(signature) != 64 or len(self._public_key) != 32 or s >= _L or not _base_table:
            return False
        point = Point()
        r = yield from point.decode(signature[:32])
        if r is None:
            return False
        hashed = yield from sha512.digest(signature[:32] + self._public_key + message)
        minus_k = _L - int.from_bytes(hashed, "little") % _L
        if self._table:
            yield from point.walk(_base_table, _columns(s), self._table, _columns(minus_k), _ENTRIES)
            point.add(r, 0, True)
        else:
            yield
            key = self._point or (yield from point.decode(self._public_key))
            if key is None:
                return False
            u, v = _as_fraction(minus_k)
            digits = transpose(_digit_rows(u) << 2 * _HALF_BITS | _digit_rows(-v), 4, _HALF_BITS)
            yield
            yield from point.climb(_base_table, _columns(v * s % _L), _ENTRIES, key, r, digits)
        return point.has_small_order()


def verify(public_key: bytes, message: bytes, signature: bytes) -> bool:
    """A whole check at once."""
    return _finish(Verifier(public_key).check(message, signature))
