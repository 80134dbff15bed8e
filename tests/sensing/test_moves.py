"""Moves as hands really make them, and things that are no move."""

import chess
import pytest

from pawnbridge.errors import Refused
from pawnbridge.lights import Light
from pawnbridge.sensing.hand_model import ReaderOptions
from pawnbridge.sensing.reading import Reading, Senses
from tests.rig.desk import Desk

START = chess.STARTING_FEN
TWO_VICTIMS = "4k3/7p/8/3p1p2/4P3/8/6PP/4K3 w - - 0 1"
OPEN_FILE = "6k1/4q3/8/8/8/8/8/4R1K1 w - - 0 1"
CASTLES = "r3k2r/pppppppp/8/8/8/8/PPPPPPPP/R3K2R w KQkq - 0 1"
EN_PASSANT = "4k3/8/8/3pP3/8/8/8/4K3 w - d6 0 2"
PROMOTES = "3r3k/4P3/8/8/8/8/8/K7 w - - 0 1"

MOVES = {
    "slid": (START, "-e2 60 +e3 350 -e3 60 +e4", "e2e4"),
    "slid, on two squares at once": (OPEN_FILE, "+e2=R 100 -e1 200 +e3=R 100 -e2 200 +e4=R 100 -e3", "e1e4"),
    "slid round a corner": (CASTLES, "-e1 60 +d1 300 -d1 300 +f1", "e1f1"),
    "slid to a capture": (OPEN_FILE, "-e1 80 +e3 350 -e3 80 +e6 350 -e6 80 -e7 150 +e7=R", "e1e7"),
    "brushing another of its squares": (START, "-g1 300 +h3 80 -h3 200 +f3", "g1f3"),
    "a knight dragged": (START, "-g1 40 +h3 230 -h3 170 +g3 130 -g3 190 +f3", "g1f3"),
    "bouncing": (START, "-g1 300 +f3 40 -f3 40 +f3", "g1f3"),
    "victim first": (TWO_VICTIMS, "-f5 300 -e4 300 +f5", "e4f5"),
    "attacker first": (TWO_VICTIMS, "-e4 300 -d5 120 +d5=P", "e4d5"),
    "two-handed capture": (TWO_VICTIMS, "-d5 -e4 500 +d5", "e4d5"),
    "the other victim was adjusted": (TWO_VICTIMS, "-d5 300 +d5 200 -e4 300 -f5 200 +f5=P", "e4f5"),
    "the other victim drops out": (TWO_VICTIMS, "-e4 300 -d5 50 +d5 900 -f5 200 +f5=P", "e4f5"),
    "the victim is parked on the board": (TWO_VICTIMS, "-d5 300 +e5 300 -e4 300 +d5 2000 -e5", "e4d5"),
    "king first": (CASTLES, "-e1 80 +f1 350 -f1 80 +g1 4000 -h1 400 +f1", "e1g1"),
    "rook first": (CASTLES, "-h1 400 +f1 900 -e1 2000 +g1", "e1g1"),
    "rook first, long": (CASTLES, "-a1 80 +c1 350 -c1 80 +d1 900 -e1 400 +c1", "e1c1"),
    "two-handed castling": (CASTLES, "-e1 -h1 400 +f1 2000 +g1", "e1g1"),
    "rook beside the king, and no more": (CASTLES, "-h1 400 +f1", "h1f1"),
    "en passant, pawn first": (EN_PASSANT, "-e5 400 +d6 6000 -d5", "e5d6"),
    "en passant, victim first": (EN_PASSANT, "-d5 400 -e5 400 +d6", "e5d6"),
    "after thinking with another piece": (START, "-b1 9000 +b1 300 -d2 300 +d4", "d2d4"),
    "after an illegal move": (START, "-f1 400 +g3 9000 -g3 400 +f1 500 -g1 400 +f3", "g1f3"),
    "while a weak magnet flickers": (START, "-g1 300 +f3" + " 60 -a7 40 +a7" * 3, "g1f3"),
}

