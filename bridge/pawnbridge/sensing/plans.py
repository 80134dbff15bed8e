"""A ply as the sensors should see it, and the other moves that pass through its picture."""

from typing import NamedTuple, Self

import chess

from pawnbridge.moves import move_effects
from pawnbridge.sensing.reading import Senses

Ends = dict[chess.Square, str]  # the squares that a move changes, and what each shows afterwards


class Carry(NamedTuple):
    """One piece's way across the board."""

    start: chess.Square
    end: chess.Square
    symbol: str  # what it shows as before the move
    hidden: bool  # its end shows the same before and after, so only the order of events tells


class Plan(NamedTuple):
    move: chess.Move
    carries: tuple[Carry, ...]  # two in castling, unless the king or the rook stays where it is
    ends: Ends
    captures: bool
    castles: bool
    is_legal: bool = True

    @classmethod
    def of(cls, before: chess.Board, move: chess.Move, senses: Senses, *, is_legal: bool = True) -> Self:
        effects, symbol = move_effects(before, move), senses.symbol
        ends = {square: symbol(piece) for square, piece in effects.changes.items()}
        carries = tuple(
            Carry(start, end, symbol(before.piece_at(start)), symbol(before.piece_at(end)) == ends[end])
            for _, start, end in effects.carried
        )
        return cls(move, carries, ends, effects.captured is not None, bool(effects.rook), is_legal)

    @property
    def start(self) -> chess.Square:
        return self.carries[0].start

    @property
    def end(self) -> chess.Square:
        return self.carries[0].end


def castlings_with(position: chess.Board, plan: Plan, senses: Senses) -> list[Plan]:
    """The legal castlings, other than this move, in which its piece would take part."""
    may_castle = position.castling_rights | position.kings if position.castling_rights else 0
    if plan.castles or not chess.BB_SQUARES[plan.start] & may_castle:
        return []
    plans = (Plan.of(position, move, senses) for move in position.generate_castling_moves())
    return [one for one in plans if any(carry.start == plan.start for carry in one.carries)]


def competing_squares(position: chess.Board, plan: Plan, senses: Senses) -> set[chess.Square]:
    """Where a change may mean that this piece is making another move, or that another piece made this one."""
    piece = position.piece_at(plan.start)
    squares = {move.to_square for move in position.generate_legal_moves(chess.BB_SQUARES[plan.start])}
    others = [Plan.of(position, move, senses) for move in position.generate_legal_ep(1 << plan.start)]
    return squares.union(*(one.ends for one in others + castlings_with(position, plan, senses))) | {
        move.from_square
        for move in position.generate_legal_moves(to_mask=chess.BB_SQUARES[plan.end])
        if senses is not Senses.IDENTITY or position.piece_at(move.from_square) == piece
    }


def could_go_on(position: chess.Board, move: chess.Move) -> bool:
    """Whether the same line leads further. A hand may be on its way to an illegal move, too."""
    kind = position.piece_type_at(move.from_square)
    if kind == chess.KNIGHT:
        return False
    if kind == chess.KING:
        home = chess.E1 if position.turn else chess.E8
        return move.from_square == home and abs(move.to_square - home) == 1
    distance = chess.square_distance(move.from_square, move.to_square)
    beyond = move.to_square + (move.to_square - move.from_square) // distance
    if not 0 <= beyond < 64 or chess.square_distance(move.to_square, beyond) != 1:
        return False
    if kind == chess.PAWN:
        on_its_first_square = chess.square_rank(move.from_square) == (1 if position.turn else 6)
        return on_its_first_square and distance == 1 and position.color_at(beyond) is None
    return position.color_at(beyond) != position.turn


def could_turn_aside(position: chess.Board, move: chess.Move) -> bool:
    """Whether the piece may be bound for a square that shares an edge with this one, and is off its path."""
    start, end = move.from_square, move.to_square
    edges = chess.BB_FILES[chess.square_file(end)] | chess.BB_RANKS[chess.square_rank(end)]
    beside = chess.BB_KING_ATTACKS[end] & edges & ~chess.between(start, end)
    return any(position.generate_legal_moves(chess.BB_SQUARES[start], beside))
