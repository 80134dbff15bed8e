"""What a move does to the pieces on a board, in standard chess and in Chess960."""

from typing import NamedTuple

import chess

ILLEGAL_MARK = "?"  # follows the UCI of an illegal move that a recorded game went on from
ILLEGAL_NOTE = " (illegal)"  # and this follows it where people read it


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


def move_text(before: chess.Board, move: chess.Move) -> str:
    """SAN, which can only name a legal move. Any other is written out: `Bf1-f4 (illegal)`."""
    if before.is_legal(move):
        return before.san(move)
    letter = chess.piece_symbol(before.piece_type_at(move.from_square) or chess.PAWN).upper().strip("P")
    start, end = chess.square_name(move.from_square), chess.square_name(move.to_square)
    return f"{letter}{start}{'x' if before.piece_at(move.to_square) else '-'}{end}{ILLEGAL_NOTE}"


def move_list(position: chess.Board) -> str:
    """The moves on its stack, numbered."""
    board, words = position.root(), list[str]()
    for move in position.move_stack:
        number = f"{board.fullmove_number}{'. ' if board.turn else '...'}" * (board.turn or not words)
        words.append(number + move_text(board, move))
        board.push(move)
    return " ".join(words)


def legal_part(position: chess.Board) -> chess.Board:
    """The game up to its first illegal move, which only a recording can have."""
    board = position.root()
    for move in position.move_stack:
        if not board.is_legal(move):
            break
        board.push(move)
    return board


def can_be_played(board: chess.Board, move: chess.Move) -> bool:
    """Whether `push` does what a hand would with this move, legal or not, and leaves both kings."""
    own, end = board.occupied_co[board.turn], chess.BB_SQUARES[move.to_square]
    if (
        not own & chess.BB_SQUARES[move.from_square]
        or end & (own | board.kings)
        or move.promotion
        or move.drop
    ):
        return False
    if board.piece_type_at(move.from_square) == chess.PAWN:
        is_like_en_passant = move.to_square == board.ep_square and not board.is_pseudo_legal(move)
        return not (end & chess.BB_BACKRANKS or is_like_en_passant)
    if not board.is_castling(move):
        return True
    rook = chess.square(7 if move.to_square > move.from_square else 0, chess.square_rank(move.from_square))
    is_usual = move.uci() in ("e1g1", "e1c1", "e8g8", "e8c8") and not board.chess960
    is_clear = not board.occupied & chess.between(move.from_square, rook)
    return is_usual and is_clear and board.piece_at(rook) == chess.Piece(chess.ROOK, board.turn)