NO_MOVES = {
    "adjusting": (TWO_VICTIMS, "-d5 300 +d5 100 -e4 300 +e4"),
    "thinking with a piece in hand": (TWO_VICTIMS, "-d5 300 +d5 300 -e4 60000"),
    "thinking better of a capture": (TWO_VICTIMS, "-e4 300 -d5 3000 +d5 700 +e4"),
    "sliding on to an illegal square": ("4k3/8/8/8/1b6/8/8/2B1K3 w - - 0 1", "-c1 80 +d2 300 -d2 80 +e3"),
    "a knock that leaves a legal move": (START, "-g1 50 -g2 50 -f2 200 +f3 2000 +g2 2000 +g1"),
    "a knock that leaves a capture": (TWO_VICTIMS, "-e4 60 -d5 60 -f5 1200 +f5 1200 +d5"),
    "two pieces knocked": (TWO_VICTIMS, "-e4 40 -d5 2000 +d5"),
    "two pieces knocked, one onto a legal square": (START, "-g2 -f2 200 +f3 2000 +g2 2500 -f3 400 +f2"),
    "a slow knock": (TWO_VICTIMS, "-e4 400 -d5 400 -f5 1200 +f5 1200 +d5"),
    "a knock while holding a piece": (TWO_VICTIMS, "-e4 900 -d5 -f5 -h7 1200 +h7 1200 +f5 1200 +d5"),
    "a fallen piece stood up where it lay": (START, "-g1 -g2 -f2 200 +f3 900 +g2 900 +g1 4000 -f3 400 +f3"),
    "a spare piece put down, and another lifted": (START, "+f3=N 3000 -g1"),
    "the opponent's piece moved": (START, "e7e5"),
}


@pytest.mark.parametrize("name", MOVES)
def test_the_move_is_read_once_it_is_made(senses, name):
    fen, script, uci = MOVES[name]
    desk = Desk(senses, position=chess.Board(fen), habits=ReaderOptions(turned=False)).do("1000 " + script)
    assert desk.moves == [] or "flickers" in name
    assert desk.do("1300").moves == [uci]
    assert desk.reader.in_sync and desk.reader.deadline is None


@pytest.mark.parametrize("name", NO_MOVES)
def test_nothing_is_sent(senses, name):
    fen, script = NO_MOVES[name]
    desk = Desk(senses, position=chess.Board(fen), habits=ReaderOptions(turned=False))
    assert desk.do(f"1000 {script} 60000").findings == []


@pytest.mark.parametrize(
    ("script", "wait_ms"),
    [("-g1 400 +f3", 120), ("-e2 400 +e4", 120), ("-e2 400 +e3", 480), ("-h1 400 +f1", 1200)],
)
@pytest.mark.parametrize("patience", [1, 3])
def test_a_move_waits_only_while_it_is_in_doubt(senses, script, wait_ms, patience):
    position = chess.Board(CASTLES if "h1" in script else START)
    desk = Desk(senses, position=position, habits=ReaderOptions(patience)).do(f"999 {script} 9000")
    assert desk.findings[0].t_ms - 1400 == wait_ms * patience


def test_a_neighbour_bumped_by_the_moving_hand_only_delays_the_move(senses):
    assert Desk(senses).do("1000 -e2 40 -d2 400 +e4=P 900 +d2=P 3100").moves == ["e2e4"]


def test_a_victim_adjusted_one_slow_scan_before_the_lift_is_not_captured():
    desk = Desk(position=chess.Board(TWO_VICTIMS), scan_ms=200)
    assert desk.do("1000 -d5 850 +d5 300 -e4 9000").moves == []


def test_patience_allows_for_slow_slides_and_still_sees_knocks(senses):
    assert Desk(senses, habits=ReaderOptions(3)).do("1000 -e2 60 +e3 1200 -e3 60 +e4 2000").moves == ["e2e4"]
    knock = NO_MOVES["a knock that leaves a legal move"][1]
    assert Desk(senses, habits=ReaderOptions(10)).do(f"1000 {knock} 90000").moves == []


def test_only_a_reading_proves_that_a_piece_stayed(senses):
    desk = Desk(senses).do("1000 -e2 60 +e3 40")
    desk.linked = False
    desk.do("100 -e3 60 +e4 9000")
    desk.linked = True
    assert desk.moves == []
    assert desk.do("500").moves == ["e2e4"]


def test_an_idle_board_needs_no_readings_and_leaves_no_trace(senses):
    desk = Desk(senses).do("1000")
    lines = len(desk.trace)
    assert desk.reader.deadline is None
    assert desk.reader.see(Reading(5000, senses.view(chess.Board()))) == []
    assert len(desk.trace) == lines


