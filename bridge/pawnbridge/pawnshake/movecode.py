"""Move codes: a move is its index in the sorted list of legal moves."""

import chess

from pawnbridge.game import Ply, Proof

MAX_CODE = 217


def legal_moves(board: chess.Board) -> list[chess.Move]:
    """The legal moves, each at the index that is its code."""
    return sorted(board.legal_moves, key=_rank)


def _rank(move: chess.Move) -> int:
    promotion = move.promotion - chess.PAWN if move.promotion else 0
    return move.from_square * 320 + move.to_square * 5 + promotion


def make_ply(
    before: chess.Board,
    move: chess.Move,
    clock_ms: int | None = None,
    proof: Proof | None = None,
    moves: list[chess.Move] | None = None,
) -> Ply:
    """Describes a legal move and leaves the board as it was. Raises ValueError for any other move."""
    moves = moves or legal_moves(before)
    code = moves.index(move)
    san = before.san_and_push(move)
    fen_after = before.fen()
    before.pop()
    return Ply(move, san, code, len(moves), fen_after, clock_ms, proof)
