"""The same opponent and clock again, with the colours swapped."""

from pawnbridge.errors import Refused
from pawnbridge.opponents import friend, lichess
from pawnbridge.opponents.base import Opponent
from pawnbridge.opponents.engine import EngineOpponent
from pawnbridge.opponents.recorder import Recorder
from pawnbridge.pawnshake.keys import fingerprint
from pawnbridge.store.games import StoredGame
from pawnbridge.store.home import Home
from pawnbridge.store.signed import SignedGames


def can_rematch(entry: StoredGame | None) -> bool:
    return entry is not None and entry.heading.outcome is not None and entry.kind != "chessserver"


def rematch(home: Home, entry: StoredGame | None) -> Opponent:
    if entry is None or not can_rematch(entry):
        raise Refused("There is no finished game to play again.")
    game = entry.heading
    if game.color is None:
        return Recorder.new(home, game.black, game.white)
    color, clock = not game.color, game.time_control
    if entry.kind == "friend":
        key = SignedGames(home).load(game.id).genesis.key(color)
        return friend.host(home, color, clock, friend=fingerprint(key))
    if entry.kind == "engine":
        return EngineOpponent.new(home, entry.detail["program"], color, entry.detail["elo"], clock)
    return lichess.challenge(home, game.white if color else game.black, lichess.Terms(clock, color=color))
