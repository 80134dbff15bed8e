"""`pawnbridge doctor`."""

from typing import Annotated

import typer

from pawnbridge.cli.options import BOARDS, BoardOption, YesOption

commands = typer.Typer()


@commands.command(rich_help_panel=BOARDS)
def doctor(
    board: BoardOption = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Run the checks that need no hands, one JSON object per line.")
    ] = False,
    yes: YesOption = False,
    fault: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PIN",
            help="With --board virtual: open a joint (tile2.U17.10) or bridge two (tile2.U17.10+11).",
        ),
    ] = None,
) -> None:
    """Check this computer and a board, and name the part or pin at fault.

    It exits with 1 if it finds a fault.

    Example: pawnbridge doctor --board virtual --fault tile2.U17.10
    """
    from pawnbridge.cli.playing import run_until_stopped
    from pawnbridge.cli.workshop.bench import Bench
    from pawnbridge.cli.workshop.doctor import Examination
    from pawnbridge.simulation.faulty.tiles import parse_fault
    from pawnbridge.store.home import Home
    from pawnbridge.workshop.findings import Verdict

    try:
        faults = [parse_fault(text) for text in fault or ()]
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--fault") from error
    with Home() as home:
        bench = Bench(home, board, faults)
        if faults and not bench.virtual:
            raise typer.BadParameter("It needs --board virtual.", param_hint="--fault")
        examination = Examination(bench, as_json, yes)
        run_until_stopped(examination.run(), "Stopped before every check was made.")
    if examination.count(Verdict.FAULT):
        raise typer.Exit(1)
