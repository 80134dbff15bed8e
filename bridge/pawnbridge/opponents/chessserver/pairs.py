"""TizzyT's ChessServer messages: a piece's square, then its destination or a special value."""

from enum import IntEnum

import chess

ILLEGAL = bytes([0, 0])
CASTLE_KING_SIDE = 93
CASTLE_QUEEN_SIDE = 94
EN_PASSANT = 119
# Capturing left, straight on, capturing right, as seen from the mover's listener.
PROMOTIONS = {
    chess.QUEEN: (100, 101, 103),
    chess.KNIGHT: (104, 105, 106),
    chess.ROOK: (107, 108, 109),
    chess.BISHOP: (110, 111, 112),
}


class Signal(IntEnum):
    REQUEST_DRAW = 90
    ACCEPT_DRAW = 91
    DENY_DRAW = 92
    RESIGN = 99


def encode(board: chess.Board, sender: chess.Color, message: chess.Move | Signal) -> bytes:
    if isinstance(message, Signal):
        king = board.king(sender)
        assert king is not None
        return bytes([_number(king), message])
    return bytes([_number(message.from_square), _special(board, message) or _number(message.to_square)])


def decode(board: chess.Board, sender: chess.Color, pair: bytes) -> chess.Move | Signal | None:
    """None for a move that is illegal or out of turn, and for an unknown pair."""
    for signal in Signal:
        if pair == encode(board, sender, signal):
            return signal
    for move in board.legal_moves if board.turn == sender else ():
        plain = bytes([_number(move.from_square), _number(move.to_square)])
        if pair == encode(board, sender, move) or (pair == plain and not move.promotion):
            return move
    return None


def _number(square: chess.Square) -> int:
    return 10 * (chess.square_file(square) + 1) + chess.square_rank(square) + 1


def _special(board: chess.Board, move: chess.Move) -> int | None:
    if move.promotion:
        toward_h = chess.square_file(move.to_square) - chess.square_file(move.from_square)
        return PROMOTIONS[move.promotion][1 + (toward_h if board.turn else -toward_h)]
    if board.is_castling(move):
        return CASTLE_KING_SIDE if board.is_kingside_castling(move) else CASTLE_QUEEN_SIDE
    return EN_PASSANT if board.is_en_passant(move) else None
