"""`pawnbridge calibrate`."""

import typer

from pawnbridge.cli.options import BOARDS, BoardOption, YesOption

commands = typer.Typer()


@commands.command(rich_help_panel=BOARDS)
def calibrate(board: BoardOption = None, yes: YesOption = False) -> None:
    """Learn a home-made board's wiring and levels, or a Certabo's pieces.

    You place the pieces as shown, usually eight times. Nothing is stored unless every square is clear.

    Example: pawnbridge calibrate --board virtual
    """
    from pawnbridge.cli.playing import run_until_stopped
    from pawnbridge.cli.workshop.bench import Bench
    from pawnbridge.cli.workshop.calibrate import run_calibration
    from pawnbridge.store.home import Home

    with Home() as home:
        calibrating = run_calibration(Bench(home, board, mirrored=True), yes)
        run_until_stopped(calibrating, "Stopped. The old calibration is kept.")
