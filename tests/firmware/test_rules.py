"""The firmware's move generator, under real MicroPython."""

import json
import random
from pathlib import Path

import chess
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawnboard.rules import Position
from pawnbridge.pawnshake.movecode import legal_moves
from tests.rig.games import EVERY_KIND, generated_game, real_games
from tests.rig.micropython import WIDTHS, run_micropython
from tests.rig.tools import ROOT

SCRIPT = Path(__file__).parent / "scripts" / "rules.py"
both_widths = pytest.mark.parametrize("bits", WIDTHS)

# The standard positions of the Chess Programming Wiki, with their counts from depth 1 on.
PERFT = {
    chess.STARTING_FEN: (20, 400, 8902, 197281),
    "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1": (48, 2039, 97862),
    "8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - - 0 1": (14, 191, 2812, 43238),
    "r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq - 0 1": (6, 264, 9467, 422333),
    "rnbq1k1r/pp1Pbppp/2p5/8/2B5/8/PPP1NnPP/RNBQK2R w KQ - 1 8": (44, 1486, 62379),
    "r4rk1/1pp1qppp/p1np1n2/2b1p1B1/2B1P1b1/P1NP1N2/1PP1QPPP/R4RK1 w - - 0 10": (46, 2079, 89890),
    # The same wiki's first Chess960 positions
    "bqnb1rkr/pp3ppp/3ppn2/2p5/5P2/P2P4/NPP1P1PP/BQ1BNRKR w HFhf - 2 9": (21, 528, 12189),
    "2nnrbkr/p1qppppp/8/1ppb4/6PP/3PP3/PPP2P2/BQNNRBKR w HEhe - 1 9": (21, 807, 18002),
    "b1q1rrkb/pppppppp/3nn3/8/P7/1PPP4/4PPPP/BQNNRKRB w GE - 1 9": (20, 479, 10471),
    "qbbnnrkr/2pp2pp/p7/1p2pp2/8/P3PP2/1PPP1KPP/QBBNNR1R w hf - 0 9": (22, 593, 13440),
    "1nbbnrkr/p1p1ppp1/3p4/1p3P1p/3Pq2P/8/PPP1P1P1/QNBBNRKR w HFhf - 0 9": (28, 1120, 31058),
}


@both_widths
def test_perft(bits):
    most = 500_000 if bits == 64 else 10_000  # the 32-bit build is emulated
    cases = [(fen, depth, n) for fen, row in PERFT.items() for depth, n in enumerate(row, 1) if n < most]
    counted = run_micropython(bits, SCRIPT, [f"perft|{fen}|{depth}" for fen, depth, _ in cases])
    assert list(map(int, counted)) == [count for _, _, count in cases]


@both_widths
def test_reproduces_the_move_code_vectors(bits):
    positions = json.loads((ROOT / "vectors" / "movecode.json").read_text())["positions"]
    lists = run_micropython(bits, SCRIPT, [f"walk|{position['fen']}|" for position in positions])
    assert [line.split() for line in lists] == [position["legal"] for position in positions]


def walks(games, start=None):
    questions, expected = [], []
    for game in games:
        board, codes = start.copy() if start else chess.Board(), []
        fen = board.fen(shredder=board.chess960)
        for move in [*game, None]:
            moves = legal_moves(board)
            expected.append(" ".join(map(chess.Move.uci, moves)))
            if move:
                codes.append(str(moves.index(move)))
                board.push(move)
        questions.append(f"walk|{fen}|{' '.join(codes)}")
    return questions, expected


@both_widths
def test_agrees_with_python_chess_on_generated_games(bits):
    questions, expected = walks([EVERY_KIND, *(generated_game(seed, 200) for seed in range(bits // 8))])
    assert run_micropython(bits, SCRIPT, questions) == expected


@both_widths
def test_agrees_with_python_chess_on_every_position_of_real_games(bits, shared):
    questions, expected = walks(list(real_games(shared))[:: 1 if bits == 64 else 15])  # 32 bits are emulated
    assert run_micropython(bits, SCRIPT, questions) == expected


def eager_to_castle(start, chance, plies):
    board = start.copy()
    while len(board.move_stack) < plies and (moves := list(board.legal_moves)):
        board.push(chance.choice(list(board.generate_castling_moves()) or moves))
    return board.move_stack


@both_widths
def test_agrees_with_python_chess_on_all_960_starts(bits):
    """Each start as it is, and then thinned out, so that castling is near and often under attack."""
    questions, expected, castlings = [], [], set()
    for number in range(0, 960, 1 if bits == 64 else 20):
        chance, start = random.Random(number), chess.Board.from_chess960_pos(number)
        thinned = start.copy()
        for square, piece in start.piece_map().items():
            if piece.piece_type not in (chess.KING, chess.ROOK) and chance.random() < 0.8:
                thinned.remove_piece_at(square)
        for board, plies in ((start, 2), (thinned, 6 if thinned.is_valid() else 0)):
            moves = eager_to_castle(board, chance, plies)
            asked, answers = walks([moves], board)
            questions, expected = questions + asked, expected + answers
            homes = [
                move
                for move in moves[:2]
                if board.color_at(move.to_square) == board.color_at(move.from_square)
            ]
            castlings |= {(move.from_square % 8, move.to_square % 8) for move in homes}
    assert run_micropython(bits, SCRIPT, questions) == expected
    assert bits == 32 or len(castlings) == 42  # every file of the king with every file of a rook


@pytest.mark.parametrize(
    "fen",
    [
        "4k3/8/8/8/8/8/8/rR2K3 w B - 0 1",  # the rook shields the square that the king would land on
        "4k3/8/8/8/8/8/8/qRK5 w B - 0 1",  # the same, for a king that stays
        "4k3/8/8/8/8/8/8/RK1N4 w A - 0 1",  # the rook's square is taken
        "3rk3/8/8/8/8/8/8/RK6 w A - 0 1",  # only the rook's square is attacked
        "4k3/8/8/8/8/8/8/4K1RR w G - 0 1",  # the right is the inner rook's
    ],
)
def test_the_corner_cases_of_chess960_castling(fen):
    questions, expected = walks([[]], chess.Board(fen, chess960=True))
    assert run_micropython(64, SCRIPT, questions) == expected


@given(st.text("rnbqkpRNBQKP12345678/ wb-aeh", max_size=70) | st.text(max_size=20))
def test_text_that_is_no_position_is_refused(text):
    with pytest.raises(ValueError):
        Position(text)
