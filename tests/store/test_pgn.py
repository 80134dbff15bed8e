import io
from contextlib import suppress
from dataclasses import replace

import chess
import chess.pgn
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pawnbridge import pgn
from pawnbridge.errors import PawnbridgeError
from pawnbridge.game import Outcome, TimeControl
from pawnbridge.pgn import parse_pgn, pgn_text, read_pgn
from tests.rig.games import EVERY_KIND, game_of, generated_game, moves_of

CLEAN = '[White "Ann"]\n[Result "1-0"]\n\n1. e4 e5 2. Nf3 Nc6\n3. Bc4 Bc5 4. O-O Nf6 1-0\n'
MOVES = moves_of("e4 e5 Nf3 Nc6 Bc4 Bc5 O-O Nf6")


def read(tmp_path, data):
    path = tmp_path / "game.pgn"
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return list(read_pgn(path))


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n\n" + CLEAN.replace("\n", "\n\n\n"),
        CLEAN.lower(),
        CLEAN.upper(),
        CLEAN.replace("O-O", "0-0"),
        CLEAN.replace(". ", "."),
        CLEAN.replace(". ", " "),
        CLEAN.replace(" ", "\xa0").replace('\xa0"', ' "'),
        CLEAN.replace("Nf3", "♘f3!? $14 ± {a (b) [%clk 0:01:00]\n\n1-0} (2. f4 exf4 (2... d5) 0-1) 2..."),
        CLEAN.replace("Nc6\n", "Nc6 ; Black's reply\n% ignored\n"),
        CLEAN.replace("Ann", "Réti").encode("cp1252"),
        CLEAN.replace("Ann", 'Ann "the rook" Lee'),
        CLEAN.replace(" 1-0\n", ""),
        CLEAN + "\x1a",
        CLEAN.replace("Nf3", "Nf3± (2. f4 -- 3. fxe5 +-)"),
        CLEAN.replace("\n\n", '\n[Annotator "Ben"]\n[Annotator "Cat"]\n\n'),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_game(tmp_path, saved):
    (game,) = read(tmp_path, saved)
    assert (game.board.move_stack, game.result) == (MOVES, "1-0")


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (CLEAN.replace("Nf3", "Nf4"), "line 4, game 1: Nf4 is not legal"),
        (CLEAN.replace("Nf3", "Sf3"), "'Sf3' is not a move"),
        (CLEAN.replace("Nf3", "Z0"), "not a move"),
        (CLEAN.replace("Nf6", "--"), "not a move"),
        ("1. e4 e5\n1. d4 d5\n", "line 2, game 1: move 1 comes again"),
        (CLEAN.replace('"Ann"', "“Ann”"), "line 1, game 1: a tag must look like"),
        ("( " + '[a " ' * 1000, "a tag must look like"),
        (CLEAN.replace("Nf3", "Nf3 {oops"), "comment is never closed"),
        (CLEAN.replace("Nf3", "Nf3 (2. f4"), "variation is never closed"),
        (CLEAN.replace("Nf3", "Nf3 )"), "closes no variation"),
        ('[Variant "Atomic"]\n' + CLEAN, "Atomic"),
        ('[FEN "8/8/8/8/8/8/8/8 w - - 0 1"]\n*', "missing king"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("\n", "holds no game"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, saved, cause):
    with pytest.raises(PawnbridgeError, match=cause):
        read(tmp_path, saved)


@pytest.mark.parametrize(
    "saved", ["1. e4 1/2", "1. e4 ½–½", "1. e4 1/2 - 1/2 1/2-1/2", '[Result "½-½"] 1. e4']
)
def test_a_draw_has_one_spelling(tmp_path, saved):
    assert [game.result for game in read(tmp_path, saved)] == ["1/2-1/2"]


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(pgn, "MAX_BYTES", 20)
    with pytest.raises(PawnbridgeError, match="larger than the limit"):
        read(tmp_path, CLEAN)


@pytest.mark.parametrize("first", [CLEAN, CLEAN.replace(" 1-0\n", "\n"), CLEAN + "\ufeff"])
def test_games_are_told_apart(tmp_path, first):
    assert [game.board.move_stack for game in read(tmp_path, first + CLEAN)] == [MOVES, MOVES]


def test_real_games_read_as_python_chess_reads_them(shared):
    path = shared / "games" / "games.pgn"
    with path.open() as file:
        theirs = [list(game.mainline_moves()) for game in iter(lambda: chess.pgn.read_game(file), None)]
    assert [game.board.move_stack for game in read_pgn(path)] == theirs


def test_export_carries_clocks_and_is_read_by_python_chess():
    game = game_of(EVERY_KIND, time_control=TimeControl(900_000, 10_000), outcome=Outcome("0-1", "time"))
    game = replace(game, plies=tuple(replace(ply, clock_ms=3_723_900) for ply in game.plies))
    text = pgn_text(game)
    theirs = chess.pgn.read_game(io.StringIO(text))
    assert list(theirs.mainline_moves()) == EVERY_KIND
    assert {node.clock() for node in theirs.mainline()} == {3723}
    assert (theirs.headers["Result"], theirs.headers["TimeControl"]) == ("0-1", "900+10")
    assert max(map(len, text.splitlines())) <= 80


def test_a_name_cannot_add_tags_or_moves():
    name = 'x"]\n[Result "1-0"]\n\n1. d4 \\'
    (game,) = parse_pgn(pgn_text(replace(game_of(MOVES), white=name)), "test")
    assert (game.board.move_stack, game.result) == (MOVES, "*")
    assert game.tags["white"] == " ".join(name.split())


@settings(max_examples=15)
@given(st.integers())
def test_what_is_written_reads_back(seed):
    moves = generated_game(seed, 60)
    (game,) = parse_pgn(pgn_text(game_of(moves)), "test")
    assert game.board.move_stack == moves


@given(st.lists(st.sampled_from([*CLEAN.split(" "), *'{}()[]";%$\n', "--"]) | st.text(max_size=4)))
def test_any_text_gives_legal_games_or_a_message(words):
    with suppress(PawnbridgeError):
        for game in parse_pgn(" ".join(words), "test"):
            assert game.board.is_valid()
            assert all(game.board.move_stack)
