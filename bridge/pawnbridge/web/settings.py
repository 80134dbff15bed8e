"""The Settings view. It cannot name a program to run, and it gives no stored secret back."""

from dataclasses import fields
from typing import Any
from urllib.parse import urlsplit

from aiohttp import web

from pawnbridge.boards.discovery import media_for
from pawnbridge.daemon import Daemon
from pawnbridge.errors import Refused
from pawnbridge.opponents import friend
from pawnbridge.opponents.friend.endpoints import MAX_RELAYS
from pawnbridge.store.friends import Friends
from pawnbridge.store.serving import is_simulated
from pawnbridge.store.settings import Settings
from pawnbridge.support.addresses import Address, is_loopback
from pawnbridge.support.text import printable
from pawnbridge.web.messages import for_page
from pawnbridge.web.server import fields_of

HIDDEN = "…"
_TITLES = {
    "name": "Your name",
    "board": "The board",
    "patience": "Patience",
    "hold": "The hold",
    "confirm": "When to confirm",
    "notify": "The address for notifications",
    "turned": "Which way the board stands",
    "show_legal_squares": "Lighting legal squares",
    "beep": "The beep",
    "dead_squares": "The broken squares",
    "listen": "The address to wait at",
    "relays": "The relays",
    "public_relays": "The consent to public relays",
    "pegasus_key": "The Pegasus key",
    "lichess_accept": "The players to accept",
    "lichess_seek": "The saved seek",
}
_RULES = {each.name: each.metadata for each in fields(Settings)}
_WANTS = {
    "board": "auto, a kind of board, a port, or ble: and a name",
    "dead_squares": "squares, such as e4 h8",
    "relays": "addresses, such as mqtts://example.org",
    "lichess_accept": "Lichess names",
}


def settings_routes(daemon: Daemon) -> list[web.RouteDef]:
    home = daemon.home

    async def read(request: web.Request) -> web.Response:
        settings = home.settings
        values = {name: getattr(settings, name) for name in _TITLES} | {
            "board": daemon.own_board,
            "relays": list(map(_without_login, settings.relays)),
            "notify": settings.notify and f"https://{urlsplit(settings.notify).hostname}/{HIDDEN}",
            "pegasus_key": settings.pegasus_key and HIDDEN,
        }
        terms, can_back_up = for_page(friend.PUBLIC_RELAY_OFFER), is_loopback(request.remote or "")
        return web.json_response({"settings": values, "relay_terms": terms, "can_back_up": can_back_up})

    async def change(request: web.Request) -> web.Response:
        changes = dict((await fields_of(request)).values)
        for name, value in changes.items():
            _check(name, value)
        if "relays" in changes:
            changes["relays"] = _with_logins(changes["relays"], home.settings)
        home.change_settings(**changes)
        if "board" in changes:
            daemon.use_board_in_settings()
        daemon.table.wake()
        return web.json_response({})

    async def remove_friend(request: web.Request) -> web.Response:
        friends = Friends(home)
        friends.remove(friends.find((await fields_of(request)).text("id")))
        return web.json_response({})

    return [
        web.get("/api/settings", read),
        web.post("/api/settings", change),
        web.post("/api/friends/remove", remove_friend),
    ]


def _check(name: str, value: Any) -> None:
    if name not in _TITLES:
        raise Refused(f"The page cannot change {printable(name, 40)!r}.")
    is_right = _RULES[name]["accepts"](value) or (name == "turned" and value is None)
    if not is_right or (name == "board" and not (is_simulated(value) or media_for(value))):
        raise Refused(f"{_TITLES[name]} must be {_WANTS.get(name, _RULES[name]['wants'])}.")
    if name in ("notify", "pegasus_key") and HIDDEN in value:
        raise Refused(f"{_TITLES[name]} is partly hidden here. Type the whole of the new one.")
    if name == "listen" and value:
        Address.parse(value)


def _without_login(url: str) -> str:
    relay = friend.Relay.parse(url)
    return f"{relay.scheme}://{HIDDEN}@{relay.address}" if relay.has_login else url


def _with_logins(typed: Any, settings: Settings) -> list[str]:
    stored = {_without_login(url): url for url in settings.relays}
    urls = [stored.get(url, url) for url in typed]
    if len(urls) > MAX_RELAYS:
        raise Refused(f"You can have at most {MAX_RELAYS} relays.")
    if any(HIDDEN in url for url in urls):
        raise Refused("A relay's password is hidden here. To change that relay, type its whole address.")
    return [friend.Relay.parse(url).url for url in urls]
