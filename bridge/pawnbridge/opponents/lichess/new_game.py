"""The ways into a Lichess game. Each finds the id of the one game that the player asked for."""

import asyncio
import re
import secrets
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from typing import Any

import chess

from pawnbridge.errors import PawnbridgeError, Refused
from pawnbridge.events import Invite, Notice, Presence
from pawnbridge.opponents.base import Opponent, OpponentListener
from pawnbridge.opponents.kinds import OpponentKind, Options
from pawnbridge.opponents.lichess.account import current_site
from pawnbridge.opponents.lichess.api import Form, Json, LichessApi, RateLimited, Rejected, Unreachable
from pawnbridge.opponents.lichess.game_request import GameRequest
from pawnbridge.opponents.lichess.listings import challenges_for, first_event, now_playing, parse_id
from pawnbridge.opponents.lichess.messages import checking_shape, read_id
from pawnbridge.opponents.lichess.opponent import LichessOpponent
from pawnbridge.store.games import StoredGame
from pawnbridge.store.home import Home
from pawnbridge.support.tasks import race
from pawnbridge.support.text import printable

AI_LEVELS = range(1, 9)
RESEEK_S = 15  # Lichess allows 5 seeks a minute
CHALLENGE_LIFE_S = 25  # a challenge outlives its connection by 20 s
REFUSAL_REASON_S = 1
WITHDRAW_TIMEOUT_S = 3
SEEK_SOURCES = ("lobby", "pool")


def seek(home: Home, request: GameRequest, rating_range: str | None = None) -> Opponent:
    form = request.seek_form()
    if rating_range:
        ends = re.fullmatch(r"\s*([0-9]{1,4})\s*[-–]\s*([0-9]{1,4})\s*", rating_range)
        if not ends or int(ends[1]) >= int(ends[2]):
            raise PawnbridgeError(f"{rating_range!r} is not a rating range. Give one such as 1500-1800.")
        form["ratingRange"] = f"{int(ends[1])}-{int(ends[2])}"

    async def find(api: LichessApi, listener: OpponentListener) -> str:
        await listener.pieces_ready(chess.STARTING_FEN, request.color)
        known = {game["gameId"] for game in await now_playing(api)}

        def sought(game: Json) -> bool:
            return (
                game["gameId"] not in known
                and game.get("source", SEEK_SOURCES[0]) in SEEK_SOURCES
                and not game.get("hasMoved")
                and game.get("rated", request.rated) == request.rated
                and (game.get("speed") == "correspondence") == bool(request.days)
            )

        def pick(event: Json) -> str | None:
            # An event may hold only ids. Such a game is looked up once the seek has closed.
            started = event.get("type") == "gameStart" and "source" in event["game"] and sought(event["game"])
            return read_id(event["game"]["gameId"]) if started else None

        async def offer() -> str:
            if request.days:
                await api.call("POST", "/api/board/seek", form)
                listener.emit(
                    Notice("If you leave, the seek stays up. `pawnbridge lichess play` finds its game.")
                )
                return await asyncio.Future[str]()  # only the event stream ends this wait
            return await _keep_seeking(api, listener, form, sought)

        return await _offer_and_watch(api, listener, "seeking an opponent on Lichess", offer, pick)

    return LichessOpponent(home, find)


def challenge(home: Home, username: str, request: GameRequest) -> Opponent:
    name = username.strip().removeprefix("@")
    if not re.fullmatch("[A-Za-z0-9][A-Za-z0-9_-]{1,29}", name) or name.lower() in ("ai", "open"):
        raise PawnbridgeError(f"{username!r} is no Lichess username. See `pawnbridge lichess challenge -h`.")
    form = request.challenge_form() | {"keepAliveStream": "true"}

    async def find(api: LichessApi, listener: OpponentListener) -> str:
        await listener.pieces_ready(request.start_fen, request.color)
        sent = _SentChallenge(api, name)

        async def offer() -> str:
            try:
                async with api.stream("POST", f"/api/challenge/{name}", form) as lines:
                    async for line in lines:
                        if line.get("done") == "accepted" and sent.id:
                            return sent.id
                        if "done" in line:
                            await asyncio.sleep(REFUSAL_REASON_S)  # the event stream words it better
                            raise sent.refusal(str(line["done"]))
                        sent.learn(line)
            except Unreachable:
                if not sent.id:
                    raise
            await asyncio.sleep(CHALLENGE_LIFE_S)
            raise PawnbridgeError(f"The challenge to {name} lapsed when the connection broke. Send it again.")

        async with sent.withdrawn_on_leaving():
            return await _offer_and_watch(api, listener, f"waiting for {name} to accept", offer, sent.pick)

    return LichessOpponent(home, find)


