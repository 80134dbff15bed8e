"""The other moves that pass through the picture of this one, and how long they take to show themselves."""

import chess

from pawnbridge.sensing.ledger import castling_rook, ends_of
from pawnbridge.sensing.reading import EMPTY, Senses
from pawnbridge.sensing.scene import Scene
from pawnbridge.sensing.story import Story

SHORTEST_CARRY_MS = 160  # a piece that lands sooner never left the wood


def wait_for_rivals(scene: Scene, move: chess.Move, story: Story) -> int:
    position, waits = scene.position, scene.waits
    if position.is_castling(move):
        return waits.brush
    if any(castling_rook(castling, position)[1] == move.to_square for castling in _castlings(scene, move)):
        return waits.second_hand
    if move.promotion:
        return waits.slide
    if position.is_capture(move):
        return waits.brush
    if _could_go_on(scene, move) or _is_sliding(scene, story):
        return waits.slide
    return waits.hover if _could_turn_aside(scene, move) else waits.brush


def may_be_castling_unseen(scene: Scene, move: chess.Move) -> bool:
    """A piece stands where the rook ends, and the board could not see its partner being lifted."""
    for castling in _castlings(scene, move):
        start, end = castling_rook(castling, scene.position)
        partner = start if move.from_square == castling.from_square else castling.from_square
        if move.to_square in (end, castling.to_square) and (partner in scene.blind or partner in scene.wrong):
            return True
    return False


def rival_squares(scene: Scene, move: chess.Move) -> set[chess.Square]:
    """Where a change may mean that this piece is making another move, or that another piece made this one."""
    position = scene.position
    rivals = [*position.generate_legal_moves(chess.BB_SQUARES[move.from_square]), *_castlings(scene, move)]
    return {square for rival in rivals for square in ends_of(position, rival, scene.senses)} | {
        rival.from_square
        for rival in position.generate_legal_moves(to_mask=chess.BB_SQUARES[move.to_square])
        if scene.senses is not Senses.IDENTITY
        or position.piece_at(rival.from_square) == position.piece_at(move.from_square)
    }


def _castlings(scene: Scene, move: chess.Move) -> list[chess.Move]:
    """The legal castlings in which this move's piece would take part."""
    position = scene.position
    piece = chess.BB_SQUARES[move.from_square]
    if not position.castling_rights or not piece & (position.castling_rights | position.kings):
        return []
    return [
        castling
        for castling in position.generate_castling_moves()
        if castling != move
        and move.from_square in (castling.from_square, castling_rook(castling, position)[0])
    ]


def _could_go_on(scene: Scene, move: chess.Move) -> bool:
    """Whether the same line leads further. A hand may be on its way to an illegal move, too."""
    position = scene.position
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


def _could_turn_aside(scene: Scene, move: chess.Move) -> bool:
    """Whether the piece may be bound for a square that shares an edge with this one, and is off its path."""
    end = move.to_square
    edges = chess.BB_FILES[chess.square_file(end)] | chess.BB_RANKS[chess.square_rank(end)]
    beside = chess.BB_KING_ATTACKS[end] & edges & ~chess.between(move.from_square, end)
    return any(scene.position.generate_legal_moves(chess.BB_SQUARES[move.from_square], beside))


def _is_sliding(scene: Scene, story: Story) -> bool:
    """A piece that is pushed about may take any path, so the shape of its move says nothing."""
    left, landed = story.lift.t_ms, story.landing.t_ms
    if landed - left + min(scene.waits.scan, SHORTEST_CARRY_MS // 4) <= SHORTEST_CARRY_MS:
        return True
    return any(change.new != EMPTY and left <= change.t_ms < landed for change in scene.track.changes)
