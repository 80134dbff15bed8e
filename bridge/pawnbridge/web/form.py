"""The fields of a command from the page."""

from typing import Self

from aiohttp import web

from pawnbridge.errors import Refused
from pawnbridge.support.text import printable


class Form:
    def __init__(self, fields: dict[str, object]) -> None:
        self._fields = fields

    @classmethod
    async def of(cls, request: web.Request) -> Self:
        try:
            fields = await request.json()
        except (ValueError, LookupError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            raise web.HTTPBadRequest(text="A command is one JSON object.")
        return cls(fields)

    def text(self, name: str) -> str:
        value = self._fields.get(name)
        text = "" if value is None else str(value)
        return printable(text, len(text))

    def flag(self, name: str) -> bool:
        return self._fields.get(name) in (True, "on")

    def number(self, name: str) -> int | None:
        text = self.text(name)
        if text and not (text.isdecimal() and len(text) < 10):
            raise Refused(f"The {name} must be a whole number.")
        return int(text) if text else None
