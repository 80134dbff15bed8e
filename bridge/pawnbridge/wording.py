"""The words that the terminal and the page share."""

import time

import chess

from pawnbridge.events import BoardStatus, Challenged, View
from pawnbridge.game import Action, Delivery, Game, Outcome
from pawnbridge.opponents.base import IncomingChallenge
from pawnbridge.opponents.kinds import kind_title
from pawnbridge.start import Start
from pawnbridge.store.games import StoredGame
from pawnbridge.store.invitations import StoredInvitation
from pawnbridge.support.durations import time_left_warning, time_since, time_until
from pawnbridge.support.text import MAX_NAME_CHARS, printable

AWAY_S = 600  # a shorter silence is no news in a list of games
_ACTION_LABELS = {
    Action.ACCEPT_DRAW: "Accept draw",
    Action.DECLINE_DRAW: "Decline draw",
    Action.ACCEPT_TAKEBACK: "Accept takeback",
    Action.DECLINE_TAKEBACK: "Decline takeback",
    Action.CLAIM_WIN: "Claim win",
    Action.CLAIM_DRAW: "Claim draw",
    Action.HINT: "Hint",
    Action.BACK: "Back",
    Action.FORWARD: "Forward",
    Action.SKIP: "Skip",
    Action.STOP: "Stop",
    Action.OFFER_DRAW: "Offer draw",
    Action.OFFER_TAKEBACK: "Take back",
    Action.RESIGN: "Resign",
    Action.ABORT: "Abort",
    Action.CANCEL: "Cancel game",
}
_WHERE = {
    "stored": "yours is stored here",
    "relayed": "yours is at the relay",
    "received": "yours has arrived",
}
_TURNS = {"yours": "unfinished, your move", "theirs": "unfinished, their move", None: "unfinished"}


def action_labels(game: Game) -> dict[Action, str]:
    """What the player may do now, answers first."""
    labels = _ACTION_LABELS
    if game.color is None:
        mover = chess.COLOR_NAMES[game.mover(len(game.plies) + 1)].title()
        labels = labels | {Action.OFFER_DRAW: "Draw", Action.RESIGN: f"{mover} resigns"}
    return {action: label for action, label in labels.items() if action in game.actions}


def players(game: Game) -> str:
    return f"{name_of(game, chess.WHITE)} - {name_of(game, chess.BLACK)}"


def summary(entry: StoredGame) -> str:
    game, moves = entry.heading, (entry.ply_count + 1) // 2
    parts = [
        entry.detail.get("date") or date_and_time(entry.started),
        kind_title(entry.kind)
        + (f" {game.time_control}" if game.time_control else "")
        + start_note(game.start),
        f"{moves} move{'s' * (moves != 1)}",
        _reason(game.outcome) if game.outcome else _TURNS[entry.turn],
    ]
    if game.deadline and not entry.has_pending_move:
        parts.append(f"{time_until(game.deadline)} left")
    if not game.outcome:
        sent = game.delivery if entry.turn == "theirs" else None
        parts += filter(None, (_WHERE[sent.state] if sent and sent.ply else "", last_heard(game)))
    return ", ".join(filter(None, parts))


def opponent(game: Game) -> str:
    return players(game) if game.color is None else name_of(game, not game.color)


def standing(entry: StoredGame) -> list[str]:
    """Of an unfinished game: whose turn it is, and then its deadline and where the player's move is."""
    game = entry.heading
    if entry.turn is None:
        return [f"{chess.COLOR_NAMES[game.mover(entry.ply_count + 1)].title()} to move"]
    parts = ["Your move" if entry.turn == "yours" else "Their move"]
    if entry.has_pending_move:
        parts.append("Yours waits to be sent")
    elif game.deadline:
        parts.append(f"{time_until(game.deadline)} left")
    if entry.turn == "theirs" and not entry.has_pending_move and game.delivery and game.delivery.ply:
        parts.append(sentence(_WHERE[game.delivery.state]))
    if game.heard_at and time.time() - game.heard_at >= AWAY_S:
        parts.append(f"Away for {time_since(game.heard_at)}")
    return parts


def winner(game: Game) -> str:
    """Who won and why, by name. Nothing for an unfinished game."""
    if not game.outcome:
        return ""
    if game.outcome.result not in ("1-0", "0-1"):
        return verdict(game.outcome).removesuffix(": ")
    return f"{name_of(game, game.outcome.result == '1-0')} won: {_reason(game.outcome)}".removesuffix(": ")


def unmet_offer(before: Game, game: Game) -> str:
    """What to say if an offer of the player's has gone between two snapshots, and was not taken."""
    color, played = game.color, len(game.plies) - len(before.plies)
    gone = {
        "draw": before.draw_offer == color != game.draw_offer,
        "takeback": before.takeback_offer == color != game.takeback_offer,
    }
    what = " and the ".join(name for name, is_gone in gone.items() if is_gone)
    if not what or played < 0:
        return ""
    if played and game.is_local(len(game.plies)):
        return f"Your move ended your offer of the {what}."
    return f"{name_of(game, not color)} declined the {what}."


