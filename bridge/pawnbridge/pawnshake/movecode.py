"""Move codes: a move is its index in the sorted list of legal moves."""

from collections.abc import Iterable

import chess

from pawnbridge.errors import Refused
from pawnbridge.game import Ply, Proof
from pawnbridge.moves import move_text

MAX_CODE = 217
NO_CODE = -1


def legal_moves(board: chess.Board) -> list[chess.Move]:
    """The legal moves, each at the index that is its code."""
    return sorted(board.legal_moves, key=_rank)


def _rank(move: chess.Move) -> int:
    promotion = move.promotion - chess.PAWN if move.promotion else 0
    return move.from_square * 320 + move.to_square * 5 + promotion


def encode_moves(moves: Iterable[chess.Move], start: chess.Board | None = None) -> bytes:
    """One byte for each move of a line, by default from the start position."""
    board, codes = start.copy(stack=False) if start else chess.Board(), bytearray()
    for move in moves:
        if move not in (legal := legal_moves(board)):
            raise Refused(f"move {len(codes) + 1}: {move} is not legal in {board.fen()}.")
        codes.append(legal.index(move))
        board.push(move)
    return bytes(codes)


def decode_moves(codes: bytes, start: chess.Board | None = None) -> list[chess.Move]:
    board = start.copy(stack=False) if start else chess.Board()
    for number, code in enumerate(codes, 1):
        if code >= len(legal := legal_moves(board)):
            raise Refused(
                f"byte {number}: {code:02x} is no move, as the position has {len(legal)} legal moves."
            )
        board.push(legal[code])
    return board.move_stack


def make_recorded_ply(before: chess.Board, move: chess.Move, clock_ms: int | None = None) -> Ply:
    """Also describes an illegal move that two players at one board went on from. It has no code."""
    if before.is_legal(move):
        return make_ply(before, move, clock_ms)
    after = before.copy(stack=False)
    after.push(move)
    return Ply(move, move_text(before, move), NO_CODE, 0, after.fen(), clock_ms)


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
