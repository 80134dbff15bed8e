"""Who may use the page.

Any site in the player's browser can aim a request at loopback, directly or by pointing its own name there.
So the Host must be one of this machine's, and the Origin must be the page itself. Beyond loopback, every
request needs the token as well.
"""

import hmac
import socket
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from pawnbridge.errors import PawnbridgeError
from pawnbridge.support.text import printable

COOKIE = "pawnbridge"
COOKIE_AGE_S = 365 * 86_400
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def guard(listen_host: str, token: str | None, secret: str) -> Middleware:
    """The `secret` is that of the owner's own commands, and does for the token."""
    names = {"localhost", "127.0.0.1", "::1", listen_host}
    if token:
        machine = socket.gethostname().lower()
        names |= {machine, f"{machine.partition('.')[0]}.local"}

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not _is_ours(request, names):
            raise web.HTTPForbidden(text="This page answers only under its own address.")
        if token and not has_secret(request, secret):
            _require_token(request, token)
        if request.method == "POST" and request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="Commands are sent as JSON.")
        try:
            return await handler(request)
        except PawnbridgeError as error:
            raise web.HTTPConflict(text=printable(str(error))) from error

    return guarded


def has_secret(request: web.Request, secret: str) -> bool:
    offered = request.headers.get("Authorization", "").encode(errors="replace")
    return bool(secret) and hmac.compare_digest(offered, f"Bearer {secret}".encode())


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


def _is_ours(request: web.Request, names: set[str]) -> bool:
    host = request.headers.get("Host", "")
    reached_at = request.get_extra_info("sockname", ("",))[0]
    try:
        name = urlsplit(f"//{host}").hostname
    except ValueError:
        return False
    origin = request.headers.get("Origin", f"http://{host}")
    return "@" not in host and name in {*names, reached_at} and origin == f"http://{host}"


def _require_token(request: web.Request, token: str) -> None:
    def matches(offered: str) -> bool:
        return hmac.compare_digest(offered.encode(errors="replace"), token.encode())

    if matches(request.query.get("token", "")):
        if request.path == "/" and "text/html" in request.headers.get("Accept", ""):
            # The browser keeps it as a cookie, out of the address bar.
            onward = web.HTTPSeeOther("/")
            onward.set_cookie(COOKIE, token, max_age=COOKIE_AGE_S, httponly=True, samesite="Lax")
            raise onward
    elif not matches(request.cookies.get(COOKIE, "")):
        raise web.HTTPForbidden(
            text="This page needs its token. Scan the QR code that `pawnbridge serve` shows."
        )
