"""Plays a game through both bridges and both firmwares, and checks the LEDs at every move."""

import chess

from pawnbridge.events import Changed, Moved
from pawnbridge.game import forced_outcome
from pawnbridge.lights import Light
from pawnbridge.simulation.demo import Demo


def expected_lights(before, move):
    """Worked out from what the move changes, and so independently of the host's and the board's pictures."""
    after = before.copy(stack=False)
    after.push(move)
    lights = {}
    for square in chess.SQUARES:
        was, now = before.color_at(square), after.color_at(square)
        if was != now:
            lights[square] = {before.turn: Light.FROM, None: Light.TO, after.turn: Light.REMOVE}[was]
    if after.is_check():
        lights[after.king(after.turn)] = Light.CHECK
    return lights


async def play_and_check(script):
    """Returns the finished game."""
    unchecked, untouched, lit_by_board, lit_for_hand = {}, {}, [], []

    def emit(color, event):
        side = demo.sides[0 if color else 1] if len(demo.sides) == 2 else None
        if isinstance(event, Moved) and not event.local:
            unchecked[color] = untouched[color] = True
        elif isinstance(event, Changed) and unchecked.get(color) and not side.table.view().checking:
            unchecked[color] = False
            lit_by_board.append(dict(side.board.lit))

    def watch_hand(side):
        lift = side.board.lift

        def watched_lift(square):
            if untouched.pop(side.color, False):
                lit_for_hand.append(dict(side.board.lit))
            return lift(square)

        side.board.lift = watched_lift

    demo = Demo(script, True, emit)
    async with demo.set_up():
        for side in demo.sides:
            watch_hand(side)
        game = await demo.play()
        board, expected = chess.Board(), []
        for move in script.moves:
            if forced_outcome(board):
                break
            expected.append(expected_lights(board, move))
            board.push(move)
        assert lit_by_board == expected
        assert lit_for_hand == expected
        for side in demo.sides:
            entry = side.bridge.home.games.find(None)
            assert side.bridge.home.games.load(entry).replayed().move_stack == board.move_stack
            if game.outcome.result != "*":
                assert (entry.closed, entry.heading.outcome) == (True, game.outcome)
            assert side.board.pieces.board_fen() == board.board_fen()
    assert game.outcome.result == (forced_outcome(board) or script).result
    return game
