"""The line that a host passes to a friend. Only letters and digits, so that no chat program mangles it."""

import base64
import re
from dataclasses import dataclass, field
from typing import Self

from pawnbridge.errors import PawnbridgeError
from pawnbridge.opponents.friend.endpoints import Endpoints
from pawnbridge.pawnshake.encoding import Reader, digest
from pawnbridge.pawnshake.keys import KEY_BYTES, is_sound

PREFIX = "pawnbridge"
VERSION = "1"
SECRET_BYTES = 16
CHECK_BYTES = 4
MAX_CHARS = 4096
_PATTERN = re.compile(rf".*{PREFIX}([0-9])([a-z2-7]+)")


def looks_like_invitation(text: str) -> bool:
    return bool(_find(text))


def _find(text: str) -> re.Match[str] | None:
    """The last start of one, among the text's letters and digits."""
    return _PATTERN.match(re.sub("[^a-z0-9]", "", text[:MAX_CHARS].lower()))


@dataclass(frozen=True)
class Invitation:
    secret: bytes = field(repr=False)
    host_key: bytes
    endpoints: Endpoints

    @classmethod
    def parse(cls, text: str) -> Self:
        """Letter case, words around it, quotes and line breaks in it make no difference."""
        match = _find(text)
        if match and match[1] != VERSION:
            raise PawnbridgeError("That invitation comes from another version of pawnbridge. Upgrade both.")
        try:
            letters = match[2] if match else ""
            invitation = cls._read(
                Reader(base64.b32decode(letters + "a" * (-len(letters) % 8), casefold=True))
            )
            if not (PREFIX + VERSION + letters).startswith(str(invitation)) or not is_sound(
                invitation.host_key
            ):
                raise ValueError(letters)
        except (ValueError, PawnbridgeError) as error:
            raise PawnbridgeError(
                "That invitation is cut short or mistyped. Copy the whole line again."
            ) from error
        return invitation

    @classmethod
    def _read(cls, reader: Reader) -> Self:
        return cls(reader.take(SECRET_BYTES), reader.take(KEY_BYTES), Endpoints.read(reader))

    def __str__(self) -> str:
        data = self.secret + self.host_key + self.endpoints.encode()
        letters = base64.b32encode(data + digest(data)[:CHECK_BYTES]).decode().rstrip("=")
        return PREFIX + VERSION + letters.lower()
