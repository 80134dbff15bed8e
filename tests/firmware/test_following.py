"""The host's end and the firmware together: games, takebacks, reconnects and pictures."""

import random
from dataclasses import replace
from itertools import permutations

import chess
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pawnboard import framing, protocol, rules
from pawnboard.referee import ERROR_PATTERN
from pawnbridge.boards.base import Connected, MoveRejected, MovesChecked
from pawnbridge.boards.discovery import AwaitedBoard
from pawnbridge.lights import Light, turned_round
from pawnbridge.pawnshake.movecode import legal_moves
from pawnbridge.sensing.reading import Reading
from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.start import Start
from tests.firmware.playing import extended, last_picture, new_game, running
from tests.rig.games import EVERY_KIND, generated_game, moves_of

pytestmark = pytest.mark.usefixtures("quick_link")
HINT = {chess.A4: Light.HINT}


def tap(board):
    """The game's requests that the host sends from now on, as (kind, message)."""
    sent, decoder, write = [], framing.Decoder(), board.link.write

    async def tapped(data):
        sent.extend((kind, payload[2:]) for _, kind, payload in decoder.feed(data) if kind >= protocol.START)
        await write(data)

    board.link.write = tapped
    return sent


def spoilt(game):
    last = game.plies[-1]
    return replace(game, plies=(*game.plies[:-1], replace(last, proof=replace(last.proof, at=1))))


@pytest.mark.parametrize("signed", [True, False])
@pytest.mark.parametrize("color", chess.COLORS)
@pytest.mark.parametrize("turned", [False, True])
async def test_lights_each_of_the_opponents_moves_with_one_request(signed, color, turned):
    board = VirtualBoard(fast=True)
    async with running(board) as watch:
        for number, moves in enumerate([EVERY_KIND, generated_game(2 * signed + turned, 160)]):
            game = replace(new_game(color, signed), id=str(number))
            assert await watch.verdict(game) is None
            sent = tap(board)
            for move in moves:
                game = extended(game, move)
                assert await watch.verdict(game, turned) is None
                assert board.lit == (turned_round(last_picture(game)) if turned else last_picture(game))
            assert [kind for kind, _ in dict.fromkeys(sent)] == [protocol.MOVE] * len(moves)
    assert board.lit == {}


@pytest.mark.parametrize(
    ("fen", "san"),
    [
        ("4k3/8/8/8/3pP3/8/8/4K3 b - e3 0 30", "dxe3"),
        ("r3k3/8/8/8/8/8/8/3K4 b q - 0 1", "O-O-O+"),
        ("4k3/8/8/8/8/8/1p6/R3K2R b KQ - 0 1", "bxa1=R+"),
    ],
)
async def test_starts_from_any_position(fen, san):
    board, game = (
        VirtualBoard(fast=True),
        extended(new_game(chess.WHITE, fen=fen), chess.Board(fen).parse_san(san)),
    )
    async with running(board) as watch:
        assert await watch.verdict(game) is None
        assert board.lit == last_picture(game) != {}


async def test_two_players_at_one_board_get_no_lights():
    board = VirtualBoard(fast=True)
    async with running(board) as watch:
        assert await watch.verdict(extended(new_game(None, signed=False), *EVERY_KIND)) is None
        assert board.lit == {}


async def test_a_picture_cannot_show_a_move_that_fails():
    board, game = VirtualBoard(fast=True), spoilt(extended(new_game(), *moves_of("e4")))
    shown, shift = [], board.circuit.shift_into_leds
    board.circuit.shift_into_leds = lambda *signal: (shift(*signal), shown.append(board.lit))
    board.chip.reboot()
    async with running(board) as watch:
        board.follow(game)
        board.show(last_picture(game))
        assert "bad signature" in (await watch.next(MoveRejected)).why
        board.chip.reboot()
        await watch.next(MoveRejected)
        assert board.lit == ERROR_PATTERN
        board.show({})
        assert await watch.verdict(new_game()) is None
        assert board.lit == {}
    assert ERROR_PATTERN in shown and last_picture(game) not in shown


