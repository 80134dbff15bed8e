"""Events, views and games as JSON: for `--json`, the page and the terminal's live view."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

import chess

from pawnbridge import wording
from pawnbridge.events import (
    Attached,
    BoardStatus,
    Challenged,
    Chat,
    Delivered,
    Ended,
    Event,
    Invite,
    Listening,
    Moved,
    MoveSeen,
    NextStep,
    Notice,
    Offered,
    Presence,
    Prompt,
    Started,
    TookBack,
    View,
)
from pawnbridge.game import Action, Clocks, Game
from pawnbridge.lights import Picture
from pawnbridge.sensing.reading import Senses
from pawnbridge.store.games import StoredGame
from pawnbridge.store.invitations import StoredInvitation
from pawnbridge.store.mailboxes import ChatLine
from pawnbridge.support.text import printable

Json = dict[str, Any]


def by_name(squares: Mapping[chess.Square, object]) -> Json:
    return {chess.square_name(square): value for square, value in squares.items()}


def event_shape(event: Event) -> Json | None:
    """As `--json` and the API write it. None for an event that they leave out."""
    labels = {"game": event.game_id, "invitation": event.invitation, "table": event.table}
    fields = _event_fields(event)
    return fields and fields | {name: label for name, label in labels.items() if label}


def _event_fields(event: Event) -> Json | None:
    match event:
        case Started(game):
            color = "both" if game.color is None else chess.COLOR_NAMES[game.color]
            return {
                "event": "start",
                "color": color,
                "white": game.white,
                "black": game.black,
                **_start_shape(game),
            }
        case Moved(number=number):
            ply, by = event.ply, "local" if event.local else "remote"
            return {
                "event": "move",
                "ply": number,
                "uci": ply.move.uci(),
                "code": ply.code if ply.legal else None,
                "by": by,
                "san": ply.san,
                "fen": ply.fen_after,
            }
        case Delivered(delivery):
            return {"event": "delivery", "ply": delivery.ply, "state": delivery.state}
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
            return {"event": "board", "name": name, "up": connected, "text": trouble, "battery": battery}
        case NextStep(words, choices):
            return {"event": "guidance", "text": words, "choices": [move.uci() for move in choices]}
        case Prompt(words, picture, study):
            return {"event": "prompt", "text": words, "lights": _lights_shape(picture), "study": study}
        case MoveSeen(move, san):
            return {"event": "seen", "uci": move.uci() if move else None, "san": san}
        case Attached():
            return {"event": "table"}
        case Challenged(name):
            return {"event": "challenge", "who": name, "text": wording.challenge(event)}
        case Notice(text):
            return {"event": "notice", "text": text}
        case Chat(who, text):
            return {"event": "chat", "who": who, "text": text}
    return None


def _lights_shape(lights: Picture) -> Json:
    return by_name({square: light.name.lower() for square, light in lights.items()})


def board_shape(pieces: chess.BaseBoard, lights: Picture, color: chess.Color | None) -> Json:
    return {
        "pieces": Senses.IDENTITY.view(pieces),
        "lights": _lights_shape(lights),
        "seat": _seat(color),
    }


def view_shape(view: View) -> Json:
    game, position = view.game, view.position
    link = wording.link_state(view)
    checked = position.pieces(chess.KING, position.turn) if position.is_check() else ()
    return {
        **board_shape(
            position, view.lights if view.board else view.prompt.picture, game.color if game else None
        ),
        "check": "".join(map(chess.square_name, checked)),
        "seen": by_name(view.differences),
        "held": _held_shape(view),
        "headline": wording.headline(view),
        "words": wording.sentence(view.words or view.prompt.words),
        "study": view.prompt.study,
        **({"seat": view.prompt.study["seat"]} if view.prompt.study and "seat" in view.prompt.study else {}),
        "choices": [{"uci": move.uci(), "san": position.san(move)} for move in view.choices],
        "legal": sorted(move.uci() for move in position.legal_moves) if view.can_move else [],
        "board": view.board and {"up": view.board.connected, "text": wording.board_state(view.board)},
        "link": {"up": view.presence.here, "text": link} if link else None,
        "invite": view.invite,
        "invite_note": wording.sentence(view.invite_note),
        "aside": view.aside,
        "set_up_by_kinds": view.set_up_by_kinds,
        "chats": view.chats,
        "game": game and _game_shape(game),
    }


def _held_shape(view: View) -> Json | None:
    if (held := view.held) is None:
        return None
    return {
        "uci": held.move.uci(),
        "san": view.position.san(held.move),
        "hold_ms": held.hold_ms,
        "left_ms": None if held.due is None else max(0, round((held.due - time.monotonic()) * 1000)),
    }


def _game_shape(game: Game) -> Json:
    offers = {"draw": game.draw_offer, "takeback": game.takeback_offer}
    return {
        **_heading_shape(game),
        **_moves_shape(game),
        "last": game.plies[-1].move.uci() if game.plies else "",
        "verdict": game.outcome and wording.verdict(game.outcome),
        "clocks": game.clocks and _clocks_shape(game.clocks),
        "offers": {
            what: "yours" if by == game.color else "theirs" for what, by in offers.items() if by is not None
        },
        "actions": list(_action_shapes(game)),
    }


def _action_shapes(game: Game) -> Iterator[Json]:
    ending = {Action.RESIGN, Action.ABORT, Action.CANCEL, *[Action.OFFER_DRAW] * (game.color is None)}
    for action, label in wording.action_labels(game).items():
        shape = {"action": action, "label": label, "ends": action in ending}
        if action is Action.RESIGN and game.color is None:
            yield from (
                shape | {"label": f"{side.title()} resigns", "color": side} for side in ("white", "black")
            )
        else:
            yield shape


def _clocks_shape(clocks: Clocks) -> Json:
    now = time.monotonic()
    return {
        "white": clocks.left_ms(chess.WHITE, now),
        "black": clocks.left_ms(chess.BLACK, now),
        "running": None if clocks.running is None else chess.COLOR_NAMES[clocks.running],
        "grace_ms": max(0, clocks.grace_ms - round((now - clocks.as_of) * 1000)),
    }


def entry_shape(entry: StoredGame) -> Json:
    words = {"summary": wording.summary(entry), "winner": wording.winner(entry.heading)}
    return {**_heading_shape(entry.heading), **words, "turn": entry.turn}


def stored_shape(entry: StoredGame, game: Game) -> Json:
    return {
        **entry_shape(entry),
        **_moves_shape(game),
        "seat": _seat(game.color),
        "signed": entry.kind == "friend",
        "ucis": [ply.move.uci() for ply in game.plies],
        "positions": [Senses.IDENTITY.view(game.position(count)) for count in range(len(game.plies) + 1)],
    }


def _heading_shape(game: Game) -> Json:
    return {
        "id": game.id,
        "white": wording.name_of(game, chess.WHITE),
        "black": wording.name_of(game, chess.BLACK),
        "result": game.outcome and game.outcome.result,
        "deadline": game.deadline,
        **delivery_shape(game),
        **_start_shape(game),
    }


def _start_shape(game: Game) -> Json:
    return {} if game.start.is_standard else {"fen": game.start_fen, "chess960": game.chess960}


def delivery_shape(game: Game) -> Json:
    sent = game.delivery
    return {"delivery": sent and {"ply": sent.ply, "state": sent.state}, "heard_at": game.heard_at}


def invitation_shape(stored: StoredInvitation) -> Json:
    return {
        "invitation": stored.id,
        "role": "host" if stored.hosting else "guest",
        "friend": stored.name or None,
        "invite": stored.line or None,
        "created": stored.created,
        "expires": stored.expires,
        "text": wording.invitation(stored),
    }


def chat_shape(game: Game, line: ChatLine) -> Json:
    return {"who": wording.name_of(game, line.color), "text": printable(line.text), "at": line.said_at}


def _moves_shape(game: Game) -> Json:
    return {"moves": [ply.san for ply in game.plies], "first_half": game.position(0).ply()}


def _seat(color: chess.Color | None) -> str:
    return "black" if color is chess.BLACK else "white"
