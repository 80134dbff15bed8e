"""The JSON that the database holds. Damage is reported with the game or friend that it belongs to."""

import json
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from pawnbridge.errors import PawnbridgeError
from pawnbridge.store.database import Database
from pawnbridge.support.addresses import Address


class _Detail(dict[str, Any]):
    __slots__ = ("database", "what")
    database: Database
    what: str

    def __missing__(self, key: str) -> Any:
        raise self.database.damage(self.what, f"its {key} is missing")


def read_detail(database: Database, what: str, text: str) -> dict[str, Any]:
    """What an opponent stored in order to resume its game."""
    with suppress(ValueError, TypeError, AttributeError, PawnbridgeError):
        detail = _Detail(**json.loads(text))
        detail.database, detail.what = database, what
        if "listens" in detail:
            Address.parse(detail["address"])
        return detail
    raise database.damage(what, "its opponent's address or options cannot be read")


def read_endpoints(database: Database, what: str, text: str) -> dict[str, Any]:
    with suppress(ValueError, TypeError, AttributeError, KeyError, PawnbridgeError):
        endpoints: dict[str, Any] = json.loads(text)
        if endpoints["address"]:
            Address.parse(endpoints["address"])
        has_hosts = all(urlsplit(url).hostname for url in endpoints["relays"])
        if has_hosts and isinstance(endpoints["bind"], str | None):
            return endpoints
    raise database.damage(what, "its address cannot be read")
