"""What calibrate and doctor ask of the person at the board: placing pieces and looking at LEDs."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Protocol

import chess

from pawnboard.wiring import UNUSED
from pawnbridge.workshop.findings import name_squares
from pawnbridge.workshop.probe import BoardProbe
from pawnbridge.workshop.sensors import Measurements

ScanCheck = Callable[[], Awaitable[bool]]  # takes one scan, and tells whether the sensors have seen enough


class PlacingResult(Enum):
    DONE = auto()  # the person says so
    NOTICED = auto()  # the sensors said so first
    SKIP = auto()
    BACK = auto()  # to the step before, in a calibration


class Person(Protocol):
    async def arrange(
        self, words: str, pieces: chess.BaseBoard, watch: ScanCheck | None = None
    ) -> PlacingResult:
        """Leaves just these pieces on the board. Only a request with a `watch` can be skipped."""

    async def cover_lit(self, words: str) -> PlacingResult:
        """Puts a piece on every lit square, and on no other."""

    async def slide(self, words: str, square: chess.Square, watch: ScanCheck) -> None:
        """Moves a piece about within its square."""

    async def sees_lit(self, words: str, squares: Collection[chess.Square]) -> bool:
        """Whether these squares are lit, and no others."""

    async def dark_among(self, words: str, squares: Collection[chess.Square]) -> set[chess.Square]: ...


def pawns_on(squares: Collection[chess.Square]) -> chess.BaseBoard:
    """Stands for any pieces at all."""
    board = chess.BaseBoard.empty()
    board.set_piece_map(dict.fromkeys(squares, chess.Piece(chess.PAWN, chess.WHITE)))
    return board


async def measure_empty_board(probe: BoardProbe, person: Person) -> Measurements:
    words = "Take every piece off the board, and sit on White's side."
    while await person.arrange(words, pawns_on(())) is PlacingResult.BACK:
        pass  # it is the first step
    return Measurements(await probe.scan_series(), await probe.idle(), is_empty=True)


def start_position(within: Collection[chess.Square]) -> chess.BaseBoard:
    board = chess.BaseBoard()
    board.set_piece_map({square: piece for square, piece in board.piece_map().items() if square in within})
    return board


@dataclass(frozen=True)
class SquarePattern:
    """A set of squares to fill or to light. The seven in PATTERNS tell all 64 squares apart.

    Each square is in its own subset of them, so whatever follows the patterns gives away its square. They
    follow a Gray code, so each keeps half of the one before. The sixth is the start position, and the seventh
    covers e4, the only square that no other does.
    """

    words: str
    squares: frozenset[chess.Square]

    def words_within(self, board: Collection[chess.Square]) -> str:
        """One tile alone has no files g and h to speak of."""
        present = self.squares.intersection(board)
        return self.words if len(present) > len(self.squares) // 2 else name_squares(present)


def _lines(kind: str, names: str) -> SquarePattern:
    squares = (square for square in chess.SQUARES if set(chess.square_name(square)) & set(names))
    return SquarePattern(f"{kind} {', '.join(names)}", frozenset(squares))


_files, _ranks = partial(_lines, "files"), partial(_lines, "ranks")
START = _ranks("1278")
AFTER_E4 = SquarePattern("ranks 1, 2, 7, 8, with e4 in place of e2", START.squares ^ {chess.E2, chess.E4})
PATTERNS = (_files("abcd"), _files("abgh"), _files("bcfg"), _ranks("5678"), _ranks("2367"), START, AFTER_E4)
# One piece on the wrong square of a pattern can pass for two swapped sensors, but not in this one too.
DARK_SQUARES = SquarePattern(
    "the dark squares, such as a1,", frozenset(chess.SquareSet(chess.BB_DARK_SQUARES))
)


def patterns_for(squares: Collection[chess.Square]) -> list[SquarePattern]:
    """A part of a board needs fewer."""
    useful = PATTERNS if chess.E4 in squares else PATTERNS[:-1]
    return [pattern for pattern in useful if pattern.squares.intersection(squares)]


async def leds_follow(led_squares: Sequence[int], probe: BoardProbe, person: Person) -> bool:
    """Whether the chain runs through these squares, as the person sees it."""
    squares = set(led_squares) - {UNUSED}
    for pattern in patterns_for(squares):
        await probe.light_chain([index for index, at in enumerate(led_squares) if at in pattern.squares])
        question = f"Are just these lit: {pattern.words_within(squares)}?"
        if not await person.sees_lit(question, pattern.squares & squares):
            return False
    return True
