"""The daemon's page: its live state, and the commands of the Play view."""

import io
import secrets
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import segno
from aiohttp import web

from pawnbridge import wording
from pawnbridge.daemon import Daemon
from pawnbridge.errors import PawnbridgeError, Refused
from pawnbridge.events import Attached, Chat, Ended, Event, Notice
from pawnbridge.game import Action
from pawnbridge.notation import parse_move
from pawnbridge.shapes import Json, invitation_shape, view_shape
from pawnbridge.store.serving import Announcement, announce, is_simulated, lasting_token
from pawnbridge.support.addresses import LOOPBACK, Address, is_loopback, lan_address
from pawnbridge.support.fields import Fields
from pawnbridge.support.text import MAX_NAME_CHARS, printable
from pawnbridge.table.table import Table
from pawnbridge.web.archive import archive_routes
from pawnbridge.web.backup import backup_routes
from pawnbridge.web.clients import Clients
from pawnbridge.web.club import ClubSite
from pawnbridge.web.new_game import NewGame
from pawnbridge.web.sensors import report_shape, sensors_shape
from pawnbridge.web.server import Feed, fields_of, serving, svg_response
from pawnbridge.web.study import StudyRoutes

LOG_LINES = 50
_EVERYWHERE = {"0.0.0.0": LOOPBACK, "::": "::1"}  # with the address at which this computer then reaches it


