"""Setting up a game's position on a free board puts that game on it."""

import asyncio
from contextlib import suppress

import chess

from pawnbridge.bridge import Bridge
from pawnbridge.errors import PawnbridgeError
from pawnbridge.game import Game
from pawnbridge.sensing.reading import Senses
from pawnbridge.table.states import TableState
from pawnbridge.table.table import Table

POLL_S = 1
STILL_POLLS = 5  # pieces that are being put back after a game pass through other positions

_FREE = (TableState.IDLE, TableState.ENDED)


async def take_up_by_position(bridge: Bridge, table: Table) -> None:
    """Until cancelled. Only a position that hands have made counts, not one that a game has left."""
    left, last, polls = None, None, 0
    while True:
        await asyncio.sleep(POLL_S)
        board = table.board_state
        squares = board.reading.squares if board.reading and board.is_sensing else None
        if table.state_of_game not in _FREE or left is None:
            left = squares
        last, polls = squares, polls + 1 if squares == last else 0
        if polls == STILL_POLLS and squares and squares != left and board.connection:
            left = ""
            with suppress(PawnbridgeError):
                if game := _only_match(bridge, squares, board.connection.senses):
                    await bridge.play(table, game.id)
                    if not game.time_control:
                        table.confirm_next_move()  # the pieces may have got there by chance


def _only_match(bridge: Bridge, squares: str, senses: Senses) -> Game | None:
    dead = {chess.parse_square(name.lower()) for name in bridge.home.settings.dead_squares}

    def shows(position: chess.Board) -> bool:
        view = senses.view(position)
        return any(
            all(squares[at] == way[at] or at in dead for at in chess.SQUARES) for way in (view, view[::-1])
        )

    if shows(chess.Board()):
        return None
    connected, matches = bridge.games, []
    for stored in bridge.home.games.entries(open_only=True):
        session = connected.get(stored.id)
        if stored.heading.outcome or (session and session.tables):
            continue
        game = session.game if session and session.game else bridge.home.games.load(stored)
        count = len(game.plies)
        # The opponent's last move may be one that the player has not seen yet.
        counts = [count, count - 1] if count and not game.is_local(count) else [count]
        if any(shows(game.position(each)) for each in counts):
            matches.append(game)
    return matches[0] if len(matches) == 1 else None
