"""Requests and streams. Whatever goes wrong becomes Unreachable or Rejected, and never shows the token."""

import asyncio
import json
import math
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping
from contextlib import aclosing, asynccontextmanager, contextmanager, suppress
from http import HTTPStatus
from typing import Any, Self

import aiohttp
from aiohttp.http import HttpProcessingError

from pawnbridge import __version__
from pawnbridge.errors import PawnbridgeError
from pawnbridge.opponents.lichess.account import (
    Account,
    LoginEnded,
    NotLoggedIn,
    forget_account,
    load_account,
)
from pawnbridge.store.home import Home
from pawnbridge.support.text import printable

Json = dict[str, Any]
Form = Mapping[str, str] | str | None

CONNECT_TIMEOUT_S = 4
CALL_TIMEOUT_S = 8
SILENCE_S = 20  # game and event streams carry an empty line every 7 s
WAKE_CHECK_S = 1
SLEPT_S = 10
MIN_PAUSE_S = 60
MAX_PAUSE_S = 3600
CAUTION_S = 600  # how long after a pause we go slower
CAUTIOUS_GAP_S = 1
MAX_MESSAGE_BYTES = 1 << 20
GAME_STREAM = "/api/board/game/stream/"
SEEK = "/api/board/seek"
OPEN_CHALLENGE = "/api/challenge/open"


class Unreachable(PawnbridgeError):
    """No usable answer came. The request may have taken effect all the same."""

    def __init__(self, why: str) -> None:
        super().__init__(f"Lichess cannot be reached ({why}). Check the network and try again.")
        self.why = why


class RateLimited(Unreachable):
    """The request had no effect."""

    def __init__(self, wait_s: float) -> None:
        self.why = f"it asks for a pause of {math.ceil(wait_s)} s"
        PawnbridgeError.__init__(self, f"Lichess has had too many requests, and {self.why}. Try again then.")


class Rejected(PawnbridgeError):
    """Lichess said no."""

    def __init__(self, status: int, why: str) -> None:
        advice = " Run `pawnbridge lichess login`." if status in (401, 403) else ""
        super().__init__(f"Lichess refused: {why.rstrip('.')}.{advice}")
        self.status = status


class RequestPause:
    """The pause that a 429 asks for. It is kept on the disk, so that a restart respects it too."""

    def __init__(self, home: Home, name: str) -> None:
        self._vault, self._name = home.vault, name

    def begin(self, seconds: float) -> None:
        self._vault.put(self._name, (time.time(), time.time() + seconds))

    def left_s(self) -> float:
        return max(0, self._until_end_s())

    async def wait(self) -> None:
        while left_s := self.left_s():
            await asyncio.sleep(min(left_s, WAKE_CHECK_S))

    async def pace(self) -> None:
        """The rest between two calls, which is none unless we were told off lately."""
        if self._until_end_s() > -CAUTION_S:
            await asyncio.sleep(CAUTIOUS_GAP_S)

    def _until_end_s(self) -> float:
        since, until = self._vault.get(self._name) or (0, 0)
        now = time.time()
        return float(until - now) if since <= now else -math.inf


