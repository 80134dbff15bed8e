"""The game, and what the sensors should show at each of its plies."""

from collections.abc import Collection

import chess

from pawnbridge.moves import move_effects
from pawnbridge.sensing.reading import EMPTY, Senses

RECENT_PLIES = 12
_STANDARD_START = chess.Board()

Ends = dict[chess.Square, str]  # the squares that a move changes, and what each shows afterwards


def castling_rook(
    move: chess.Move, before: chess.Board = _STANDARD_START
) -> tuple[chess.Square, chess.Square]:
    """Where the rook starts and ends. Chess960 needs the position."""
    rook = move_effects(before, move).rook
    assert rook
    return rook.from_square, rook.to_square


def ends_of(before: chess.Board, move: chess.Move, senses: Senses) -> Ends:
    changes = move_effects(before, move).changes
    return {square: senses.symbol(piece) if piece else EMPTY for square, piece in changes.items()}


def with_ends(view: str, ends: Ends) -> str:
    for square, symbol in ends.items():
        view = view[:square] + symbol + view[square + 1 :]
    return view


def agree(one: str, other: str, blind: Collection[chess.Square]) -> bool:
    return with_ends(one, {square: other[square] for square in blind}) == other


class Ledger:
    def __init__(self, position: chess.Board, senses: Senses) -> None:
        self.position = position.root()
        self.views = [senses.view(self.position)]
        self._senses = senses
        self._plies_by_view = {self.views[0]: [0]}
        for move in position.move_stack:
            self.push(move)

    @property
    def view(self) -> str:
        return self.views[-1]

    @property
    def ply_count(self) -> int:
        return len(self.views) - 1

    def push(self, move: chess.Move) -> None:
        self.views.append(with_ends(self.view, ends_of(self.position, move, self._senses)))
        self._plies_by_view.setdefault(self.view, []).append(self.ply_count)
        self.position.push(move)

    def rewind(self, ply_count: int) -> None:
        while self.ply_count > ply_count:
            self._plies_by_view[self.views.pop()].pop()
            self.position.pop()

    def position_at(self, ply_count: int) -> chess.Board:
        """A copy without history, at a cost that depends only on how far back it lies."""
        board = self.position.copy(stack=self.ply_count - ply_count)
        while board.move_stack:
            board.pop()
        return board

    def turn_at(self, ply_count: int) -> chess.Color:
        return self.position.turn == ((self.ply_count - ply_count) % 2 == 0)

    def plies_showing(self, squares: str, blind: Collection[chess.Square]) -> list[int]:
        """Latest first. Blind squares are allowed for in recent positions only."""
        plies = set(self._plies_by_view.get(squares, ()))
        if blind:
            recent = range(max(0, self.ply_count - RECENT_PLIES), self.ply_count)
            plies.update(ply for ply in recent if agree(self.views[ply], squares, blind))
        return sorted(plies, reverse=True)