def test_a_swap_on_an_occupancy_board_is_asked_about():
    desk = Desk(position=chess.Board(TWO_VICTIMS)).do("1000 -e4 300 +f5 2000")
    assert desk.moves == []
    assert desk.reader.question.words.startswith("Did you play exd5 or exf5? If so, lift the piece")
    assert desk.reader.guidance.picture == {chess.D5: Light.HINT, chess.F5: Light.HINT}
    assert desk.do("-f5 400 +f5 200").moves == ["e4f5"]
    assert desk.reader.question is None


def test_a_question_is_answered_or_lapses():
    desk = Desk(position=chess.Board(TWO_VICTIMS)).do("1000 -e4 2000 +e4 200")
    assert desk.reader.question is None
    with pytest.raises(Refused, match="no longer open"):
        desk.answer("e4d5")
    desk.do("-e4 300 +d5 2000").answer("e4d5")
    assert desk.moves == ["e4d5"] and desk.reader.in_sync


def test_after_a_knock_the_move_is_offered_and_the_way_back_is_shown(senses):
    desk = Desk(senses).do("1000 -g1 -g2 -f2 200 +f3 900 +g2 900 +g1 2000")
    assert (
        desk.reader.guidance.words
        == "Did you play f3? If so, enter it. If not, put the pawn on f3 back on f2."
    )
    assert desk.do("-f3 400 +f2 500 -f2 400 +f3 500").moves == ["f2f3"]


@pytest.mark.parametrize("script", ["-e7 400 +e8=N", "-e7 400 +e8 4000 -e8 900 +e8=N", "+e8=N 2000 -e7"])
def test_an_identity_board_reads_the_promotion_from_the_piece(script):
    assert Desk(Senses.IDENTITY, position=chess.Board(PROMOTES)).do(f"1000 {script} 600").moves == ["e7e8n"]


def promoting(senses):
    desk = Desk(senses, position=chess.Board(PROMOTES)).do("1000 -e7 400 +e8 600000")
    assert desk.moves == []
    assert [move.uci() for move in desk.reader.question.moves] == ["e7e8q", "e7e8r", "e7e8b", "e7e8n"]
    return desk


def test_a_promotion_is_asked_about_even_while_the_piece_is_changed(senses):
    desk = promoting(senses).do("-e8 9000")
    desk.answer("e7e8r")
    assert desk.do("+e8=R 500").moves == ["e7e8r"]
    assert desk.reader.in_sync


@pytest.mark.parametrize(("choice", "piece"), list(enumerate("qrbn")))
def test_a_promotion_is_chosen_on_the_lit_squares(senses, choice, piece):
    desk = promoting(senses)
    question, picture = desk.reader.question, desk.reader.guidance.picture
    lit = [chess.square_name(square) for square in sorted(picture) if picture[square] is Light.HINT]
    assert f"{lit[0]} queen, {lit[1]} rook, {lit[2]} bishop, {lit[3]} knight" in question.words
    passed, chosen = lit[choice - 1], lit[choice]
    desk.do(f"-e8 400 +{chosen} 3000")
    assert (desk.moves, desk.reader.question, desk.reader.guidance.picture) == ([], question, picture)
    assert desk.do(f"-{chosen} 80 +{passed} 300 -{passed} 80 +e8 600").moves == [f"e7e8{piece}"]


@pytest.mark.parametrize("senses", [Senses.OCCUPANCY, Senses.COLOUR])
def test_changing_the_pawn_for_a_queen_answers_nothing(senses):
    assert promoting(senses).do("-e8 900 +e8=Q 60000").moves == []


def test_a_promotion_can_be_thought_better_of(senses):
    desk = promoting(senses).do("-e8 400 +e7 500")
    assert desk.reader.question is None
    assert desk.do("a1a2").moves == ["a1a2"]


def test_a_pawn_may_stand_in_for_the_new_piece_on_an_identity_board():
    desk = promoting(Senses.IDENTITY)
    desk.answer("e7e8q")
    assert desk.do("500 !h8g7 500 h8g7 e8d8").moves == ["e7e8q", "e8d8"]
    assert desk.reader.in_sync