async def test_a_new_picture_replaces_the_move_but_a_stale_one_does_not():
    board, game = VirtualBoard(fast=True), extended(new_game(), *moves_of("e4"))
    async with running(board) as watch:
        board.show(HINT)
        board.follow(game)
        board.show(HINT)
        await watch.next(MovesChecked)
        await board.wait(100)
        assert board.lit == last_picture(game)
        board.follow(game, turned=True)
        await board.wait(100)
        assert board.lit == turned_round(last_picture(game))
        board.show(HINT)
        await board.wait(100)
        assert board.lit == HINT


@pytest.mark.parametrize("plies", [149, 150])
async def test_a_reboot_is_followed_by_a_replay_and_a_check_of_the_last_proof(plies):
    board, game = VirtualBoard(fast=True), extended(new_game(), *generated_game(3, 150)[:plies])
    assert len(game.plies) == plies
    async with running(board) as watch:
        assert await watch.verdict(game) is None
        sent = tap(board)
        board.chip.reboot()
        await watch.next(Connected)
        await watch.next(MovesChecked)
        assert board.lit == last_picture(game)
    sent = list(dict.fromkeys(sent))
    assert [kind for kind, _ in sent[:5]] == [protocol.START, *[protocol.REPLAY] * 3, protocol.MOVE]
    assert sent[4][1].endswith(game.plies[148].proof.signature)


async def test_a_resumed_game_with_a_damaged_last_proof_is_refused():
    async with running(VirtualBoard(fast=True)) as watch:
        game = extended(spoilt(extended(new_game(), *moves_of("e4 e5 Nf3"))), chess.Move.from_uci("b8c6"))
        assert "bad signature" in await watch.verdict(game)


@pytest.mark.parametrize("reboot", [False, True])
async def test_a_record_that_was_taken_back_is_spent(reboot):
    board, (*opening, knight) = VirtualBoard(fast=True), moves_of("e4 e5 Nf3")
    before = extended(new_game(), *opening)
    async with running(board) as watch:
        assert await watch.verdict(extended(before, knight)) is None
        assert await watch.verdict(before) is None
        assert board.lit == {}
        if reboot:
            board.chip.reboot()
            await watch.next(MovesChecked)
        assert "replay" in await watch.verdict(extended(before, knight))
        assert await watch.verdict(before) is None
        assert await watch.verdict(extended(before, knight, seq=9)) is None
        assert board.lit == {chess.G1: Light.FROM, chess.F3: Light.TO}


@pytest.mark.parametrize("color", chess.COLORS)
async def test_a_move_missing_from_the_generator_stops_the_game_right_there(monkeypatch, color):
    monkeypatch.setattr(rules.Position, "_castling_targets", lambda self, king: [])
    board, game = VirtualBoard(fast=True), new_game(color)
    *agreed, first_with_castling = moves_of("e4 e5 Nf3 Nc6 Bc4 Bc5 d3")
    async with running(board) as watch:
        for move in agreed:
            game = extended(game, move)
            assert await watch.verdict(game) is None
        why = await watch.verdict(extended(game, first_with_castling))
        assert "disagree" in why and "ply 7" in why
        assert board.lit == ERROR_PATTERN


