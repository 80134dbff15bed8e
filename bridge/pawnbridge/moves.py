"""What a move does to the pieces on a board, in standard chess and in Chess960."""

from typing import NamedTuple

import chess


class PieceMove(NamedTuple):
    piece: chess.Piece  # as it lands, so after any promotion
    from_square: chess.Square
    to_square: chess.Square


class MoveEffects(NamedTuple):
    """In Chess960 a castling king or rook may stay where it is, or land where the other stood."""

    mover: PieceMove  # in castling, the king
    rook: PieceMove | None = None  # in castling only
    captured: chess.Square | None = None

    @property
    def carried(self) -> list[PieceMove]:
        """The pieces that change squares, a castling king first."""
        return [one for one in (self.mover, self.rook) if one and one.from_square != one.to_square]

    @property
    def changes(self) -> dict[chess.Square, chess.Piece | None]:
        """Each square that is emptied or filled, and what stands there afterwards."""
        changes: dict[chess.Square, chess.Piece | None] = {}
        for piece, from_square, to_square in self.carried:
            changes.setdefault(from_square, None)
            changes[to_square] = piece
        if self.captured is not None:
            changes.setdefault(self.captured, None)
        return changes


def move_effects(before: chess.Board, move: chess.Move) -> MoveEffects:
    """Castling may be written as the king's two steps, or as the king taking its own rook."""
    start, end = move.from_square, move.to_square
    piece, rank = before.piece_at(start), chess.square_rank(start)
    assert piece, "a move starts under a piece"
    if piece.piece_type == chess.KING and before.is_castling(move):
        king_to, rook_to, corner = (
            chess.square(file, rank) for file in ((6, 5, 7) if end > start else (2, 3, 0))
        )
        rook = chess.Piece(chess.ROOK, piece.color)
        rook_from = end if before.piece_at(end) == rook else corner
        return MoveEffects(PieceMove(piece, start, king_to), PieceMove(rook, rook_from, rook_to))
    mover = PieceMove(chess.Piece(move.promotion, piece.color) if move.promotion else piece, start, end)
    if piece.piece_type == chess.PAWN and before.is_en_passant(move):
        return MoveEffects(mover, captured=chess.square(chess.square_file(end), rank))
    return MoveEffects(mover, captured=end if before.piece_type_at(end) else None)
