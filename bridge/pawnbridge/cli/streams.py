"""Whether a person is at a standard stream. It loads nothing heavy, so command modules may import it."""

from typing import TextIO


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()