def open_challenge(home: Home, request: GameRequest) -> Opponent:
    """Takes one seat of an open challenge, and emits the link to the other as an Invite."""
    form = request.challenge_form()
    form.pop("color", None)

    async def find(api: LichessApi, listener: OpponentListener) -> str:
        color = secrets.choice(chess.COLORS) if request.color is None else request.color
        await listener.pieces_ready(request.start_fen, color)
        sent = _SentChallenge(api, "your friend")

        async def offer() -> str:
            sent.learn(await api.call("POST", "/api/challenge/open", form))
            await api.call("POST", f"/api/challenge/{sent.id}/accept?color={chess.COLOR_NAMES[color]}")
            listener.emit(Invite(f"{api.account.site}/{sent.id}?color={chess.COLOR_NAMES[not color]}"))
            return await asyncio.Future[str]()  # only the event stream ends this wait

        async with sent.withdrawn_on_leaving():
            return await _offer_and_watch(
                api, listener, "waiting for the link to be opened", offer, sent.pick
            )

    return LichessOpponent(home, find)


def challenge_ai(home: Home, level: int, request: GameRequest) -> Opponent:
    if level not in AI_LEVELS:
        raise PawnbridgeError(f"The Lichess AI has the levels {AI_LEVELS[0]} to {AI_LEVELS[-1]}. Choose one.")
    if request.rated:
        raise PawnbridgeError("A game against the Lichess AI cannot be rated. Play it as casual.")
    form = request.challenge_form() | {"level": str(level)}

    async def find(api: LichessApi, listener: OpponentListener) -> str:
        await listener.pieces_ready(request.start_fen, request.color)
        game = await _start_game(api, "/api/challenge/ai", form)
        with checking_shape():
            return read_id(game["id"])

    return LichessOpponent(home, find)


def accept(home: Home, challenge_id: str) -> Opponent:
    wanted = parse_id(challenge_id)

    async def find(api: LichessApi, listener: OpponentListener) -> str:
        gone = PawnbridgeError("That challenge is no longer open. Ask for a new one.")
        offered = next((each for each in await challenges_for(api) if each.id == wanted), None)
        if offered is None:
            raise gone
        if offered.obstacle:
            raise PawnbridgeError(f"{offered.obstacle} Ask {offered.opponent} for another challenge.")
        await listener.pieces_ready(offered.fen, offered.color)
        try:
            await _start_game(api, f"/api/challenge/{wanted}/accept")
        except Rejected as error:
            raise gone if error.status == HTTPStatus.NOT_FOUND else error from None
        return wanted

    return LichessOpponent(home, find)


def attach(home: Home, game_id: str) -> Opponent:
    """Picks up a running game. Its clock may be running, so this does not wait for the pieces."""
    return LichessOpponent(home, parse_id(game_id))


def resume(home: Home, entry: StoredGame) -> Opponent:
    if (site := entry.detail["site"]) != current_site():
        raise PawnbridgeError(f"That game is played on {site}. Set PAWNBRIDGE_LICHESS_URL to that address.")
    return attach(home, entry.id)


def _new(home: Home, options: Options) -> Opponent:
    if (site := options.text("site")) and site != current_site():
        raise Refused(
            f"This command is set to play on {site}, but `pawnbridge serve` on {current_site()}. "
            "Give both the same PAWNBRIDGE_LICHESS_URL."
        )
    request = GameRequest(
        options.time_control(),
        options.number("days"),
        options.flag("rated"),
        options.color(),
        options.text("fen"),
        options.text("variant") or "standard",
    )
    match options.text("mode"):
        case "seek":
            return seek(home, request, options.text("rating"))
        case "open":
            return open_challenge(home, request)
        case "challenge":
            return challenge(home, options.text("username"), request)
        case "ai":
            return challenge_ai(home, options.number("level") or 0, request)
        case "accept":
            return accept(home, options.text("id"))
        case "attach":
            return attach(home, options.text("id"))
    raise Refused("The mode must be seek, open, challenge, ai, accept or attach.")


