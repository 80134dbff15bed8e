from typing import Annotated

import typer

from pawnbridge.cli.options import PLAY, BoardOption, JsonOption, TraceOption

commands = typer.Typer()


@commands.command(rich_help_panel=PLAY)
def record(
    white: Annotated[str, typer.Option(metavar="NAME", help="Who plays White.")] = "",
    black: Annotated[str, typer.Option(metavar="NAME", help="Who plays Black.")] = "",
    board: BoardOption = None,
    trace: TraceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Record two people at one board, game after game.

    Put the pieces back to take a move back. Both kings in the centre give the result.

    Example: pawnbridge record --white Ann --black Ben
    """
    from functools import partial

    from pawnbridge.cli.playing import play
    from pawnbridge.opponents.recorder import Recorder
    from pawnbridge.store.home import Home

    with Home() as home:
        new_game = partial(Recorder.new, home, white, black)
        play(home, new_game(), board, trace, as_json, then=new_game)