async def test_generators_that_agree_only_on_the_count_are_found_out(monkeypatch):
    listed = rules.Position.list_moves

    def backwards(self):
        return (yield from listed(self))[::-1]

    monkeypatch.setattr(rules.Position, "list_moves", backwards)
    board = VirtualBoard(fast=True)
    async with running(board) as watch:
        assert "disagree" in await watch.verdict(extended(new_game(signed=False), *moves_of("e4")))
        await board.wait(100)
        assert board.lit == ERROR_PATTERN


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.sampled_from(["move"] * 5 + ["back", "back", "reboot", "new"]), st.integers(0, 12)))
)
async def test_any_run_of_moves_takebacks_and_reboots_ends_in_agreement(steps):
    board, game, chance = VirtualBoard(fast=True), new_game(), random.Random(1)
    async with running(board) as watch:
        for seq, (step, turns) in enumerate(steps, 1):
            if step == "move" and (moves := legal_moves(game.position())):
                game = extended(game, chance.choice(moves[:2]), seq=seq)
            elif step == "back":
                game = replace(game, plies=game.plies[:-1])
            elif step == "new":
                game = replace(new_game(turns % 2 == 0), id=str(seq))
            elif step == "reboot":
                board.chip.reboot()
            board.follow(game)
            for _ in range(turns):
                await board.wait(0)
        while game.is_local(len(game.plies) + 1):
            game = extended(game, legal_moves(game.position())[0])
        game = extended(game, legal_moves(game.position())[-1], seq=len(steps) + 1)
        assert await watch.verdict(game) is None
        assert board.lit == last_picture(game)
        assert not watch.of_kind(MoveRejected)


@pytest.mark.parametrize("awaited", [False, True])
async def test_repeating_the_target_sends_nothing_unless_it_is_needed_again(awaited):
    async def find():
        return real

    def repeat():
        sent.clear()
        for _ in range(3):
            board.follow(game)
            board.show(HINT)
            board.read_at(t_ms)
            board.read_at(None)
        return [kind for kind, _ in sent]

    real, game, t_ms, sent = VirtualBoard(fast=True), new_game(), 500, []
    board = AwaitedBoard(find, "") if awaited else real
    repeat()
    async with running(board, wait=False) as watch:
        await watch.next(Reading, lambda reading: reading.t_ms >= t_ms)
        await real.wait(100)
        assert real.lit == HINT
        game = extended(game, *moves_of("e4"))
        assert await watch.verdict(game) is None
        assert real.lit == last_picture(game)
        connection = real._client.connection
        send = connection.send
        connection.send = lambda *frame: (sent.append((frame[0], None)), send(*frame))
        # The firmware has lit a move over the picture, and the time has been answered.
        assert repeat() == [protocol.SHOW, protocol.READ_AT]
        assert repeat() == []
        await real.wait(100)
        assert real.lit == HINT


async def test_a_time_that_was_asked_for_is_asked_for_again_after_a_reconnect():
    board = VirtualBoard()
    async with running(board) as watch:
        t_ms = watch.of_kind(Reading)[-1].t_ms + 60_000
        board.read_at(t_ms)
        await board.wait(50)
        board.chip.reboot()
        await watch.next(Connected)
        await board.wait(50)
        assert board.chip.device.read_at_ms is not None


async def test_lights_chess960_castling_in_every_geometry():
    board, pictures = VirtualBoard(fast=True), {}
    async with running(board) as watch:
        for king, rook in permutations(range(8), 2):
            if king in (0, 7):
                continue
            position = chess.Board("8/8/4k3/8/8/8/8/8 w - - 0 1", chess960=True)
            position.set_piece_at(king, chess.Piece.from_symbol("K"))
            position.set_piece_at(rook, chess.Piece.from_symbol("R"))
            position.castling_rights = chess.BB_SQUARES[rook]
            game = extended(new_game(signed=False).starting_at(Start.of(position)), chess.Move(king, rook))
            assert await watch.verdict(game) is None
            assert board.lit == last_picture(game)
            pictures[king, rook] = board.lit
            replies = extended(game, chess.Move.from_uci("e6e5"))
            assert await watch.verdict(extended(replies, legal_moves(replies.position())[-1])) is None
    assert pictures[chess.G1, chess.H1] == {chess.H1: Light.FROM, chess.F1: Light.TO}  # the king stays
    assert pictures[chess.E1, chess.F1] == {chess.E1: Light.FROM, chess.G1: Light.TO}  # the rook stays
    assert pictures[chess.F1, chess.G1] == {chess.F1: Light.FROM, chess.G1: Light.FROM}  # they change places