def _rematch(home: Home, entry: StoredGame) -> Opponent:
    game = entry.heading
    return challenge(
        home, game.black if game.color else game.white, GameRequest(game.time_control, color=not game.color)
    )


KIND = OpponentKind(
    "lichess",
    "Lichess game",
    new=_new,
    resume=resume,
    rematch=_rematch,
    options={
        "mode": "How the game begins: seek, open, challenge, ai, accept or attach.",
        "time": "The clock, such as 15+10.",
        "days": "Days per move, instead of a clock.",
        "rated": "Whether to play for rating points.",
        "color": "Your colour: white, black or random.",
        "rating": "For a seek, the opponent's rating, such as 1500-1800.",
        "variant": "A board plays standard chess only.",
        "fen": "The position to start from.",
        "username": "Whom to challenge.",
        "level": "The level of the Lichess AI, 1 to 8.",
        "id": "The id or link of the challenge to accept, or of the running game to attach to.",
        "site": "The Lichess that is meant. If this process uses another, the game is refused.",
    },
)


class _SentChallenge:
    """A challenge of ours. Its game will take its id."""

    def __init__(self, api: LichessApi, recipient: str) -> None:
        self.id = ""
        self._api, self._recipient = api, recipient

    def learn(self, answer: Json) -> None:
        with checking_shape():
            self.id = read_id(answer["id"])

    def pick(self, event: Json) -> str | None:
        kind = event.get("type")
        if kind == "gameStart" and event["game"]["gameId"] == self.id:
            return self.id
        if kind == "challengeDeclined" and event["challenge"]["id"] == self.id:
            raise self.refusal(f"declined: {event['challenge'].get('declineReason', 'no reason was given')}")
        if kind == "challengeCanceled" and event["challenge"]["id"] == self.id:
            raise self.refusal("canceled")
        return None

    def refusal(self, what: str) -> PawnbridgeError:
        return PawnbridgeError(f"The challenge to {self._recipient} was {printable(what).rstrip('.')}.")

    @asynccontextmanager
    async def withdrawn_on_leaving(self) -> AsyncIterator[None]:
        """Or it could start a game with nobody at this end."""
        try:
            yield
        except BaseException:
            if self.id:
                with suppress(PawnbridgeError, TimeoutError):
                    async with asyncio.timeout(WITHDRAW_TIMEOUT_S):
                        await self._api.call("POST", f"/api/challenge/{self.id}/cancel")
            raise


async def _start_game(api: LichessApi, path: str, form: Form = None) -> Json:
    try:
        return await api.call("POST", path, form)
    except RateLimited:
        raise
    except Unreachable as error:
        raise PawnbridgeError(
            f"Lichess did not confirm the game ({error.why}). "
            "It may have started all the same: see `pawnbridge lichess play`."
        ) from error


async def _offer_and_watch(
    api: LichessApi,
    listener: OpponentListener,
    waiting: str,
    offer: Callable[[], Coroutine[Any, Any, str]],
    pick: Callable[[Json], str | None],
) -> str:
    """Makes the offer once the event stream is open, so that its game cannot start unseen."""
    watching = asyncio.Event()

    def report(link: Presence) -> None:
        listener.emit(Presence(False, link.text or waiting))
        if link.here:
            watching.set()

    async def offer_when_watching() -> str:
        await watching.wait()
        return await offer()

    return await race(first_event(api, pick, report), offer_when_watching())


async def _keep_seeking(
    api: LichessApi, listener: OpponentListener, form: dict[str, str], sought: Callable[[Json], bool]
) -> str:
    """The seek closes alike on pairing, on expiry and with a broken link, so look before renewing it."""
    loop = asyncio.get_running_loop()
    while True:
        renew_at = loop.time() + RESEEK_S
        await api.pause.wait()
        try:
            async with api.stream("POST", "/api/board/seek", form) as lines:
                async for _ in lines:
                    pass
        except Unreachable as error:
            listener.emit(Notice(f"The seek is down, and will be renewed ({error.why})."))
        while True:
            await api.pause.wait()
            due = loop.time() >= renew_at
            with suppress(Unreachable), checking_shape():
                if game := next(filter(sought, await now_playing(api)), None):
                    return read_id(game["gameId"])
                if due:
                    break
            await asyncio.sleep(RESEEK_S / 3)