class DaemonSite:
    def __init__(self, daemon: Daemon) -> None:
        self.is_on_network = False
        self._daemon, self._bridge = daemon, daemon.bridge
        self._feed = Feed(self._state)
        self._log: deque[tuple[str, Json]] = deque(maxlen=LOG_LINES)  # each line with its game
        self.club = ClubSite(daemon.bridge, daemon)
        self._url = ""
        self._announced: Announcement | None = None
        self._last_recorded: Json | None = None
        self._bridge.subscribe(self._take)

    def _take(self, event: Event) -> None:
        game = event.game_id or event.invitation
        match event:
            case Attached() if self._last_recorded:
                self._log.append((game, self._last_recorded))
                self._last_recorded = None
            case Ended(ended, outcome) if ended.color is None:
                # The next recording begins at once, and would take the result off the page.
                self._last_recorded = {"who": "Last game", "text": f"{wording.verdict(outcome)}."}
            case Notice(text) if not any(text == table.problem for table in self._bridge.tables):
                session = self._bridge.tables[0].session if self._bridge.tables else None
                self._log.append(
                    (game or (session.invitation if session else ""), {"who": "", "text": printable(text)})
                )
            case Chat(who, text):
                self._log.append((game, {"who": printable(who, MAX_NAME_CHARS), "text": printable(text)}))
        if self._announced and self._announced.board != self._daemon.board:
            self._announce(self._announced.local_url, self._announced.secret)
        self._feed.changed()

    @asynccontextmanager
    async def listening(self, address: Address) -> AsyncIterator[str]:
        """Yields the page's URL, with its token."""
        home, secret = self._daemon.home, secrets.token_urlsafe(32)
        token, self.is_on_network = lasting_token(home), not is_loopback(address.host)
        clients = Clients(self._daemon, secret, self.club)
        routes = [*self._routes(), *NewGame(self._daemon).routes(), *archive_routes(home), *clients.routes()]
        routes += backup_routes(home)
        routes += StudyRoutes(home).routes()
        routes += self.club.routes()
        async with serving("index.html", self._feed, routes, address, token, secret) as bound:
            shown = Address(lan_address(), bound.port) if bound.host in _EVERYWHERE else bound
            self._url = f"http://{shown}/?token={token}"
            self._announce(f"http://{Address(_EVERYWHERE.get(bound.host, bound.host), bound.port)}/", secret)
            try:
                async with self.club.under_daemon(f"http://{shown}/club?token={token}"):
                    yield self._url
            finally:
                await clients.close()

    def _announce(self, local_url: str, secret: str) -> None:
        self._announced = Announcement(self._url, self._daemon.board, local_url, secret)
        announce(self._daemon.home, self._announced)

    def _state(self) -> Json:
        daemon, bridge, table = self._daemon, self._bridge, self._daemon.table
        session, game = table.session, table.game
        invitations = []
        try:
            invitations = daemon.home.invitations.open()
            offers = {"rematch": bool(bridge.game_to_repeat(table)), "next": bool(bridge.next_game(table))}
        except PawnbridgeError as error:
            offers = {"rematch": False, "next": False}
            table.report(str(error))
        about = (session.id, session.invitation) if session else ("",)
        return {
            "table": view_shape(table.view()),
            "busy": session is not None and not (game and game.outcome),
            **offers,
            "problem": printable(table.problem),
            "boards": list(map(printable, daemon.boards_found)),
            "tappable": is_simulated(daemon.board),
            "on_screen": daemon.on_screen,
            "can_switch": daemon.on_screen or not is_simulated(daemon.board),
            "challenges": [{"id": each.id, "text": wording.challenge(each)} for each in bridge.challenges],
            "deadlines": self._deadlines() if table.deadline_is_near else [],
            "invitations": [
                invitation_shape(each) | {"on_table": bool(session and session.key == each.id)}
                for each in invitations
            ],
            "log": [line for game_id, line in self._log if game_id in about and (game_id or not session)],
        }

    def _deadlines(self) -> list[Json]:
        games = (each for each in self._daemon.home.games.entries(open_only=True) if each.turn == "yours")
        due = (each.heading for each in games if each.heading.is_due_soon(time.time()))
        return [
            {"id": game.id, "text": wording.deadline_warning(game)}
            for game in due
            if game.id in self._bridge.games
        ]

    def _routes(self) -> list[web.RouteDef]:
        daemon, bridge = self._daemon, self._bridge
        commands: dict[str, Callable[[Fields], Awaitable[object] | None]] = {
            "move": self._move,
            "send": self._send,
            "act": self._act,
            "say": lambda form: self._table(form).say(form.text("text")),
            "put-aside": lambda form: self._table(form).put_aside(),
            "take-up": lambda form: self._table(form).take_up(),
            "play": lambda form: bridge.play(
                daemon.table, form.text("id") or None, anyway=form.flag("anyway")
            ),
            "next": lambda form: bridge.next(self._table(form), anyway=form.flag("anyway")),
            "rematch": lambda form: bridge.rematch(self._table(form)),
            "leave": lambda _: bridge.stop_waiting(daemon.table),
            "withdraw": lambda form: bridge.withdraw(form.text("id")),
            "challenge": self._answer_challenge,
            "board": lambda form: daemon.use_screen(form.flag("screen")),
            "choose-board": self._choose_board,
        }

        async def command(request: web.Request) -> web.Response:
            if work := commands[request.match_info["name"]](await fields_of(request)):
                await work
            self._feed.changed()
            return web.json_response({})

        return [
            web.post(f"/api/{{name:{'|'.join(commands)}}}", command),
            web.get("/api/sensors", self._sensors),
            web.get("/api/report", self._report),
            web.get("/qr/{what:invite|page}.svg", self._qr_code),
        ]

    def _table(self, form: Fields) -> Table:
        """A command that names its game does nothing to another."""
        table, wanted = self._daemon.table, form.text("game")
        if wanted and not (table.game and table.game.id == wanted):
            raise Refused("Another game is on the board now. Look again.")
        return table

    def _move(self, form: Fields) -> None:
        table = self._table(form)
        view = table.view()
        if not view.game:
            raise Refused("No game has started yet.")
        if not view.can_move:
            raise Refused("It is not your move.")
        if form.number("ply") != len(view.game.plies) + 1:
            raise Refused("The position has changed. Look again, and then move.")
        table.enter(parse_move(view.position, form.text("move")))

    def _send(self, form: Fields) -> None:
        table, named = self._table(form), form.text("move")
        table.send(parse_move(table.view().position, named) if named else None)

    def _act(self, form: Fields) -> None:
        if form.text("action") not in list(Action):
            raise Refused("There is no such action.")
        self._table(form).act(Action(form.text("action")))

    async def _answer_challenge(self, form: Fields) -> None:
        challenge = next((each for each in self._bridge.challenges if each.id == form.text("id")), None)
        if challenge is None:
            raise Refused("That challenge has been withdrawn.")
        if form.flag("accept"):
            await self._bridge.accept(self._daemon.table, challenge)
        else:
            challenge.decline()

    def _choose_board(self, form: Fields) -> None:
        found = {printable(each): each for each in self._daemon.boards_found}
        self._daemon.choose_board(found.get(form.text("board"), ""))

    async def _sensors(self, _: web.Request) -> web.Response:
        return web.json_response(
            {**await sensors_shape(self._daemon.table), "on_network": self.is_on_network}
        )

    async def _report(self, _: web.Request) -> web.Response:
        saved = {"Content-Disposition": 'attachment; filename="pawnbridge-report.json"'}
        return web.json_response(report_shape(self._bridge.tables), headers=saved)

    async def _qr_code(self, request: web.Request) -> web.Response:
        text = self._daemon.table.view().invite if request.match_info["what"] == "invite" else self._url
        svg = io.BytesIO()
        segno.make_qr(text).save(svg, kind="svg", light="#fff", omitsize=True)
        return svg_response(svg.getvalue().decode())
