"""Lichess as a kind of opponent: a new game from its options, a stored one, a rematch, the saved seek."""

import re

from pawnbridge.errors import PawnbridgeError, Refused
from pawnbridge.opponents.base import Opponent
from pawnbridge.opponents.kinds import OpponentKind, Options
from pawnbridge.opponents.lichess.account import current_site
from pawnbridge.opponents.lichess.follower import follow_account
from pawnbridge.opponents.lichess.game_request import GameRequest, variant_of
from pawnbridge.opponents.lichess.new_game import (
    accept,
    attach,
    challenge,
    challenge_ai,
    open_challenge,
    rematch,
    resume,
    seek,
)
from pawnbridge.opponents.lichess.stored import correspondence_ids
from pawnbridge.opponents.starts import START_OPTIONS, requested_start
from pawnbridge.store.home import Home

DEFAULT_SEEK = "15+10"


def _new(home: Home, options: Options) -> Opponent:
    if (site := options.text("site")) and site != current_site():
        raise Refused(
            f"This command is set to play on {site}, but `pawnbridge serve` on {current_site()}. "
            "Give both the same PAWNBRIDGE_LICHESS_URL."
        )
    if options.text("mode") == "saved":
        options = _saved_seek(home)
    if options.text("mode") == "seek" and not (options.text("time") or options.text("days")):
        options = Options({**options.values, "time": DEFAULT_SEEK})
    variant = options.text("variant") or "standard"
    if variant.lower() == "chess960" and not any(map(options.text, START_OPTIONS)):
        options = Options({**options.values, "chess960": "random"})
    start = requested_start(home, options)
    request = GameRequest(
        options.time_control(),
        options.number("days"),
        options.flag("rated"),
        options.color(),
        start.fen,
        variant_of(start) if start.chess960 else variant,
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
    raise Refused("The mode must be seek, saved, open, challenge, ai, accept or attach.")


def _saved_seek(home: Home) -> Options:
    if not home.settings.lichess_seek.strip():
        raise Refused("No seek is saved. Put one into the setting lichess_seek.")
    clock, *words = home.settings.lichess_seek.lower().replace(",", " ").split()
    color = next((word for word in words if word in ("white", "black")), "")
    rating = next((word for word in words if "-" in word), "")
    return Options(
        {"mode": "seek", "time": clock, "rated": "rated" in words, "color": color, "rating": rating}
    )


def save_seek(home: Home, options: Options) -> str:
    """Checks the terms as a seek would, and gives the setting that it has stored."""
    if options.text("days"):
        raise PawnbridgeError(
            "A saved seek needs a clock, as Lichess lets nobody withdraw one with days per move."
        )
    _new(home, options)
    color = options.text("color") * (options.color() is not None)
    rating = "-".join(re.findall("[0-9]+", options.text("rating")))
    terms = [str(options.time_control() or DEFAULT_SEEK), "rated" * options.flag("rated"), color, rating]
    home.change_settings(lichess_seek=" ".join(filter(None, terms)))
    return home.settings.lichess_seek


KIND = OpponentKind(
    "lichess",
    "Lichess game",
    new=_new,
    resume=resume,
    rematch=rematch,
    connected_games=correspondence_ids,
    listen=follow_account,
    options={
        "mode": "How the game begins: seek, saved (the saved seek), open, challenge, ai, accept or attach.",
        "time": "The clock, such as 15+10.",
        "days": "Days per move, instead of a clock.",
        "rated": "Whether to play for rating points.",
        "color": "Your colour: white, black or random.",
        "rating": "For a seek, the opponent's rating, such as 1500-1800.",
        "variant": "standard or chess960.",
        **START_OPTIONS,
        "username": "Whom to challenge.",
        "level": "The level of the Lichess AI, 1 to 8.",
        "id": "The id or link of the challenge to accept, or of the running game to attach to.",
        "site": "The Lichess that is meant. If this process uses another, the game is refused.",
    },
)
