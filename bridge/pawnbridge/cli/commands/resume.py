from typing import Annotated

import typer

from pawnbridge.cli.options import PLAY, BoardOption, JsonOption, TraceOption

commands = typer.Typer()


@commands.command(rich_help_panel=PLAY)
def resume(
    game: Annotated[
        str | None, typer.Argument(help="The start of a game's id. By default the latest.")
    ] = None,
    board: BoardOption = None,
    trace: TraceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Carry on an unfinished game, whoever its opponent.

    Example: pawnbridge resume
    """
    from pawnbridge.cli.playing import play
    from pawnbridge.opponents import resume as resuming
    from pawnbridge.store.home import Home

    with Home() as home:
        entry = resuming.unfinished(home, game)
        play(home, resuming.resume(home, entry), board, trace, as_json)
