from typing import Annotated

import typer

from pawnbridge.cli.options import PLAY, BoardOption, ColorOption, JsonOption, Side, TraceOption

commands = typer.Typer()


@commands.command(rich_help_panel=PLAY)
def chessserver(
    listen: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Wait for a client. A bare port means this computer only."),
    ] = None,
    connect: Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Dial a listener.")] = None,
    color: ColorOption = Side.WHITE,
    board: BoardOption = None,
    trace: TraceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Play over the two-byte ChessServer protocol, which is neither signed nor encrypted.

    Example: pawnbridge chessserver --listen 5000
    """
    from pawnbridge.cli.playing import play
    from pawnbridge.cli.usage import wrong_usage
    from pawnbridge.opponents.chessserver import ChessServerOpponent
    from pawnbridge.store.home import Home
    from pawnbridge.support.addresses import Address

    if (listen is None) == (connect is None):
        raise typer.BadParameter("Give either --listen or --connect.")
    if color.color is None:
        raise typer.BadParameter("Agree on white or black with the other side.", param_hint="--color")
    with Home() as home:
        listens = listen is not None
        with wrong_usage("--listen" if listens else "--connect"):
            address = Address.parse(listen or connect or "")
        play(home, ChessServerOpponent.new(home, str(address), listens, color.color), board, trace, as_json)
