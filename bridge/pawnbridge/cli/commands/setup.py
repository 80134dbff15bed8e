"""`pawnbridge setup`."""

from typing import Annotated

import typer

from pawnbridge.cli.options import BOARDS, YesOption

commands = typer.Typer()


@commands.command(rich_help_panel=BOARDS)
def setup(
    headless: Annotated[
        bool | None,
        typer.Option(
            "--headless/--no-headless",
            help="Start at boot with nobody logged in, with the page on the LAN. The choice is kept.",
            show_default=False,
        ),
    ] = None,
    yes: YesOption = False,
) -> None:
    """Give this computer access to boards, and run the daemon in the background.

    Each change is shown before it is made.

    Example: pawnbridge setup --headless
    """
    from pawnbridge.cli.workshop.setup import set_up

    set_up(headless, yes)
