"""Getting a token, by PKCE in a browser or by pasting one."""

import asyncio
import base64
import hashlib
import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from http import HTTPStatus

from aiohttp import web
from yarl import URL

from pawnbridge.errors import PawnbridgeError, Refused
from pawnbridge.opponents.lichess.account import (
    Account,
    current_site,
    forget_account,
    load_account,
    store_account,
)
from pawnbridge.opponents.lichess.api import LichessApi, Rejected, Unreachable
from pawnbridge.opponents.lichess.messages import checking_shape
from pawnbridge.store.home import Home
from pawnbridge.support.addresses import LOOPBACK
from pawnbridge.support.text import MAX_NAME_CHARS, printable

CLIENT_ID = "pawnbridge"
PLAY_SCOPE = "board:play"
SCOPES = (PLAY_SCOPE, "challenge:read")
MAX_TOKEN_CHARS = 4096
BROWSER_TIMEOUT_S = 600


def token_page(more_scopes: Sequence[str] = ()) -> str:
    """Where to make a personal token, with the scopes ticked."""
    query = [*(("scopes[]", scope) for scope in (*SCOPES, *more_scopes)), ("description", CLIENT_ID)]
    return str(URL(f"{current_site()}/account/oauth/token/create").with_query(query))


async def login_with_token(home: Home, token: str, more_scopes: Sequence[str] = ()) -> str:
    """Checks the token with Lichess, stores it, and gives the username."""
    return await _adopt(home, current_site(), token.strip(" \t\r\n\ufeff\"'"), more_scopes)


class BrowserLogin:
    """One attempt. Send the browser to `url`, and give `finish` the query that it returns with."""

    def __init__(self, redirect_uri: str, more_scopes: Sequence[str] = ()) -> None:
        """`more_scopes` are for other things than playing, such as "study:write" for a broadcast."""
        self._site, self._more_scopes = current_site(), more_scopes
        self._verifier, self._state = secrets.token_urlsafe(48), secrets.token_urlsafe(24)
        self._client = {"client_id": CLIENT_ID, "redirect_uri": redirect_uri}
        digest = hashlib.sha256(self._verifier.encode()).digest()
        query = self._client | {
            "response_type": "code",
            "code_challenge_method": "S256",
            "code_challenge": base64.urlsafe_b64encode(digest).rstrip(b"=").decode(),
            "scope": " ".join([*SCOPES, *more_scopes]),
            "state": self._state,
        }
        self.url = str(URL(f"{self._site}/oauth").with_query(query))

    async def finish(self, home: Home, query: Mapping[str, str]) -> str:
        """Gives the username. A query that is not this attempt's raises Refused, and the attempt goes on."""
        if not secrets.compare_digest(query.get("state", "").encode(errors="replace"), self._state.encode()):
            raise Refused("This is not the answer to the present login. Use the newest link.")
        if "code" not in query:
            why = printable(query.get("error_description") or query.get("error", "no code"), 200)
            raise PawnbridgeError(f"The login was not granted ({why}). Log in again to retry.")
        grant = {"grant_type": "authorization_code", "code": query["code"], "code_verifier": self._verifier}
        async with LichessApi(home, Account(self._site)) as api:
            answer = await api.call("POST", "/api/token", self._client | grant)
        return await _adopt(home, self._site, str(answer.get("access_token", "")), self._more_scopes)


async def login_in_browser(home: Home, show: Callable[[str], None], more_scopes: Sequence[str] = ()) -> str:
    """Waits on a loopback port for the browser that `show` sends to Lichess. Gives the username."""
    username: asyncio.Future[str] = asyncio.get_running_loop().create_future()
    one_at_a_time = asyncio.Lock()

    async def returned(request: web.BaseRequest) -> web.Response:
        async with one_at_a_time:
            if username.done():
                return web.Response(status=HTTPStatus.GONE, text="This login is over.")
            try:
                username.set_result(await attempt.finish(home, request.query))
            except (PawnbridgeError, OSError) as error:
                if not isinstance(error, Refused):
                    username.set_exception(error)
                return web.Response(status=HTTPStatus.BAD_REQUEST, text=str(error))
        return web.Response(text=f"pawnbridge is logged in as {username.result()}. You can close this tab.")

    runner = web.ServerRunner(web.Server(returned, access_log=None), shutdown_timeout=1)
    await runner.setup()
    try:
        await web.TCPSite(runner, LOOPBACK, 0).start()
        attempt = BrowserLogin(f"http://{LOOPBACK}:{runner.addresses[0][1]}/", more_scopes)
        show(attempt.url)
        async with asyncio.timeout(BROWSER_TIMEOUT_S):
            return await username
    except TimeoutError:
        raise PawnbridgeError("The browser did not come back. Try `lichess login --token`.") from None
    finally:
        await runner.cleanup()


async def logout(home: Home) -> None:
    """Forgets the token, and has Lichess revoke it."""
    account = load_account(home)
    forget_account(home, account)
    try:
        async with LichessApi(home, account) as api:
            with suppress(Rejected):  # it is void already
                await api.call("DELETE", "/api/token")
    except Unreachable as error:
        raise PawnbridgeError(
            f"The token is forgotten here, but was not revoked ({error.why}). Revoke it at {account.site}."
        ) from error


async def _adopt(home: Home, site: str, token: str, more_scopes: Sequence[str]) -> str:
    if not re.fullmatch(f"[A-Za-z0-9_]{{1,{MAX_TOKEN_CHARS}}}", token):
        raise PawnbridgeError(
            f"A Lichess token is up to {MAX_TOKEN_CHARS} letters, digits and underscores. Copy it again."
        )
    async with LichessApi(home, Account(site, token=token)) as api:
        profile = await api.call("GET", "/api/account")
        tested = await api.call("POST", "/api/token/test", token)
    with checking_shape():
        account = Account(site, str(profile["id"]), printable(profile["username"], MAX_NAME_CHARS), token)
        scopes = tested[token]["scopes"].split(",")
    if profile.get("title") == "BOT":
        raise PawnbridgeError("Lichess does not let BOT accounts play on a board. Log in with another.")
    if lacking := [scope for scope in (PLAY_SCOPE, *more_scopes) if scope not in scopes]:
        raise PawnbridgeError(
            f"That token lacks the scope {lacking[0]}. Make one at {token_page(more_scopes)}"
        )
    store_account(home, account)
    return account.username
