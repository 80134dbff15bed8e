import chess

from pawnbridge.errors import Refused
from pawnbridge.events import Notice
from pawnbridge.game import Outcome
from pawnbridge.opponents.recorder import Recorder
from tests.rig.games import FOOLS_MATE, moves_of
from tests.table.seating import seated


def stored(home, game_id=None):
    game = home.games.load(home.games.find(game_id))
    return [ply.move for ply in game.plies], game.outcome


async def test_moves_put_back_leave_no_trace_and_the_kings_give_the_result(home):
    async with seated(home, Recorder.new(home)) as seat:
        for move in ("g1f3", "g8f6", "b1c3", "c3b1", "a7a6", "a6a7", "g2g3"):
            await seat.move(move)
            await seat.board.wait(3000)
        kings = seat.board.lift(chess.E1), seat.board.lift(chess.E8)
        for square, king in zip((chess.E4, chess.D5), kings, strict=True):
            await seat.board.wait(500)
            seat.board.put(square, king)
        await seat.until(seat.playing.done)
    assert stored(home) == (moves_of("Nf3 Nf6 g3"), Outcome("1-0", "kings in the centre"))


async def test_mate_ends_a_recorded_game(home):
    async with seated(home, Recorder.new(home)) as seat:
        for move in FOOLS_MATE:
            await seat.move(move.uci())
        await seat.playing
    assert stored(home) == (FOOLS_MATE, Outcome("0-1", "checkmate"))


async def test_setting_up_again_keeps_the_game_and_starts_the_next(home):
    moves = moves_of("e4 e5 Nf3 Nc6 Bc4 Bc5 d3 d6")
    async with seated(home, Recorder.new(home)) as seat:
        for move in moves:
            await seat.move(move.uci())
        for move in moves:
            await seat.move(move.uci()[2:] + move.uci()[:2])
        await seat.until(seat.playing.done)
        assert stored(home, (await seat.playing).id) == (moves, Outcome("*", "pieces set up again"))
        await seat.board.wait(3000)
        await seat.move("d2d4")
    assert stored(home) == (moves_of("d4"), None)


async def test_a_game_without_a_move_is_not_kept(home):
    async with seated(home, Recorder.new(home)):
        pass
    assert list(home.games.entries()) == []


async def test_nothing_is_played_on_from_a_takeback_that_was_refused(home):
    class Unyielding(Recorder):
        def rewind(self, ply_count):
            raise Refused("Not this time.")

    async with seated(home, Unyielding.new(home)) as seat:
        for move in ("e2e3", "e3e4"):
            await seat.move(move)
            await seat.board.wait(5000)
        await seat.until(lambda: Notice("Not this time.") in seat.events and "e3" in seat.table.view().words)
    assert stored(home) == (moves_of("e3"), None)
