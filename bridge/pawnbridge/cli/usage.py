"""Options whose values the layers below judge."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from pawnbridge.errors import PawnbridgeError
from pawnbridge.game import TimeControl


@contextmanager
def wrong_usage(option: str) -> Iterator[None]:
    """A failure in here is a mistyped option."""
    try:
        yield
    except PawnbridgeError as error:
        raise typer.BadParameter(str(error), param_hint=option) from error


def time_control(text: str | None) -> TimeControl | None:
    with wrong_usage("--time"):
        return None if text is None else TimeControl.parse(text)


def start_options(fen: str | None, chess960: str | None, from_board: str | None) -> dict[str, object]:
    from pawnbridge.opponents import starts
    from pawnbridge.support.fields import Fields

    options: dict[str, object] = {"fen": fen, "chess960": chess960, "from_board": from_board}
    with wrong_usage("--fen"):
        starts.require_one_start(Fields(options))
        if fen is not None:
            starts.fen_start(fen)
    with wrong_usage("--chess960"):
        if chess960 is not None:
            starts.chess960_start(chess960)
    with wrong_usage("--from-board"):
        if from_board is not None:
            starts.mover_named(from_board)
    return options
