"""`move_effects`, and the lights and hands that use it, against python-chess."""

import random

import chess
from hypothesis import given, settings
from hypothesis import strategies as st

from pawnbridge.lights import Light, move_picture
from pawnbridge.moves import move_effects
from pawnbridge.simulation.hands import carry_out


class Wood(chess.BaseBoard):
    def lift(self, square):
        assert self.remove_piece_at(square)

    def put(self, square, piece):
        assert not self.piece_at(square)
        self.set_piece_at(square, piece)

    async def wait(self, ms):
        pass


async def check(before, move):
    after = before.copy(stack=False)
    after.push(move)
    changed = {at: after.piece_at(at) for at in chess.SQUARES if after.piece_at(at) != before.piece_at(at)}
    effects = move_effects(before, move)
    assert effects.changes == changed
    assert (effects.captured is not None) == before.is_capture(move)
    assert (effects.rook is not None) == before.is_castling(move)
    assert {at for at, light in move_picture(before, move).items() if light != Light.CHECK} == set(changed)
    wood = Wood(before.board_fen())
    await carry_out(wood, before, move)
    assert wood.board_fen() == after.board_fen()


@settings(max_examples=25)
@given(st.none() | st.integers(0, 959), st.integers())
async def test_effects_agree_with_python_chess_through_a_game(number, seed):
    board, chance = (
        chess.Board() if number is None else chess.Board.from_chess960_pos(number),
        random.Random(seed),
    )
    while board.ply() < 160 and (moves := list(board.legal_moves)):
        for move in moves:
            if move.promotion or board.is_castling(move) or board.is_en_passant(move):
                await check(board, move)
        move = chance.choice(moves)
        await check(board, move)
        board.push(move)


async def test_every_castling_of_chess960():
    boards = {}
    for number in range(960):
        board = chess.Board.from_chess960_pos(number)
        for square in chess.SquareSet(board.queens | board.bishops | board.knights):
            board.set_piece_at(square, None)
        board.castling_rights = board.rooks
        boards[board.fen()] = board
    castlings = [
        (board, move)
        for white in boards.values()
        for board in (white, white.mirror())
        for move in board.generate_castling_moves()
    ]
    for board, move in castlings:
        await check(board, move)
    assert {len(move_effects(*castling).changes) for castling in castlings} == {2, 3, 4}


async def test_standard_castling_in_both_spellings_and_en_passant():
    for uci in ("e1g1", "e1h1", "e1c1", "e1a1", "e5d6"):
        await check(chess.Board("4k3/8/8/3pP3/8/8/8/R3K2R w KQ d6 0 2"), chess.Move.from_uci(uci))
