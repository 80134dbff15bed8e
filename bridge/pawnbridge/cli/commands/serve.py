from typing import Annotated

import typer

from pawnbridge.cli.options import PLAY, BoardOption, JsonOption, TraceOption

commands = typer.Typer()


@commands.command(rich_help_panel=PLAY)
def serve(
    listen: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Where the page is. By default 127.0.0.1:8464."),
    ] = None,
    board: BoardOption = None,
    trace: TraceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Hold the board and play one game after another, from a web page or from the board alone.

    Example: pawnbridge serve --listen 0.0.0.0:8464
    """
    from pawnbridge.cli.playing import run_until_stopped
    from pawnbridge.cli.serving import serve
    from pawnbridge.cli.usage import wrong_usage
    from pawnbridge.store.home import Home
    from pawnbridge.support.addresses import Address
    from pawnbridge.workshop.page_address import DEFAULT_PORT

    with wrong_usage("--listen"):
        address = Address.parse(listen or str(DEFAULT_PORT))
    with Home() as home:
        run_until_stopped(serve(home, address, board, trace, as_json), "Stopped. Unfinished games are kept.")
