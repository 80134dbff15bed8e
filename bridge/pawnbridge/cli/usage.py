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
