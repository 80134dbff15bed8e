from typing import Annotated

import typer

from pawnbridge.cli.options import PLAY, BoardOption, ColorOption, JsonOption, Side, TimeOption, TraceOption

commands = typer.Typer()


@commands.command(rich_help_panel=PLAY)
def engine(
    program: Annotated[
        str | None, typer.Argument(help="A UCI engine's name or path. By default Stockfish.")
    ] = None,
    color: ColorOption = Side.WHITE,
    elo: Annotated[
        int | None, typer.Option(metavar="N", help="The engine's rating. By default its full strength.")
    ] = None,
    time: TimeOption = None,
    board: BoardOption = None,
    trace: TraceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Play a UCI engine. Put the pieces back to take a move back.

    Example: pawnbridge engine --elo 1500 --time 15+10
    """
    from pawnbridge.cli.playing import play
    from pawnbridge.cli.usage import time_control
    from pawnbridge.opponents.engine import EngineOpponent
    from pawnbridge.store.home import Home

    with Home() as home:
        opponent = EngineOpponent.new(home, program, color.color, elo, time_control(time))
        play(home, opponent, board, trace, as_json)
