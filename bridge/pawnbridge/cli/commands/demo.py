from pathlib import Path
from typing import Annotated

import typer

from pawnbridge.cli.options import PLAY, JsonOption

commands = typer.Typer()


@commands.command(rich_help_panel=PLAY)
def demo(
    pgn: Annotated[Path | None, typer.Option(metavar="FILE", help="Play this file's first game.")] = None,
    fast: Annotated[bool, typer.Option("--fast", help="Do not wait for the simulated hands.")] = False,
    web: Annotated[bool, typer.Option("--web", help="Show both boards in a web page too.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Watch two virtual boards play a signed game. It needs no hardware and stores nothing.

    Example: pawnbridge demo --pgn game.pgn
    """
    from pawnbridge.cli.demo import show_demo
    from pawnbridge.cli.playing import run_until_stopped
    from pawnbridge.simulation.demo import Script

    run_until_stopped(show_demo(Script.load(pgn), fast, web, as_json), "Stopped.")
