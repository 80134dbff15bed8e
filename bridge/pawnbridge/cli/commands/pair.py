"""`pawnbridge pair`."""

from typing import Annotated

import typer

from pawnbridge.cli.options import BOARDS, YesOption

commands = typer.Typer()


@commands.command(rich_help_panel=BOARDS)
def pair(
    board: Annotated[
        str | None,
        typer.Option("--board", metavar="PORT", help="The board's USB port, if there are several."),
    ] = None,
    renew: Annotated[
        bool, typer.Option("--renew", help="Make a new secret, which locks out every other computer.")
    ] = False,
    yes: YesOption = False,
) -> None:
    """Let this computer use a board over Bluetooth. Plug the board in by USB for this.

    Example: pawnbridge pair
    """
    import asyncio

    from pawnbridge.boards.discovery import open_board
    from pawnbridge.boards.discovery.kinds import PAWNBOARD
    from pawnbridge.boards.links.base import BoardAbsent
    from pawnbridge.boards.links.serial import SerialLink
    from pawnbridge.boards.pawnboard.board import FirmwareBoard
    from pawnbridge.boards.pawnboard.client import connect
    from pawnbridge.boards.pawnboard.client import pair as pair_with
    from pawnbridge.errors import PawnbridgeError
    from pawnbridge.store.home import Home
    from pawnbridge.store.serving import refuse_if_held

    async def copy_secret(home: Home) -> str:
        # The `board` setting is passed over: it may well name this very board on the air.
        try:
            found = await open_board(board or PAWNBOARD.name, home, wait=False)
        except BoardAbsent:
            if board:
                raise
            found = None
        if not (isinstance(found, FirmwareBoard) and isinstance(found.link, SerialLink)):
            raise PawnbridgeError(
                "No board with pawnbridge's firmware was found, and pairing works only over USB. "
                "Plug it in, or give --board its port; `pawnbridge boards` lists them."
            )
        async with connect(found.link) as client:
            await pair_with(client, home, renew=renew)
            return client.identity.name

    if renew and not yes:
        typer.confirm("Every other computer will have to pair again. Go on?", abort=True, err=True)
    with Home() as home:
        refuse_if_held(home, board or "auto")
        name = asyncio.run(copy_secret(home))
    typer.echo(f"Paired with {name}. To play over Bluetooth, add --board ble:{name}")
