"""What the page lists beside a game: notices, both sides of the chat, and what became of an offer."""

import time
from collections import deque
from dataclasses import dataclass, field

from pawnbridge import wording
from pawnbridge.bridge import Bridge
from pawnbridge.events import Chat, Event, Notice
from pawnbridge.game import Game
from pawnbridge.session import GameSession
from pawnbridge.shapes import Json
from pawnbridge.store.mailboxes import Mailboxes
from pawnbridge.support.text import MAX_NAME_CHARS, printable
from pawnbridge.web.messages import for_page

LOG_LINES = 50


@dataclass(frozen=True)
class _Line:
    game: str  # or its invitation; empty for news with no game on the table
    who: str  # empty for a notice
    text: str
    at: float = field(default_factory=time.time)


class GameLog:
    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self._lines: deque[_Line] = deque(maxlen=LOG_LINES)
        self._offering: dict[str, Game] = {}  # the games in which an offer of the player's is open

    def take(self, event: Event) -> None:
        about, tables = event.game_id or event.invitation, self._bridge.tables
        match event:
            case Notice(text) if not any(text == table.problem for table in tables):
                session = tables[0].session if tables else None
                self._lines.append(
                    _Line(about or (session.invitation if session else ""), "", for_page(text))
                )
            case Chat(who, text):
                self._lines.append(_Line(about, printable(who, MAX_NAME_CHARS), printable(text)))
        for table in tables:
            if table.game and table.game.id == event.game_id:
                self._follow_offers(table.game)

    def _follow_offers(self, game: Game) -> None:
        before = self._offering.pop(game.id, None)
        if game.color is None or game.outcome:
            return
        if game.color in (game.draw_offer, game.takeback_offer):
            self._offering[game.id] = game
        if before and (words := wording.unmet_offer(before, game)):
            self._lines.append(_Line(game.id, "", words))

    def shape(self, session: GameSession | None) -> list[Json]:
        about = {session.id, session.invitation} - {""} if session else {""}
        game, stored = session.game if session else None, []
        if game:  # a friend game keeps its chat, with the player's own lines
            chat = Mailboxes(self._bridge.home.database).chat(game.id)[-LOG_LINES:]
            stored = [
                _Line(game.id, wording.name_of(game, each.color), printable(each.text), each.said_at)
                for each in chat
            ]
        known = {(each.who, each.text) for each in stored}
        heard = [each for each in self._lines if each.game in about and (each.who, each.text) not in known]
        own = wording.name_of(game, game.color) if game and game.color is not None else None
        return [
            {"who": each.who, "text": each.text, "own": each.who == own, "at": each.at}
            for each in sorted(stored + heard, key=lambda each: each.at)[-LOG_LINES:]
        ]
