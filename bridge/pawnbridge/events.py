"""What the table tells the views."""

from dataclasses import dataclass

import chess

from pawnbridge.boards.base import Battery
from pawnbridge.game import Game, Outcome, Ply, TimeControl
from pawnbridge.lights import Picture
from pawnbridge.opponents.base import Chat, Invite, Listening, Notice, Presence


@dataclass(frozen=True)
class Seated:
    """A new opponent takes the seat. What was said before concerns an earlier game."""


@dataclass(frozen=True)
class Started:
    """The board is read and the opponent is there."""

    game: Game


@dataclass(frozen=True)
class Moved:
    game: Game
    number: int  # the first ply is 1

    @property
    def ply(self) -> Ply:
        return self.game.plies[self.number - 1]

    @property
    def local(self) -> bool:
        return self.game.is_local(self.number)


@dataclass(frozen=True)
class TookBack:
    ply_count: int  # how many plies still stand


@dataclass(frozen=True)
class Offered:
    what: str  # "draw" or "takeback"
    local: bool


@dataclass(frozen=True)
class Ended:
    game: Game
    outcome: Outcome


@dataclass(frozen=True)
class BoardStatus:
    name: str = ""
    connected: bool = False
    trouble: str = ""
    battery: Battery | None = None


@dataclass(frozen=True)
class Agreed:
    """The player made the gesture for yes on a set-up board, with no game under way."""


@dataclass(frozen=True)
class Challenged:
    """A friend asks the daemon for a game."""

    name: str
    color: chess.Color | None  # ours; None for by lot
    time_control: TimeControl | None


@dataclass(frozen=True)
class Changed:
    """`Table.view()` may look different now."""


TableEvent = (
    Seated
    | Started
    | Moved
    | TookBack
    | Offered
    | Ended
    | BoardStatus
    | Presence
    | Invite
    | Listening
    | Notice
    | Chat
    | Agreed
    | Challenged
    | Changed
)


@dataclass(frozen=True)
class View:
    """Everything there is to draw. Squares are the game's, whichever way the board lies."""

    game: Game | None
    position: chess.Board  # with a move that is still on its way
    board: BoardStatus | None  # None without a board
    presence: Presence
    invite: str
    invite_note: str  # how far it reaches
    differences: dict[chess.Square, str]  # what the sensors see, where that is not the position
    lights: Picture
    words: str  # the next step, if the player has one to take
    choices: tuple[chess.Move, ...]  # the moves that the player is asked to pick from
    can_move: bool
    checking: bool  # the board has yet to agree with the last move
    aside: bool
    chats: bool
