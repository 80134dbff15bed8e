"""What two bridges say to each other inside the encrypted link. The first byte gives the kind."""

from enum import IntEnum

from pawnbridge.support.text import printable

MAX_TEXT_CHARS = 500


class Kind(IntEnum):
    WAITING = 0
    CHALLENGE = 1
    ACCEPT = 2
    GENESIS = 3
    DECLINE = 4
    HEADS = 5
    RECORDS = 6
    CHAT = 7
    CALL = 8

    def message(self, payload: bytes = b"") -> bytes:
        return bytes([self]) + payload

    def saying(self, text: str) -> bytes:
        return self.message(printable(text, MAX_TEXT_CHARS).encode())


def read_text(payload: bytes) -> str:
    return printable(payload.decode(errors="replace"), MAX_TEXT_CHARS)
