"""The engine for any processor: Python's big integers."""

import struct

from .formulas import MINUS, PLUS, TIMES, WINDOW, P

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

STEPS_PER_SLICE = 1  # a step is some 25 multiplications
TEETH = 6  # of a comb table. Big integers take more room than machine words.

_LOW_255 = 2**255 - 1
_LOW_64 = 2**64 - 1


def _fold(product: int) -> int:
    """Shrinks a product to about 255 bits. 2**255 is 19 in the field, and this is cheaper than dividing."""
    product = (product & _LOW_255) + 19 * (product >> 255)
    return (product & _LOW_255) + 19 * (product >> 255)


class Bank:
    """A row of field elements, all zero at first."""

    def __init__(self, size: int) -> None:
        self._slots = [0] * size

    def get(self, slot: int) -> int:
        return self._slots[slot] % P

    def put(self, slot: int, value: int) -> None:
        self._slots[slot] = value

    def run(self, formula: bytes, window: "Bank", start: int) -> None:
        """Runs a formula, with `p`, `q` and `r` standing for the slots of `window` from `start` on."""
        slots = self._slots + window._slots[start : start + 3]
        for at in range(0, len(formula) - 1, 4):
            operator = formula[at]
            value = slots[formula[at + 2]]
            right = formula[at + 3]
            if operator == TIMES:
                value = _fold(value * slots[right])
            elif operator == PLUS:
                value += slots[right]
            elif operator == MINUS:
                value += 4 * P - slots[right]
            else:
                for _ in range(right):
                    value = _fold(value * value)
            slots[formula[at + 1]] = value
        self._slots = slots[:WINDOW]
        window._slots[start : start + 3] = slots[WINDOW:]


def transpose(number: int, row_count: int, column_count: int) -> bytes:
    """Cuts a number's bits into up to 8 rows, and gives each column as a byte. Both go highest first."""
    # Written out in binary, a row already has a byte for each column, so whole rows can be stacked.
    digits = bin(number | 1 << row_count * column_count).encode()[len("0b1") :]
    zeros, stacked = int.from_bytes(b"0" * column_count, "big"), 0
    for start in range(0, len(digits), column_count):
        stacked = (stacked << 1) + int.from_bytes(digits[start : start + column_count], "big") - zeros
    return stacked.to_bytes(column_count, "big")


def compress(state: bytearray, block: bytes, constants: bytes) -> "Iterator[None]":
    """Mixes one SHA-512 block into the state. All three are big-endian 64-bit words."""
    before = struct.unpack(">8Q", state)
    a, b, c, d, e, f, g, h = before
    words = list(struct.unpack(">16Q", block))
    for turn in range(80):
        # With a word written twice over, a rotation is a shift. Bits above 64 are masked off the sums.
        if turn >= 16:
            early, late = words[(turn - 15) & 15], words[(turn - 2) & 15]
            early_twice, late_twice = early << 64 | early, late << 64 | late
            words[turn & 15] = _LOW_64 & (
                words[turn & 15]
                + (early_twice >> 1 ^ early_twice >> 8 ^ early >> 7)
                + (late_twice >> 19 ^ late_twice >> 61 ^ late >> 6)
                + words[(turn - 7) & 15]
            )
        a_twice, e_twice = a << 64 | a, e << 64 | e
        first = h + (e_twice >> 14 ^ e_twice >> 18 ^ e_twice >> 41) + (g ^ e & (f ^ g))
        first += struct.unpack_from(">Q", constants, 8 * turn)[0] + words[turn & 15]
        second = (a_twice >> 28 ^ a_twice >> 34 ^ a_twice >> 39) + (a & b | c & (a | b))
        a, b, c, d, e, f, g, h = (first + second) & _LOW_64, a, b, c, (d + first) & _LOW_64, e, f, g
        if turn & 7 == 7:
            yield
    for index, word in enumerate((a, b, c, d, e, f, g, h)):
        state[8 * index : 8 * index + 8] = ((before[index] + word) & _LOW_64).to_bytes(8, "big")
