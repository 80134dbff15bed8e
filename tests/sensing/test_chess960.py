"""Castling from every pair of squares that Chess960 allows."""

import json

import chess
import pytest

from pawnbridge.moves import move_effects
from pawnbridge.sensing.hand_model import ReaderOptions
from pawnbridge.sensing.reading import Senses
from pawnbridge.sensing.replay import replay
from tests.rig.desk import Desk

GEOMETRIES = [(king, rook) for king in range(1, 7) for rook in range(8) if rook != king]


def castling(king, rook):
    board = chess.Board("4k3/pppppppp/8/8/8/8/PPPPPPPP/8 w - - 0 1", chess960=True)
    board.set_piece_at(king, chess.Piece.from_symbol("K"))
    board.set_piece_at(rook, chess.Piece.from_symbol("R"))
    board.castling_rights = chess.BB_SQUARES[rook]
    return board, chess.Move(king, rook)


def ways(board, move):
    """Both pieces lifted first, or one after the other where the square is free."""
    carried = move_effects(board, move).carried
    for order in {tuple(carried), tuple(carried[::-1])}:
        lifts = [f"-{chess.square_name(one.from_square)} 300" for one in order]
        puts = [f"+{chess.square_name(one.to_square)}={one.piece} 600" for one in order]
        yield " ".join(lifts + puts)
        if len(order) == 2 and order[0].to_square != order[1].from_square:
            yield " ".join([lifts[0], puts[0], lifts[1], puts[1]])


def at_desk(senses, local, board):
    return Desk(senses, local, board, habits=ReaderOptions(turned=False)).do("1000")


def test_castling_is_read_or_asked_about_where_the_sensors_cannot_tell(senses):
    for king, rook in GEOMETRIES:
        board, move = castling(king, rook)
        changes_places = (king, rook) in ((chess.F1, chess.G1), (chess.D1, chess.C1))
        for script in ways(board, move):
            desk = at_desk(senses, chess.WHITE, board).do(f"{script} 9000")
            if changes_places and senses is not Senses.IDENTITY:
                assert desk.moves == [] and desk.reader.question.moves == (move,), script
                desk.answer(move.uci())
            assert desk.moves == [move.uci()] and desk.reader.in_sync, script
            assert next(replay(map(json.dumps, desk.trace))).position.move_stack == [move]


def test_the_opponents_castling_is_lit_until_it_is_carried_out(senses):
    for king, rook in GEOMETRIES:
        board, move = castling(king, rook)
        for script in ways(board, move):
            desk = at_desk(senses, chess.BLACK, board).do(f"!{move.uci()} 9000")
            guidance = desk.reader.guidance
            assert guidance.picture.keys() == move_effects(board, move).changes.keys(), script
            assert all(chess.square_name(square) in guidance.words for square in guidance.picture)
            assert desk.do(f"{script} 2000").reader.guidance.picture == {}, script
            assert desk.do("a7a6").moves == ["a7a6"], script


@pytest.mark.parametrize(("king", "rook", "uci"), [(5, 7, "h1g1"), (5, 7, "f1g1"), (4, 6, "e1f1")])
def test_a_plain_move_that_looks_like_castling_is_not_castling(senses, king, rook, uci):
    board, _ = castling(king, rook)
    assert at_desk(senses, chess.WHITE, board).do(uci).moves == [uci]


def test_adjusting_the_king_and_the_rook_does_not_keep_another_move_from_being_read(senses):
    board, _ = castling(chess.F1, chess.G1)
    assert at_desk(senses, chess.WHITE, board).do("-f1 -g1 400 +g1 +f1 3000 a2a4").moves == ["a2a4"]
