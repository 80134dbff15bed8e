"""What a driver is: bytes in, reports out; a picture in, bytes out. It neither waits nor reads a clock."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from typing import Any, ClassVar

import chess

from pawnbridge.boards.base import Battery, BoardNotice, BoardTarget, ButtonPressed, ClockPressed
from pawnbridge.boards.links.spec import LinkSpec, Medium
from pawnbridge.game import Game
from pawnbridge.lights import Picture
from pawnbridge.sensing.reading import Senses
from pawnbridge.store.settings import Settings

A8_FIRST = tuple(map(chess.square_mirror, chess.SQUARES))  # a8, b8 ... h1


class Reporting(Enum):
    STREAM = auto()  # the whole board, over and over, unasked
    ON_CHANGE = auto()  # the whole board when it changes, and in the same form when asked
    EVENTS = auto()  # single squares when they change, and the whole board only when asked


class LedType(StrEnum):
    NONE = "none"
    SQUARES = "squares"
    CORNERS = "corners"
    COLOUR = "colour"


@dataclass(frozen=True)
class SensedPosition:
    """The board as it now stands, in the order and symbols of a Reading."""

    squares: str
    whole: bool = True  # False when it comes of an event for one square


@dataclass(frozen=True)
class ValidFrame:
    """A valid frame that says nothing else of interest."""


@dataclass(frozen=True)
class SendMessage:
    """The protocol calls for this message in reply."""

    message: bytes


@dataclass(frozen=True)
class LedsForgotten:
    """The board may have dropped its picture."""


@dataclass(frozen=True)
class Unusable:
    """The board is there, but cannot be read until the player has done something."""

    why: str


Report = (
    SensedPosition
    | ValidFrame
    | SendMessage
    | LedsForgotten
    | Unusable
    | Battery
    | ButtonPressed
    | ClockPressed
    | BoardNotice
)


@dataclass(frozen=True)
class DriverContext:
    medium: Medium
    device_name: str = ""  # the port, or the Bluetooth name
    settings: Settings = field(default_factory=Settings)
    learnt: Any = None  # what the vault holds for this kind of board


class Driver(ABC):
    """One object serves one board, through all its connections."""

    kind: ClassVar[str]  # the word for --board
    link_spec: ClassVar[LinkSpec]
    reporting: ClassVar[Reporting]
    position_request: ClassVar[bytes] = b""
    stream_request: ClassVar[bytes] = b""  # sent whenever a stream pauses
    slow_greeting_gap_ms: ClassVar[int] = 0  # for a greeting that went unanswered the first time

    # A driver may refine these once the board has said what it is.
    probe: bytes  # draws a valid frame and changes nothing; empty to listen only
    flush = b""  # clears junk out of a board that has ignored a probe or a greeting
    battery_request = b""
    title: str
    senses: Senses
    leds: LedType
    scan_ms: int
    write_gap_ms: int
    firmware: str | None = None

    def __init__(self, context: DriverContext) -> None:
        self.context = context
        self.target = BoardTarget()
        self.reset()

    @abstractmethod
    def reset(self) -> None:
        """Forgets the last connection."""

    def greet(self) -> Sequence[bytes]:
        """The messages that make the board report its position. They are repeated until it does."""
        return [self.position_request] if self.position_request else []

    @abstractmethod
    def feed(self, data: bytes) -> list[Report]:
        """Takes any bytes, split anywhere. It never raises, and keeps a bounded number of them."""

    @abstractmethod
    def paint(self, picture: Picture, beat: int) -> Sequence[bytes]:
        """The messages that replace what is lit. They are sent when they differ from the last."""

    def without_secrets(self, message: bytes) -> bytes:
        """One of the driver's own messages, as a bug report may show it."""
        return message

    def announce(self, game: Game) -> bytes:
        """A sound or signal for a game that has just ended, or else for a check."""
        return b""

    def display(self, now: float) -> bytes:
        """The next message for a display, if one is due. `now` is in `time.monotonic()` seconds."""
        return b""


def in_order(symbols: Iterable[str], order: Sequence[chess.Square]) -> str:
    """Rearranges 64 symbols that came in the given order of squares."""
    return "".join(symbol for _, symbol in sorted(zip(order, symbols, strict=True)))


def learnt_key(kind: str) -> str:
    """Where the vault keeps `DriverContext.learnt`."""
    return f"learnt-{kind}"
