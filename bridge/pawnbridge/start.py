"""Where a game starts: the usual position, a set-up one, or one of Chess960's."""

from dataclasses import dataclass
from typing import Self

import chess

CHESS960_COUNT = 960


@dataclass(frozen=True)
class Start:
    fen: str = chess.STARTING_FEN
    chess960: bool = False  # castling follows its rules, and is written as the king taking its own rook

    @classmethod
    def of(cls, position: chess.Board) -> Self:
        return cls(position.fen(), position.chess960)

    @classmethod
    def numbered(cls, number: int) -> Self:
        """A Chess960 start by its standard number."""
        return cls.of(chess.Board.from_chess960_pos(number))

    def board(self) -> chess.Board:
        return chess.Board(self.fen, chess960=self.chess960)

    @property
    def number(self) -> int | None:
        """None unless this is one of Chess960's starts."""
        return self.board().chess960_pos() if self.chess960 else None

    @property
    def is_standard(self) -> bool:
        return self == STANDARD_START

    def __str__(self) -> str:
        if self.number is not None:
            return f"Chess960 start {self.number}"
        if self.chess960:
            return "Chess960 from a set-up position"
        return "from the usual start" if self.is_standard else "from a set-up position"


STANDARD_START = Start()
