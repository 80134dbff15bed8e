"""Games as lines of hex: one move code per byte, from the start position."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import chess

from pawnbridge.errors import PawnbridgeError
from pawnbridge.game import Game, Ply, forced_outcome
from pawnbridge.pawnshake.movecode import legal_moves, make_ply
from pawnbridge.pgn import MAX_PLIES, pgn_text, read_pgn

MAX_LINE_CHARS = 3 * MAX_PLIES


def encode_pgn(path: Path) -> Iterator[str]:
    for number, game in enumerate(read_pgn(path), 1):
        board = game.board.root()
        if board != chess.Board():
            raise PawnbridgeError(
                f"{path}, game {number}: it has a FEN of its own, and a line of codes always begins "
                "at the start position. Leave that game out."
            )
        codes = bytearray()
        for move in game.board.move_stack:
            codes.append(legal_moves(board).index(move))
            board.push(move)
        yield codes.hex()


def decode_lines(source: BinaryIO) -> Iterator[str]:
    """A PGN for each line that is not blank."""
    text = io.TextIOWrapper(source, encoding="utf-8-sig", errors="replace")
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARS + 1), ""), 1):
        if len(line) > MAX_LINE_CHARS:
            raise PawnbridgeError(f"Line {number} is longer than the limit of {MAX_LINE_CHARS:,} characters.")
        try:
            codes = bytes.fromhex(line)
        except ValueError as error:
            raise PawnbridgeError(
                f"Line {number} is not pairs of hex digits in UTF-8 text. Give what `encode` prints."
            ) from error
        if codes:
            yield pgn_text(_game(codes, number))


def _game(codes: bytes, line: int) -> Game:
    board = chess.Board()
    plies: list[Ply] = []
    for code in codes:
        moves = legal_moves(board)
        if code >= len(moves):
            raise PawnbridgeError(
                f"Line {line}, byte {len(plies) + 1}: {code:02x} is no move, as the position has "
                f"{len(moves)} legal moves. Check that the line is whole."
            )
        plies.append(make_ply(board, moves[code]))
        board.push(moves[code])
    outcome = None if any(board.legal_moves) else forced_outcome(board)
    return Game("", None, "?", "?", plies=tuple(plies), outcome=outcome)
