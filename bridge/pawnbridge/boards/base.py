"""What the table needs from any board."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from pawnbridge.game import Game, Ply
from pawnbridge.lights import Picture
from pawnbridge.sensing.reading import Reading, Senses


@dataclass(frozen=True)
class Connected:
    """The board has sent a valid frame. A Reading follows."""

    name: str
    senses: Senses
    scan_ms: int
    checks_moves: bool = False  # it answers `follow` with MovesChecked or MoveRejected


@dataclass(frozen=True)
class Disconnected:
    """The board is out of reach, and is being redialled."""

    why: str


@dataclass(frozen=True)
class MovesChecked:
    """The board agrees with these moves, and has lit the last one if it is the opponent's."""

    plies: tuple[Ply, ...]


@dataclass(frozen=True)
class MoveRejected:
    """The board's own check failed. It shows its error pattern, and play must stop."""

    why: str


@dataclass(frozen=True)
class Battery:
    percent: int
    charging: bool = False


@dataclass(frozen=True)
class ButtonPressed:
    name: str


@dataclass(frozen=True)
class BoardNotice:
    """Something that the player should hear of, such as a fault that the board recovered from."""

    text: str


BoardEvent = (
    Connected | Disconnected | Reading | MovesChecked | MoveRejected | Battery | ButtonPressed | BoardNotice
)
EmitBoardEvent = Callable[[BoardEvent], None]


class Board(ABC):
    """The plain methods state a wish and return at once. The board meets it again after a reconnect."""

    has_pieces = True

    @property
    def present(self) -> "Board":
        """The board itself, where this object only stands in for one."""
        return self

    @abstractmethod
    async def run(self, emit: EmitBoardEvent) -> None:
        """Stays connected until cancelled, then turns the LEDs off and frees the port.

        Raises PawnbridgeError only where redialling cannot help.
        """

    @abstractmethod
    def read_at(self, t_ms: int) -> None:
        """Asks for a Reading, changed or not, as soon as the board's clock reaches this time.

        A move is committed on such proof and never on the host's timer, so a stalled link cannot make
        a passing piece look settled. A later call replaces an earlier one.
        """

    @abstractmethod
    def show(self, picture: Picture) -> None:
        """Replaces the LED picture, in the squares of a Reading."""

    @abstractmethod
    def follow(self, game: Game | None, turned: bool = False) -> None:
        """Gives the game as it now stands, to check its moves or to show its clocks."""


class ScreenBoard(Board):
    has_pieces = False

    async def run(self, emit: EmitBoardEvent) -> None:
        await asyncio.Event().wait()

    def read_at(self, t_ms: int) -> None:
        """There is nothing to read."""

    def show(self, picture: Picture) -> None:
        """There is nothing to light."""

    def follow(self, game: Game | None, turned: bool = False) -> None:
        """There is nothing to keep in step."""
