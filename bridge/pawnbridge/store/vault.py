"""Keys, tokens and what was learnt about boards: one private, versioned JSON file each."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from pawnbridge.errors import PawnbridgeError
from pawnbridge.store.files import read_text, write_private

VERSION = 1
MAX_BYTES = 1 << 20


class Vault:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, name: str) -> Path:
        return self.folder / f"{quote(name, safe='')}.json"

    def names(self, prefix: str) -> list[str]:
        stored = (unquote(path.stem) for path in self.folder.glob("*.json"))
        return sorted(name for name in stored if name.startswith(prefix))

    def get(self, name: str) -> Any:
        """The stored value, or None."""
        path = self.path(name)
        if not path.exists():
            return None
        try:
            stored = json.loads(read_text(path, MAX_BYTES))
            if stored["version"] > VERSION:
                raise PawnbridgeError(f"{path} was written by a newer pawnbridge. Upgrade pawnbridge.")
            return stored["value"]
        except (ValueError, KeyError, TypeError) as error:
            raise PawnbridgeError(f"{path} is damaged. Restore it from a backup, or move it away.") from error

    def put(self, name: str, value: object) -> None:
        write_private(self.path(name), _wrapped(value))

    def get_or_make(self, name: str, make: Callable[[], object]) -> Any:
        """Makes the value on first use. Two processes that race both get the same one."""
        if not self.path(name).exists():
            with suppress(FileExistsError):
                write_private(self.path(name), _wrapped(make()), overwrite=False)
        return self.get(name)

    def remove(self, name: str) -> None:
        self.path(name).unlink(missing_ok=True)


def _wrapped(value: object) -> str:
    return json.dumps({"version": VERSION, "value": value}) + "\n"
