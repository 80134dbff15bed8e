"""What the table needs from any opponent.

The opponent owns the game: it stores each change, and only then emits the whole new `Game`.
The table works out from successive snapshots what was played or taken back.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

import chess

from pawnbridge.errors import Refused
from pawnbridge.game import Action, Game, Outcome


@dataclass(frozen=True)
class Presence:
    """Whether the opponent can be reached. `text` tells the player, as in "waiting for Ann"."""

    here: bool
    text: str = ""


@dataclass(frozen=True)
class Invite:
    """A line or a link to pass to a friend. Show the `note`, if there is one, for as long as the line."""

    invite: str
    note: str = ""


@dataclass(frozen=True)
class Listening:
    url: str


@dataclass(frozen=True)
class Notice:
    text: str


@dataclass(frozen=True)
class Chat:
    who: str
    text: str


@dataclass(frozen=True)
class MoveFailed:
    """The player's move is not in the game. Unless it will be tried again, the piece must go back."""

    why: str
    retrying: bool = False


OpponentEvent = Game | Presence | Invite | Listening | Notice | Chat | MoveFailed


class OpponentListener(Protocol):
    """The table, as an opponent sees it."""

    def emit(self, event: OpponentEvent) -> None:
        """Never calls back into the opponent before it returns."""

    async def pieces_ready(self, fen: str, color: chess.Color | None = None) -> None:
        """Guides the player to this position, and returns once it stands on the board."""


class Opponent(ABC):
    """The plain methods never wait for the network, and may emit before they return.

    They raise Refused for what is not possible now. Any other PawnbridgeError stops play.
    """

    rewinds = False  # putting the pieces back takes moves back, with nobody to ask
    chats = False

    @abstractmethod
    async def run(self, listener: OpponentListener) -> None:
        """Plays one game, reconnecting by itself, and returns within 8 s of its outcome.

        Cancelling leaves the game resumable, and so does a PawnbridgeError.
        """

    @abstractmethod
    def move(self, move: chess.Move) -> None:
        """Plays a legal move in the latest snapshot's position.

        It may have to wait. It is dropped if that position changes first.
        """

    @abstractmethod
    def act(self, action: Action) -> None:
        """Does one of the latest snapshot's `actions`."""

    def rewind(self, ply_count: int) -> None:
        """Keeps only the first plies."""
        raise Refused("Moves in this game can only be taken back by agreement.")

    def conclude(self, outcome: Outcome) -> None:
        """Takes the result that two players at one board have agreed."""
        raise Refused("Only a recorded game can be given a result by hand.")

    def say(self, text: str) -> None:
        raise Refused("This game has no chat.")
