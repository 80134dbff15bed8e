"""Picks the arithmetic for this processor: machine code on the Picos, big integers elsewhere."""

import sys

TYPE_CHECKING = False

# The Pico 2 can also be run as a RISC-V. `_mpy` holds the architecture, of which 4 to 8 are Thumb.
_IS_ARM_PICO = sys.platform == "rp2" and 4 <= sys.implementation._mpy >> 10 & 15 <= 8

if not TYPE_CHECKING and _IS_ARM_PICO:
    from .thumb import STEPS_PER_SLICE, TEETH, Bank, compress, transpose
else:
    from .portable import STEPS_PER_SLICE, TEETH, Bank, compress, transpose

__all__ = ["STEPS_PER_SLICE", "TEETH", "Bank", "compress", "transpose"]
