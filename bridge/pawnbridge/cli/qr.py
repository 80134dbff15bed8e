"""QR codes for the terminal."""

import segno
from rich.console import Console
from rich.text import Text

QUIET_MODULES = 2
_HALF_BLOCKS = {(0, 0): "█", (0, 1): "▀", (1, 0): "▄", (1, 1): " "}  # the ink draws the light modules


def print_qr(text: str, console: Console) -> None:
    """Draws two modules to a character, in fixed colours, so that it scans under any theme."""
    rows = [list(row) for row in segno.make_qr(text).matrix_iter(border=QUIET_MODULES)]
    rows.append([0] * len(rows))  # a code has an odd number of rows
    for upper, lower in zip(rows[::2], rows[1::2], strict=True):
        line = "".join(_HALF_BLOCKS[pair] for pair in zip(upper, lower, strict=True))
        console.print(Text(line, style="#ffffff on #000000"), soft_wrap=True)
