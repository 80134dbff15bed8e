"""For a command that goes through many games: a bad one is named, and the rest are still done."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from pawnbridge.support.text import printable

MAX_ERROR_CHARS = 2000


@contextmanager
def reporting() -> Iterator[Callable[[Exception], None]]:
    """Yields a function that prints a problem. After any, the command ends with status 1."""
    has_failed = False

    def report(problem: Exception) -> None:
        nonlocal has_failed
        has_failed = True
        print(printable(str(problem), MAX_ERROR_CHARS), file=sys.stderr)

    yield report
    if has_failed:
        raise typer.Exit(1)
