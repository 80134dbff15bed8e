"""The games and challenges that wait for the player on Lichess."""

import asyncio
import re
from collections.abc import Callable, Container
from contextlib import suppress
from http import HTTPStatus
from typing import TypeVar

from pawnbridge.errors import PawnbridgeError
from pawnbridge.events import Presence
from pawnbridge.opponents.lichess.api import Json, LichessApi, Rejected, Unreachable
from pawnbridge.opponents.lichess.messages import (
    ID,
    Listing,
    checking_shape,
    read_challenge,
    read_running_game,
)
from pawnbridge.store.home import Home
from pawnbridge.support.backoff import Backoff

T = TypeVar("T")

EVENTS = "/api/stream/event"
REDIAL_S = 1.0
MAX_REOPEN_S = 30  # Lichess allows 30 openings of the event stream in 10 minutes
REPLAY_S = 1.5


def parse_id(text: str) -> str:
    """A game's or a challenge's id, from the id or its link."""
    match = re.fullmatch(rf"(?:\S*/)?({ID})(?:[\w-]{{4}})?(?:/(?:white|black)?)?(?:[?#]\S*)?", text.strip())
    if not match:
        raise PawnbridgeError("That is no Lichess game or challenge. Give its link or its 8-character id.")
    return match[1]


async def running_games(home: Home) -> list[Listing]:
    async with LichessApi(home) as api:
        return [read_running_game(game) for game in await now_playing(api)]


async def incoming_challenges(home: Home) -> list[Listing]:
    async with LichessApi(home) as api:
        return await challenges_for(api)


async def next_challenge(home: Home, seen: Container[str] = ()) -> Listing:
    """Waits for a challenge to the player whose id is not among those `seen`."""

    def pick(event: Json) -> Listing | None:
        offered = _incoming(api, event)
        return offered if offered and offered.id not in seen else None

    async with LichessApi(home) as api:
        return await first_event(api, pick)


async def decline(home: Home, challenge_id: str) -> None:
    """A challenge that has gone meanwhile counts as declined."""
    async with LichessApi(home) as api:
        try:
            await api.call("POST", f"/api/challenge/{parse_id(challenge_id)}/decline", {"reason": "generic"})
        except Rejected as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise


async def now_playing(api: LichessApi) -> list[Json]:
    answer = await api.call("GET", "/api/account/playing?nb=50")
    with checking_shape():
        return [game for game in answer["nowPlaying"] if game["gameId"]]


async def challenges_for(api: LichessApi) -> list[Listing]:
    try:
        answer = await api.call("GET", "/api/challenge")
    except Rejected as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
        return await _replayed_challenges(api)
    with checking_shape():
        return [read_challenge(challenge) for challenge in answer["in"]]


async def _replayed_challenges(api: LichessApi) -> list[Listing]:
    """A token with board:play alone may not list challenges, but the event stream opens with them."""
    found = []
    async with api.stream("GET", EVENTS) as events:
        with suppress(TimeoutError):
            async with asyncio.timeout(REPLAY_S):
                async for event in events:
                    found.append(_incoming(api, event))
    return [listing for listing in found if listing]


async def first_event(
    api: LichessApi, pick: Callable[[Json], T | None], report: Callable[[Presence], None] = lambda _: None
) -> T:
    """Follows the event stream, through any break, until `pick` makes something of an event."""
    # Only an opening counts against the limit, so a mere lack of network is retried at a steady pace.
    reopening, redialling = Backoff(REDIAL_S, MAX_REOPEN_S), Backoff(REDIAL_S, REDIAL_S)
    while True:
        backoff, why = redialling, "the stream closed"
        try:
            async with api.stream("GET", EVENTS) as events:
                backoff = reopening
                report(Presence(True))
                async for event in events:
                    with checking_shape():
                        if (picked := pick(event)) is not None:
                            return picked
        except Unreachable as error:
            why = error.why
        report(Presence(False, f"reconnecting to Lichess ({why})"))
        await backoff.pause()
        await api.pause.wait()


@checking_shape()
def _incoming(api: LichessApi, event: Json) -> Listing | None:
    if event.get("type") != "challenge":
        return None
    challenge = event["challenge"]
    if not challenge.get("challenger") or challenge["challenger"].get("id") == api.account.id:
        return None
    return read_challenge(challenge, event.get("compat"))
