"""The engine for the Picos' ARM processors. It gives the same results as `portable`."""

from uctypes import addressof

from .formulas import P
from .machine_code import CODE, COMPRESS_AT, RUN_AT, TRANSPOSE_AT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

STEPS_PER_SLICE = 12  # some 5 ms
TEETH = 7  # of a comb table. Each one more doubles its size.

# `call` branches to the address in r3 (`blx r3`) and keeps r4 to r7. Compiling it here keeps our files free
# of native code, so that the same ones load on every processor.
_scope: "dict[str, Callable[..., int]]" = {}
exec("@micropython.asm_thumb\ndef call(r0, r1, r2, r3):\n data(2, 0x4798)\n mov(r0, 0)", _scope)
_call = _scope["call"]
_code = addressof(CODE) + 1  # an odd address says that the code is Thumb
_run = _code + RUN_AT


class Bank:
    def __init__(self, size: int) -> None:
        self._slots = bytearray(32 * size)
        self._address = addressof(self._slots)

    def get(self, slot: int) -> int:
        return int.from_bytes(self._slots[32 * slot : 32 * slot + 32], "little") % P

    def put(self, slot: int, value: int) -> None:
        self._slots[32 * slot : 32 * slot + 32] = value.to_bytes(32, "little")

    def run(self, formula: bytes, window: "Bank", start: int) -> None:
        _call(self._address, formula, window._address + 32 * start, _run)


def transpose(number: int, row_count: int, column_count: int) -> bytes:
    columns, bit_count = bytearray(column_count), row_count * column_count
    _call(
        number.to_bytes(bit_count // 8 + 1, "little"),
        columns,
        bit_count << 8 | column_count,
        _code + TRANSPOSE_AT,
    )
    return bytes(columns)


def compress(state: bytearray, block: bytes, constants: bytes) -> "Iterator[None]":
    scratch = bytearray(8 * 168)
    scratch[:128] = block
    scratch[-64:] = state
    _call(state, scratch, constants, _code + COMPRESS_AT)
    return iter(())  # too quick to be worth a pause