def date_and_time(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def last_heard(game: Game) -> str:
    if not game.heard_at or game.color is None:
        return ""
    return f"{name_of(game, not game.color)} was last heard from on {date_and_time(game.heard_at)}"


def delivery(game: Game | None, sent: Delivery) -> str:
    """Where the player's last move is. Nothing once the friend has answered it."""
    if game is None or game.color is None:
        return "The relay keeps this for your friend, so you need not stay online." * (
            sent.state == "relayed"
        )
    friend = name_of(game, not game.color)
    if len(game.plies) > sent.ply or (not sent.ply and sent.state != "relayed"):
        return ""
    what = "Your move" if sent.ply else "The start of the game"
    return {
        "stored": f"{what} is stored on this computer.",
        "relayed": f"{what} is at the relay, where {friend} will find it.",
        "received": f"{friend} has received your move.",
    }[sent.state]


def invitation(stored: StoredInvitation) -> str:
    name = printable(stored.name, MAX_NAME_CHARS)
    if stored.hosting:
        what = f"Your challenge to {name}" if name else "Your invitation"
    else:
        what = f"You have accepted {name}'s invitation" if name else "You are joining an invitation"
    return f"{what}, since {date_and_time(stored.created)}, good until {date_and_time(stored.expires)}"


def name_of(game: Game, color: chess.Color) -> str:
    return printable(game.white if color else game.black, MAX_NAME_CHARS)


def numbered(game: Game, number: int) -> str:
    """One ply as in a book: `12... Nf6`."""
    half = game.position(0).ply() + number - 1
    return f"{half // 2 + 1}{'...' if half % 2 else '.'} {game.plies[number - 1].san}"


def verdict(outcome: Outcome) -> str:
    if outcome.is_exercise:
        return sentence(outcome.reason)
    who = {"1-0": "White wins", "0-1": "Black wins", "1/2-1/2": "Draw", "*": "No result"}[outcome.result]
    return f"{who}: {_reason(outcome)}"


def _reason(outcome: Outcome) -> str:
    who = outcome.cancelled_by
    return printable(outcome.reason) + ("" if who is None else f" by {chess.COLOR_NAMES[who].title()}")


def challenge(offer: IncomingChallenge | Challenged) -> str:
    side = "colours by lot" if offer.color is None else f"you play {chess.COLOR_NAMES[offer.color].title()}"
    terms = f"{offer.time_control or 'no clock'}, {side}{start_note(offer.start)}"
    return printable(offer.text) or f"{printable(offer.name, MAX_NAME_CHARS)} challenges you: {terms}."


def start_note(start: Start) -> str:
    """The end of a list, or nothing for the usual start."""
    return "" if start.is_standard else f", {start}"


def deadline_warning(game: Game) -> str:
    return time_left_warning(game.deadline or 0, name_of(game, not game.color))


def clock_text(left_ms: int) -> str:
    minutes, seconds = divmod(left_ms // 1000, 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


def headline(view: View) -> str:
    """Where things stand, in a few words."""
    game = view.game
    if game and game.outcome:
        return verdict(game.outcome)
    if view.aside:
        return "Put aside"
    if view.setting_up:
        return "Set up the position"
    if game is None:
        return sentence(view.presence.text) or "Getting ready"
    if view.prompt.study and view.prompt.study.get("wrong"):
        return "Take that move back"
    if game.color is None:
        return f"{chess.COLOR_NAMES[view.position.turn].title()} to move"
    opponent = name_of(game, not game.color)
    if view.held:
        san = view.position.san(view.held.move)
        return f"Send {san}?" if view.held.due is None else f"Sending {san} in a moment"
    if game.draw_offer == (not game.color):
        return f"{opponent} offers a draw"
    if game.takeback_offer == (not game.color):
        return f"{opponent} asks for a takeback"
    if view.can_move:
        return f"Your move, {time_until(game.deadline)} left" if game.deadline else "Your move"
    return "Sending your move" if game.is_local(len(game.plies) + 1) else f"{opponent} to move"


def sentence(text: str) -> str:
    text = printable(text)
    return text[:1].upper() + text[1:]


def link_state(view: View) -> str:
    game = view.game
    if game is None or game.outcome or game.color is None or view.prompt.study:
        return ""
    text = sentence(view.presence.text)
    if not text:
        text = f"{name_of(game, not game.color)} is {'here' if view.presence.here else 'away'}"
    if not view.presence.here:
        where = delivery(game, game.delivery).removesuffix(".") if game.delivery else ""
        text = ". ".join(filter(None, (text, where, last_heard(game))))
    paused_ms = game.clocks.paused_ms if game.clocks else 0
    return f"{text}. Paused by outages: {clock_text(paused_ms)}" if paused_ms >= 1000 else text


def board_state(board: BoardStatus | None) -> str:
    if board is None:
        return ""
    if not board.connected:
        return f"Waiting for the board. {printable(board.trouble)}".strip()
    charge = "" if board.battery is None else f", battery {board.battery}%{' and charging' * board.charging}"
    return f"Board: {printable(board.name)}{charge}"
