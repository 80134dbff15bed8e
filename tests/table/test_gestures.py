import chess
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pawnbridge.game import Action, TimeControl
from pawnbridge.lights import Light
from pawnbridge.sensing.reading import Reading, Senses
from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.table.gestures import GestureDetector, KinglessPosition
from tests.rig.games import generated_game, moves_of
from tests.table.seating import Puppet, seated


@pytest.mark.parametrize(
    ("squares", "hold_ms", "acted"),
    [
        ((chess.D4, chess.E4), 2500, [Action.OFFER_DRAW]),
        ((chess.D4, chess.E5), 2500, [Action.RESIGN]),
        ((chess.E4, chess.D5), 2500, []),  # nobody can claim a win
        ((chess.D4, chess.E5), 1000, []),
        ((chess.D4, chess.F4), 2500, []),
    ],
)
async def test_the_kings_speak_for_the_player(home, squares, hold_ms, acted):
    opponent = Puppet(home)
    async with seated(home, opponent) as seat:
        await seat.kings_to(*squares, hold_ms)
    assert (opponent.acted, opponent.asked) == (acted, [])


async def test_a_king_on_a_square_that_it_could_move_to_makes_no_move(home):
    moves, board = moves_of("e4 e5"), VirtualBoard(fast=True)
    for move in moves:
        board.put(move.to_square, board.lift(move.from_square))
    opponent = Puppet(home, moves, draw_offer=chess.BLACK)
    async with seated(home, opponent, board) as seat:
        await seat.kings_to(chess.E2, chess.E3)
        assert (opponent.acted, opponent.asked) == ([Action.ACCEPT_DRAW], [])
        await seat.move("e1e2")
    assert opponent.asked == [chess.Move.from_uci("e1e2")]


async def test_yes_takes_up_a_game_that_was_put_aside(home):
    async with seated(home, Puppet(home)) as seat:
        seat.table.put_aside()
        await seat.kings_to(chess.D4, chess.E4)
        assert not seat.table.view().aside


@settings(max_examples=150)
@given(st.integers(), st.integers(0, 150), st.sampled_from(Senses), st.data())
def test_pieces_that_fall_and_come_back_make_no_gesture_that_the_opponent_sees(seed, length, senses, data):
    """Both kings are among the fallen, and any one piece may be put on a wrong square for a while."""
    board = chess.Board()
    for move in generated_game(seed % 20, length):
        board.push(move)
    kingless, gestures, now = KinglessPosition.of(board, senses, False), GestureDetector(), 0

    def see():
        nonlocal now
        for _ in range(2):
            now += 5000
            is_complete = gestures.see(Reading(now, senses.view(board)), [kingless])
            assert not (is_complete and gestures.pair)

    others = data.draw(st.sets(st.sampled_from(list(board.piece_map())), max_size=2))
    empty = list(chess.SquareSet(~board.occupied & chess.BB_ALL))
    fallen = {}
    for square in data.draw(st.permutations(sorted(others | set(chess.SquareSet(board.kings))))):
        fallen[square] = board.remove_piece_at(square)
        see()
    for square in data.draw(st.permutations(list(fallen))):
        for wrong in data.draw(st.lists(st.sampled_from(empty), max_size=2)):
            board.set_piece_at(wrong, fallen[square])
            see()
            board.remove_piece_at(wrong)
        board.set_piece_at(square, fallen[square])
        see()
    assert not gestures.homes


async def stand_kings(seat, white_square, black_square):
    kings = [seat.board.lift(square) for square in (chess.E1, chess.E8)]
    for square, king in zip((white_square, black_square), kings, strict=True):
        await seat.board.wait(400)
        seat.board.put(square, king)
    await seat.board.wait(400)


async def test_the_lights_say_that_a_gesture_is_seen_and_then_that_it_counted(home):
    homes = dict.fromkeys((chess.E1, chess.E8), Light.TO)
    async with seated(home, Puppet(home)) as seat:
        await stand_kings(seat, chess.D4, chess.E5)
        assert seat.board.lit == dict.fromkeys((chess.D4, chess.E5), Light.OFFER)
        assert seat.table.view().words == "Leave the kings there to resign."
        await seat.until(lambda: seat.board.lit == homes | dict.fromkeys((chess.D4, chess.E5), Light.WIN))
        assert not seat.playing.done()  # the result is yet to be seen


async def test_a_gesture_whose_meaning_changes_while_it_is_held_does_nothing(home):
    opponent = Puppet(home, draw_offer=chess.BLACK)
    async with seated(home, opponent) as seat:
        await stand_kings(seat, chess.D4, chess.E4)
        opponent.sheet.update(draw_offer=None)
        await seat.until(lambda: seat.board.lit.get(chess.D4) == Light.ERROR)
    assert opponent.acted == []


@pytest.mark.parametrize(
    ("up_ms", "clock", "aside"),
    [(2500, None, True), (1200, None, False), (2500, TimeControl(600_000, 0), False)],
)
async def test_holding_both_kings_up_puts_an_untimed_game_aside(home, up_ms, clock, aside):
    opponent = Puppet(home, time_control=clock)
    async with seated(home, opponent) as seat:
        await seat.hold_kings(up_ms)
        assert seat.table.view().aside == aside
    assert (opponent.acted, opponent.asked) == ([], [])


async def test_kings_that_are_slow_to_find_their_squares_make_that_gesture_only(home):
    opponent = Puppet(home)
    async with seated(home, opponent) as seat:
        await seat.kings_to(chess.D4, chess.E4, up_ms=3000)
        assert (opponent.acted, seat.table.view().aside) == ([Action.OFFER_DRAW], False)


@pytest.mark.parametrize("idea", ["g1f3", "e1e2"])
async def test_an_idea_need_not_be_taken_back_to_take_the_game_up(home, idea):
    moves, board = moves_of("e4 e5"), VirtualBoard(fast=True)
    for move in moves:
        board.put(move.to_square, board.lift(move.from_square))
    opponent = Puppet(home, moves)
    async with seated(home, opponent, board) as seat:
        seat.table.put_aside()
        await seat.move(idea)
        await seat.kings_to(chess.A4, chess.B4)
        assert not seat.table.view().aside and "kings back" not in seat.table.view().words
    assert (opponent.acted, opponent.asked) == ([], [])
