"""Named values from a form, a command line or a script, read as the type that is wanted."""

from collections.abc import Mapping

from pawnbridge.errors import Refused
from pawnbridge.support.text import printable


class Fields:
    """A value that is missing reads as empty."""

    def __init__(self, values: Mapping[str, object]) -> None:
        self.values = values

    def exact(self, name: str) -> str:
        """For a path or an address, where every character counts."""
        value = self.values.get(name)
        return "" if value is None else str(value)

    def text(self, name: str) -> str:
        text = self.exact(name)
        return printable(text, len(text))

    def texts(self, name: str) -> list[str]:
        value = self.values.get(name)
        return list(map(str, value)) if isinstance(value, list | tuple) else self.exact(name).split()

    def flag(self, name: str) -> bool:
        return self.text(name).lower() in ("true", "on", "yes", "1")

    def number(self, name: str) -> int | None:
        text = self.text(name)
        if text and not (text.isdecimal() and len(text) < 10):
            raise Refused(f"The {name} must be a whole number.")
        return int(text) if text else None
