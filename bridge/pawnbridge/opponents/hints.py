"""A hint comes in two steps: the piece, and then its square."""

import chess

from pawnbridge.events import Prompt
from pawnbridge.lights import Light, move_picture


def hint(board: chess.Board, move: chess.Move, times_asked: int) -> Prompt:
    if times_asked > 1:
        return Prompt(f"Hint: play {board.san(move)}.", move_picture(board, move))
    piece = chess.piece_name(board.piece_type_at(move.from_square) or chess.PAWN)
    words = f"Hint: move the {piece} on {chess.square_name(move.from_square)}."
    return Prompt(words, {move.from_square: Light.HINT})
