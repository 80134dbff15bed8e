"""What the player has said about their hands and their board."""

from dataclasses import dataclass

import chess


@dataclass(frozen=True)
class ReaderOptions:
    patience: float = 1.0  # every wait is this many times as long
    turned: bool | None = None  # White sits at the board's own eighth rank; None if not stated
    show_legal_squares: bool = False
    dead_squares: frozenset[chess.Square] = frozenset()  # as the board is built, like a Reading
