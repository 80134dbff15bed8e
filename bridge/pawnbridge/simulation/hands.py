"""Simulated hands, which move pieces as a tidy player does."""

from collections.abc import Iterator
from typing import Protocol

import chess

from pawnbridge.lights import Light, move_picture

CARRY_MS = 240
REACH_MS = 120


class Playable(Protocol):
    def lift(self, square: chess.Square) -> object: ...

    def put(self, square: chess.Square, piece: chess.Piece | None) -> None: ...

    async def wait(self, ms: int) -> None: ...


async def carry_out(board: Playable, before: chess.Board, move: chess.Move) -> None:
    """Takes a captured piece off first, and castles king first. Returns as the last piece lands."""
    for index, (square, piece) in enumerate(list(_touches(before, move))):
        if index:
            await board.wait(CARRY_MS if piece else REACH_MS)
        if piece:
            board.put(square, piece)
        else:
            board.lift(square)
    await board.wait(REACH_MS // 3)


def _touches(before: chess.Board, move: chess.Move) -> Iterator[tuple[chess.Square, chess.Piece | None]]:
    squares = {light: square for square, light in move_picture(before, move).items()}
    if Light.REMOVE in squares:
        yield squares[Light.REMOVE], None
    yield move.from_square, None
    promoted = chess.Piece(move.promotion, before.turn) if move.promotion else None
    yield move.to_square, promoted or before.piece_at(move.from_square)
    if before.is_castling(move):  # the rook's squares come last in the picture
        yield squares[Light.FROM], None
        yield squares[Light.TO], chess.Piece(chess.ROOK, before.turn)
