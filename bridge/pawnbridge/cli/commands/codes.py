import sys
from pathlib import Path
from typing import Annotated

import typer

from pawnbridge.cli.options import TOOLS

commands = typer.Typer()


@commands.command(rich_help_panel=TOOLS)
def codes(
    fen: Annotated[list[str] | None, typer.Argument(metavar="[FEN]", help="By default the start.")] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the UCI list whose index is the code.")
    ] = False,
) -> None:
    """List a position's legal moves with their one-byte codes.

    Example: pawnbridge codes "4k3/1P6/8/8/8/8/8/4K3 w - - 0 1"
    """
    import json

    import chess

    from pawnbridge.notation import parse_fen
    from pawnbridge.pawnshake.movecode import legal_moves

    board = parse_fen(" ".join(fen)) if fen else chess.Board()
    moves = legal_moves(board)
    if as_json:
        print(json.dumps([move.uci() for move in moves]))
        return
    print("code  hex  uci    san" if moves else "There is no legal move.")
    for code, move in enumerate(moves):
        print(f"{code:4}   {code:02x}  {move.uci():5}  {board.san(move)}")


@commands.command(rich_help_panel=TOOLS)
def encode(pgn: Annotated[Path, typer.Argument(help="A PGN file.")]) -> None:
    """Print each game of a PGN file as a line of hex, one byte a move.

    Example: pawnbridge encode games.pgn
    """
    from pawnbridge.store.hexgames import encode_pgn

    for line in encode_pgn(pgn):
        print(line)


@commands.command(rich_help_panel=TOOLS)
def decode(
    file: Annotated[Path | None, typer.Argument(help="Lines of hex. By default standard input.")] = None,
) -> None:
    """Turn lines of hex, as `encode` prints them, into PGN.

    Example: echo 0d08 | pawnbridge decode
    """
    from pawnbridge.store.hexgames import decode_lines

    with file.open("rb") if file else sys.stdin.buffer as lines:
        for pgn in decode_lines(lines):
            print(pgn)
