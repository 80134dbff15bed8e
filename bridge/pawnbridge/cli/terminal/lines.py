"""Table events as lines: JSON for programs, sentences for people."""

import json
from typing import Any

import chess

from pawnbridge import wording
from pawnbridge.events import (
    BoardStatus,
    Challenged,
    Chat,
    Ended,
    Invite,
    Listening,
    Moved,
    Notice,
    Offered,
    Presence,
    Started,
    TableEvent,
    TookBack,
)
from pawnbridge.support.text import printable

MAX_INVITE_CHARS = 8192


def json_line(fields: dict[str, Any] | None) -> str | None:
    return json.dumps(fields, separators=(",", ":")) if fields else None


def print_json(fields: dict[str, Any] | None) -> None:
    if line := json_line(fields):
        print(line, flush=True)


def as_json(event: TableEvent) -> dict[str, Any] | None:
    match event:
        case Started(game):
            color = "both" if game.color is None else chess.COLOR_NAMES[game.color]
            return {
                "event": "start",
                "game": game.id,
                "color": color,
                "white": game.white,
                "black": game.black,
            }
        case Moved(number=number):
            ply, by = event.ply, "local" if event.local else "remote"
            return {
                "event": "move",
                "ply": number,
                "uci": ply.move.uci(),
                "code": ply.code,
                "by": by,
                "san": ply.san,
            }
        case TookBack(ply_count):
            return {"event": "takeback", "plies": ply_count}
        case Offered(what, local):
            return {"event": "offer", "what": what, "by": "local" if local else "remote"}
        case Ended(_, outcome):
            return {"event": "end", "result": outcome.result, "reason": outcome.reason}
        case Invite(invite, note):
            return {"event": "invite", "invite": invite, "note": note}
        case Listening(url):
            return {"event": "listening", "url": url}
        case Presence(here, text):
            return {"event": "link", "up": here, "text": text}
        case BoardStatus(name, connected, trouble, battery):
            percent = battery.percent if battery else None
            return {"event": "board", "name": name, "up": connected, "text": trouble, "battery": percent}
        case Challenged(name, color, time_control):
            return {"event": "challenge", "who": name, "text": wording.challenge(name, color, time_control)}
        case Notice(text):
            return {"event": "notice", "text": text}
        case Chat(who, text):
            return {"event": "chat", "who": who, "text": text}
    return None


def as_lasting_text(event: TableEvent) -> str | None:
    """What should stay on the screen even beside a live view."""
    match event:
        case Invite(invite, note):
            text = f"Send this invitation to your friend:\n\n{printable(invite, MAX_INVITE_CHARS)}\n"
            return f"{text}\n{printable(note)}" if note else text
        case Listening(url):
            return f"Listening on {url}"
        case Notice(text):
            return printable(text)
        case Chat(who, text):
            return f"{printable(who, 40)}: {printable(text)}"
        case Started(game):
            side = "" if game.color is None else f" You play {chess.COLOR_NAMES[game.color].title()}."
            players = " against ".join(wording.name_of(game, color) for color in (chess.WHITE, chess.BLACK))
            return f"Game {game.id[:8]}: {players}.{side}"
        case TookBack(ply_count):
            return f"Taken back to ply {ply_count}."
        case Ended(_, outcome):
            return f"{outcome.result}  {wording.verdict(outcome)}."
    return None


def as_text(event: TableEvent) -> str | None:
    match event:
        case Moved(game, number):
            return wording.numbered(game, number)
        case Offered(what, local):
            return f"You offer a {what}." if local else f"A {what} is offered. Type accept or decline."
        case Challenged(name, color, time_control):
            return f"{wording.challenge(name, color, time_control)} Type accept or decline."
        case Presence(text=text):
            return wording.sentence(text) or None
        case BoardStatus():
            return wording.board_state(event)
    return as_lasting_text(event)