class LichessApi:
    """Make one call at a time. Streams stay open alongside."""

    def __init__(self, home: Home, account: Account | None = None) -> None:
        """Without `account` it uses the stored login, as that is at each request."""
        self._home, self._uses_stored = home, account is None
        self.account = account = account or load_account(home)
        self.pause = RequestPause(home, f"lichess-pause {account.site}")
        # A minute's absence loses a blitz game, so a game's stream waits only for a 429 of its own.
        self.game_stream_pause = RequestPause(home, f"lichess-game-stream-pause {account.site}")
        # A seek is refused while Lichess holds an older one, whose game must not wait for its first move.
        self.seek_pause = RequestPause(home, f"lichess-seek-pause {account.site}")

    async def __aenter__(self) -> Self:
        headers = {"User-Agent": f"pawnbridge/{__version__}"}
        self._session = aiohttp.ClientSession(
            self.account.site, headers=headers, cookie_jar=aiohttp.DummyCookieJar()
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def call(self, method: str, path: str, form: Form = None) -> Json:
        async with self._answer(method, path, form, CALL_TIMEOUT_S, SILENCE_S) as response:
            with _translated():
                body = await _body(response)
            return _decoded(body or b"{}")

    @asynccontextmanager
    async def stream(
        self, method: str, path: str, form: Form = None, silence_s: float | None = None
    ) -> AsyncIterator[AsyncIterator[Json]]:
        """It counts as broken after `silence_s` without even an empty line."""
        async with self._answer(method, path, form, None, silence_s or SILENCE_S) as response:
            watch = asyncio.create_task(_close_on_waking(response))
            try:
                async with aclosing(_messages(response)) as messages:
                    yield messages
            finally:
                watch.cancel()

    @asynccontextmanager
    async def _answer(
        self, method: str, path: str, form: Form, total_s: float | None, silence_s: float
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        pause = self.game_stream_pause if path.startswith(GAME_STREAM) else self.pause
        if left_s := max(pause.left_s(), self.seek_pause.left_s() if path == SEEK else 0):
            raise RateLimited(left_s)
        # An open challenge needs no token, and refuses one that lacks a scope which we do not ask for.
        token = "" if path == OPEN_CHALLENGE else self._token()
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        timeout = aiohttp.ClientTimeout(total=total_s, connect=CONNECT_TIMEOUT_S, sock_read=silence_s)
        with _translated():
            response = await self._session.request(
                method, path, data=form, headers=headers, timeout=timeout, allow_redirects=False
            )
        async with response:
            if response.status == HTTPStatus.UNAUTHORIZED and token and self._uses_stored:
                raise self._end_login(token)
            if response.status >= HTTPStatus.MULTIPLE_CHOICES:
                raise await self._failure(
                    response, {self.seek_pause} if path == SEEK else {pause, self.pause}
                )
            yield response

    def _token(self) -> str:
        try:
            if self._uses_stored and (stored := load_account(self._home)).id == self.account.id:
                self.account = stored
        except NotLoggedIn:
            raise LoginEnded from None
        return self.account.token

    def _end_login(self, token: str) -> LoginEnded:
        """Forgetting the token is what makes every view offer a login again."""
        with suppress(PawnbridgeError):
            if load_account(self._home).token == token:
                forget_account(self._home, self.account)
        return LoginEnded()

    async def _failure(self, response: aiohttp.ClientResponse, pauses: set[RequestPause]) -> PawnbridgeError:
        if response.status == HTTPStatus.TOO_MANY_REQUESTS:
            asked = response.headers.get("Retry-After", "")[:9]
            wait_s = min(max(MIN_PAUSE_S, int(asked) if asked.isdecimal() else 0), MAX_PAUSE_S)
            for each in pauses:
                each.begin(wait_s)
            return RateLimited(wait_s)
        why = f"status {response.status}"
        if not HTTPStatus.BAD_REQUEST <= response.status < HTTPStatus.INTERNAL_SERVER_ERROR:
            return Unreachable(why)
        try:
            with _translated():
                answer = _decoded(await _body(response))
        except Unreachable:
            return Rejected(response.status, why)
        words = "; ".join(_texts(answer.get("error_description") or answer.get("error")))
        return Rejected(response.status, self._safe(words) or why)

    def _safe(self, text: str) -> str:
        token = self.account.token
        return printable(text.replace(token, "(the token)") if token else text, 200)


@contextmanager
def _translated() -> Iterator[None]:
    # From None: aiohttp's errors carry the request's headers.
    try:
        yield
    except TimeoutError:
        raise Unreachable("no answer") from None
    except aiohttp.ClientConnectorError as error:
        raise Unreachable(str(error.strerror or "no connection")) from None
    except (aiohttp.ClientError, HttpProcessingError, OSError, ValueError):
        raise Unreachable("the connection broke") from None


async def _messages(response: aiohttp.ClientResponse) -> AsyncGenerator[Json, None]:
    with _translated():
        async for line in response.content:
            if line.strip():
                yield _decoded(line)


async def _close_on_waking(response: aiohttp.ClientResponse) -> None:
    """Timers stand still while the computer sleeps, and its connections die unnoticed."""
    while True:
        before = time.time()
        await asyncio.sleep(WAKE_CHECK_S)
        if time.time() - before > SLEPT_S:
            response.close()


async def _body(response: aiohttp.ClientResponse) -> bytes:
    try:
        await response.content.readexactly(MAX_MESSAGE_BYTES + 1)
    except asyncio.IncompleteReadError as whole:
        return whole.partial
    raise Unreachable(f"an answer of over {MAX_MESSAGE_BYTES:,} bytes")


def _decoded(data: bytes) -> Json:
    try:
        message = json.loads(data)
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict):
        raise Unreachable("an answer that is not a JSON object")
    return message


def _texts(error: object) -> Iterator[str]:
    """An error is a text, or for a form an object of lists of texts."""
    if isinstance(error, dict):
        for name, problems in error.items():
            yield from (text if name == "global" else f"{name}: {text}" for text in _texts(problems))
    elif isinstance(error, list):
        yield from map(str, error)
    elif error:
        yield str(error)
