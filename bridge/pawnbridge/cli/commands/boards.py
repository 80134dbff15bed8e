"""`pawnbridge boards`."""

import json
from typing import Annotated

import typer

from pawnbridge.cli.options import BOARDS, JsonOption

commands = typer.Typer()

NONE_FOUND = "No board was found. Plug one in or switch it on, or run `pawnbridge doctor`."


@commands.command(rich_help_panel=BOARDS)
def boards(
    forget: Annotated[
        bool, typer.Option("--forget", help="Forget which of several boards you picked, to be asked again.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """List the boards in reach, each with what to give to --board.

    Example: pawnbridge boards
    """
    import asyncio

    from pawnbridge.boards.discovery.auto import forget_choice
    from pawnbridge.boards.discovery.probing import DeviceStatus, survey
    from pawnbridge.errors import PawnbridgeError
    from pawnbridge.store.home import Home
    from pawnbridge.store.serving import refuse_if_held

    with Home() as home:
        if forget:
            forget_choice(home)
        try:
            refuse_if_held(home, "auto")
        except PawnbridgeError as held:  # other boards are still worth listing
            typer.echo(str(held), err=True)
        everything, without_bluetooth = asyncio.run(survey(home))
    for found in everything:
        if as_json:
            fields = {
                "event": "board",
                "board": found.spec,
                "kind": found.kind and found.kind.name,
                "name": found.title,
                "link": found.address.medium,
                "state": found.state,
                "note": found.note,
            }
            typer.echo(json.dumps(fields))
        else:
            spec = f'"{found.spec}"' if " " in found.spec else found.spec
            typer.echo(f"{found.state:<12} {found.title or '?':<18} {spec}")
            if found.note:
                typer.echo(f"{'':<12} {found.note}")
    if without_bluetooth:
        typer.echo(without_bluetooth, err=True)
    if all(found.state is DeviceStatus.NOT_ASKED for found in everything):
        typer.echo(NONE_FOUND, err=True)
