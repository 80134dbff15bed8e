"""The daemon's page: its live state, and the commands of the Play view."""

import io
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import segno
from aiohttp import web

from pawnbridge import wording
from pawnbridge.errors import Refused
from pawnbridge.events import Chat, Ended, Notice, Seated, TableEvent
from pawnbridge.game import Action
from pawnbridge.notation import parse_move
from pawnbridge.opponents.friend.challenges import FriendChallenge as Call
from pawnbridge.opponents.friend.endpoints import is_loopback
from pawnbridge.support.addresses import Address, lan_address
from pawnbridge.support.text import MAX_NAME_CHARS, printable
from pawnbridge.table.daemon import Daemon
from pawnbridge.web.archive import archive_routes
from pawnbridge.web.form import Form
from pawnbridge.web.new_game import NewGame
from pawnbridge.web.sensors import sensors_shape
from pawnbridge.web.server import Feed, serving, svg_response
from pawnbridge.web.shapes import Json, view_shape
from pawnbridge.workshop.page_address import lasting_token

LOG_LINES = 50


class DaemonSite:
    def __init__(self, daemon: Daemon) -> None:
        self.token: str | None = None
        self._daemon = daemon
        self._feed = Feed(self._state)
        self._log: deque[Json] = deque(maxlen=LOG_LINES)
        self._url = ""
        self._last_recorded: list[Json] = []

    def take(self, event: TableEvent) -> None:
        match event:
            case Seated():
                self._log.clear()
                self._log.extend(self._last_recorded)
                self._last_recorded = []
            case Ended(game, outcome) if game.color is None:
                # The next recording begins at once, and would take the result off the page.
                self._last_recorded = [{"who": "Last game", "text": f"{wording.verdict(outcome)}."}]
            case Notice(text) if text != self._daemon.problem:
                self._log.append({"who": "", "text": printable(text)})
            case Chat(who, text):
                self._log.append({"who": printable(who, MAX_NAME_CHARS), "text": printable(text)})
        self._feed.changed()

    @asynccontextmanager
    async def listening(self, address: Address) -> AsyncIterator[str]:
        """Yields the page's URL, with its token if it needs one."""
        home = self._daemon.home
        self.token = None if is_loopback(address.host) else lasting_token(home)
        routes = [*self._routes(), *NewGame(self._daemon).routes(), *archive_routes(home)]
        async with serving("index.html", self._feed, routes, address, self.token) as bound:
            shown = Address(lan_address(), bound.port) if bound.host in ("0.0.0.0", "::") else bound
            self._url = f"http://{shown}/" + (f"?token={self.token}" if self.token else "")
            yield self._url

    def _state(self) -> Json:
        daemon = self._daemon
        return {
            "table": view_shape(daemon.table.view()),
            "busy": daemon.busy,
            "rematch": daemon.offers_rematch,
            "problem": printable(daemon.problem),
            "boards": list(map(printable, daemon.boards_found)),
            "tappable": daemon.is_simulated,
            "on_screen": daemon.on_screen,
            "can_switch": daemon.on_screen or not daemon.is_simulated,
            "challenges": [{"id": _call_id(call), "text": _call_text(call)} for call in daemon.lobby.calls],
            "log": list(self._log),
        }

    def _routes(self) -> list[web.RouteDef]:
        daemon = self._daemon
        commands: dict[str, Callable[[Form], None]] = {
            "move": self._move,
            "act": self._act,
            "say": lambda form: daemon.table.say(form.text("text")),
            "put-aside": lambda _: daemon.table.put_aside(),
            "take-up": lambda _: daemon.table.take_up(),
            "leave": lambda _: daemon.stop_waiting(),
            "challenge": self._answer_challenge,
            "board": lambda form: daemon.use_screen(form.flag("screen")),
            "choose-board": self._choose_board,
        }

        async def command(request: web.Request) -> web.Response:
            commands[request.match_info["name"]](await Form.of(request))
            self._feed.changed()
            return web.json_response({})

        return [
            web.post(f"/api/{{name:{'|'.join(commands)}}}", command),
            web.get("/api/sensors", self._sensors),
            web.get("/qr/{what:invite|page}.svg", self._qr_code),
        ]

    def _move(self, form: Form) -> None:
        view = self._daemon.table.view()
        if not view.game or not view.can_move:
            raise Refused("It is not your move.")
        if form.number("ply") != len(view.game.plies) + 1:
            raise Refused("The position has changed. Look again, and then move.")
        self._daemon.table.enter(parse_move(view.position, form.text("move")))

    def _act(self, form: Form) -> None:
        if form.text("action") not in list(Action):
            raise Refused("There is no such action.")
        self._daemon.table.act(Action(form.text("action")))

    def _answer_challenge(self, form: Form) -> None:
        call = next((each for each in self._daemon.lobby.calls if _call_id(each) == form.text("id")), None)
        if call is None:
            raise Refused("That challenge has been withdrawn.")
        (self._daemon.accept if form.flag("accept") else self._daemon.decline)(call)

    def _choose_board(self, form: Form) -> None:
        found = {printable(each): each for each in self._daemon.boards_found}
        self._daemon.choose_board(found.get(form.text("board"), ""))

    async def _sensors(self, _: web.Request) -> web.Response:
        return web.json_response({**await sensors_shape(self._daemon.table), "has_token": bool(self.token)})

    async def _qr_code(self, request: web.Request) -> web.Response:
        text = self._daemon.table.view().invite if request.match_info["what"] == "invite" else self._url
        svg = io.BytesIO()
        segno.make_qr(text).save(svg, kind="svg", light="#fff", omitsize=True)
        return svg_response(svg.getvalue().decode())


def _call_id(call: Call) -> str:
    """It covers the terms, so that a click cannot accept other ones than were shown."""
    return f"{call.friend.fingerprint} {call.color} {call.time_control}"


def _call_text(call: Call) -> str:
    return wording.challenge(call.friend.name, call.color, call.time_control)
