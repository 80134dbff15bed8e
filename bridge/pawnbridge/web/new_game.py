"""The New game view: what it offers, and the opponent that its form asks for."""

from dataclasses import asdict

import chess
from aiohttp import web

from pawnbridge.errors import Refused
from pawnbridge.game import TimeControl
from pawnbridge.opponents import friend, lichess
from pawnbridge.opponents.base import Opponent
from pawnbridge.opponents.engine import EngineOpponent
from pawnbridge.opponents.friend.endpoints import Relay
from pawnbridge.opponents.recorder import Recorder
from pawnbridge.opponents.resume import unfinished
from pawnbridge.store.friends import Friends
from pawnbridge.store.home import Home
from pawnbridge.support.text import MAX_NAME_CHARS, printable
from pawnbridge.table.daemon import Daemon
from pawnbridge.web.form import Form


class NewGame:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon, self._home = daemon, daemon.home
        self._login: lichess.BrowserLogin | None = None

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/options", self._options),
            web.post("/api/start", self._start),
            web.get("/api/lichess", self._lichess_games),
            web.post("/api/lichess/decline", self._lichess_decline),
            web.post("/api/lichess/token", self._lichess_token),
            web.post("/api/lichess/login", self._lichess_login),
            web.get("/lichess/return", self._lichess_return),
        ]

    async def _options(self, _: web.Request) -> web.Response:
        home, friends = self._home, Friends(self._home).all()
        names = [each.name for each in friends]
        options = {
            "name": home.settings.name,
            "friends": [
                {
                    "id": each.fingerprint,
                    "name": each.name + f" ({each.fingerprint})" * (names.count(each.name) > 1),
                }
                for each in friends
            ],
            "relay_terms": "" if home.settings.relays else friend.PUBLIC_RELAY_OFFER,
            "relay_login": any(Relay.parse(url).has_login for url in home.settings.relays),
            "public_relays": bool(home.settings.public_relays),
            "lichess": lichess.logged_in_as(home),
        }
        return web.json_response(options)

    async def _start(self, request: web.Request) -> web.Response:
        form, home = await Form.of(request), self._home
        name = printable(form.text("name"), MAX_NAME_CHARS)
        if name and name != home.settings.name:
            home.change_settings(name=name)
        if form.text("kind") == "rematch":
            self._daemon.start_rematch()
        elif form.text("kind") == "resume":
            self._daemon.resume(unfinished(home, form.text("id")))
        else:
            self._daemon.start(lambda: _opponent(home, form))
        return web.json_response({})

    async def _lichess_games(self, _: web.Request) -> web.Response:
        games, challenges = (
            await lichess.running_games(self._home),
            await lichess.incoming_challenges(self._home),
        )
        return web.json_response(
            {"games": list(map(asdict, games)), "challenges": list(map(asdict, challenges))}
        )

    async def _lichess_decline(self, request: web.Request) -> web.Response:
        await lichess.decline(self._home, lichess.parse_id((await Form.of(request)).text("id")))
        return web.json_response({})

    async def _lichess_token(self, request: web.Request) -> web.Response:
        await lichess.login_with_token(self._home, (await Form.of(request)).text("token"))
        return web.json_response({})

    async def _lichess_login(self, request: web.Request) -> web.Response:
        self._login = lichess.BrowserLogin(f"http://{request.host}/lichess/return")
        return web.json_response({"url": self._login.url})

    async def _lichess_return(self, request: web.Request) -> web.Response:
        if self._login is None:
            raise Refused("No login is under way. Go back to the page and start one.")
        await self._login.finish(self._home, request.query)
        self._login = None
        raise web.HTTPSeeOther("/#new")


def _opponent(home: Home, form: Form) -> Opponent:
    color = {"white": chess.WHITE, "black": chess.BLACK}.get(form.text("color"))
    time = form.text("time")
    clock = TimeControl.parse(time) if time and time.lower() != "none" else None
    terms = lichess.Terms(clock, rated=form.flag("rated"), color=color)
    match form.text("kind"):
        case "invite":
            if not home.settings.relays:
                home.change_settings(public_relays=form.flag("public_relays"))
            return friend.host(home, color, clock, share_password=form.flag("share_password"))
        case "friend":
            return friend.host(home, color, clock, friend=form.text("friend"))
        case "join":
            return friend.join(home, form.text("invite"))
        case "engine":
            return EngineOpponent.new(home, None, color, form.number("elo"), clock)
        case "record":
            return Recorder.new(home, form.text("white"), form.text("black"))
        case "lichess-seek":
            return lichess.seek(home, terms)
        case "lichess-open":
            return lichess.open_challenge(home, terms)
        case "lichess-challenge":
            return lichess.challenge(home, form.text("username"), terms)
        case "lichess-ai":
            return lichess.challenge_ai(home, form.number("level") or 0, terms)
        case "lichess-accept":
            return lichess.accept(home, lichess.parse_id(form.text("id")))
        case "lichess-attach":
            return lichess.attach(home, lichess.parse_id(form.text("id")))
    raise Refused("That is no kind of game.")
