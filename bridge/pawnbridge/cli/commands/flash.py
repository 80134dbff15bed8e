"""`pawnbridge flash`."""

from typing import Annotated

import typer

from pawnbridge.cli.options import BOARDS, YesOption

commands = typer.Typer()


@commands.command(rich_help_panel=BOARDS)
def flash(
    board: Annotated[
        str | None,
        typer.Option("--board", metavar="PORT", help="A serial port or a BOOTSEL drive. Found if left out."),
    ] = None,
    wiring: Annotated[
        str | None,
        typer.Option(
            "--wiring",
            metavar="NAME|FILE",
            help="A profile such as reference, or a TOML file. Asked for if the board has none.",
        ),
    ] = None,
    micropython: Annotated[
        str | None,
        typer.Option(
            "--micropython",
            metavar="MODEL|FILE|URL",
            help="For a board without MicroPython: pico-w, pico-2-w, pico, pico-2, or a .uf2 or .bin.",
        ),
    ] = None,
    yes: YesOption = False,
) -> None:
    """Install or update the firmware of a board on USB.

    Its wiring, calibration and Bluetooth secret are kept. If cut off, just run it again.

    Example: pawnbridge flash --wiring reference
    """
    from pawnbridge.cli.workshop.flash import flash_board

    flash_board(board, wiring, micropython, yes)
