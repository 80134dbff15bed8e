"""What a LiveChess client sees of a board: its pieces by name, and the moves since the client's set-up."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

import chess

from pawnbridge.errors import Refused
from pawnbridge.game import Action, Game
from pawnbridge.opponents.base import Opponent, OpponentListener
from pawnbridge.pawnshake.movecode import make_ply
from pawnbridge.sensing.reading import EMPTY, Senses
from pawnbridge.start import Start
from pawnbridge.store.games import new_game_id
from pawnbridge.table.table import Table

IN_USE = "A program for DGT boards is playing on this board. Close it first."


class ClientGame(Opponent):
    """Both sides' moves, for a client that keeps the game itself. None is stored or taken back."""

    keeps_table = IN_USE

    def __init__(self, start: Start, hold_s: float) -> None:
        self.game = Game(new_game_id(), None, "White", "Black").starting_at(start)
        self.game_id = self.game.id
        self.hold_ms = round(1000 * hold_s)
        self._emit: Callable[[Game], None] = lambda _: None

    async def run(self, listener: OpponentListener) -> None:
        self._emit = listener.emit
        self._emit(self.game)
        await asyncio.Event().wait()

    def move(self, move: chess.Move) -> None:
        self.game = replace(self.game, plies=(*self.game.plies, make_ply(self.game.position(), move)))
        self._emit(self.game)

    def act(self, action: Action) -> None:
        raise Refused(IN_USE)


class PieceFollower:
    """Most boards do not know their pieces. This names them by where each was lifted from."""

    def __init__(self, table: Table) -> None:
        self.is_flipped = False
        self._table = table
        self._pieces = chess.BaseBoard()
        self._lifted: list[tuple[chess.Square, chess.Piece]] = []
        self._basis: object = None
        self._placement = chess.BaseBoard.empty().board_fen()

    def placement(self) -> str:
        """The first field of a FEN. It must be asked after each reading."""
        state, session = self._table.board_state, self._table.session
        if not (state.reading and state.connection):
            return self._placement
        basis = (state.reading.squares, state.turned, session and session.game and session.game.plies)
        if basis != self._basis:
            self._basis = basis
            self._follow(state.reading.squares, state.connection.senses)
            self._placement = self._pieces.board_fen()
        return self._placement

    def _follow(self, squares: str, senses: Senses) -> None:
        state, session = self._table.board_state, self._table.session
        start = senses.view(chess.BaseBoard())
        if session and session.game:
            self.is_flipped = state.turned
        elif senses is not Senses.OCCUPANCY and squares in (start, start[::-1]):
            self.is_flipped = squares != start
        seen = squares[::-1] if self.is_flipped else squares
        if senses is Senses.IDENTITY:
            self._pieces.set_piece_map(
                {at: chess.Piece.from_symbol(it) for at, it in enumerate(seen) if it in "PNBRQKpnbrqk"}
            )
            return
        for known in (*([session.position()] if session else []), chess.Board()):
            if senses.view(known) == seen:
                self._pieces, self._lifted = chess.BaseBoard(known.board_fen()), []
                return
        for at, piece in self._pieces.piece_map().items():
            if senses.symbol(piece) != seen[at]:
                self._pieces.remove_piece_at(at)
                self._lifted.append((at, piece))
        for at in chess.SQUARES:
            if seen[at] != EMPTY and not self._pieces.piece_at(at) and self._lifted:
                # Of two pieces in the air, the one that stood here was captured.
                latest = self._lifted[-2:]
                lifted = next((each for each in reversed(latest) if each[0] != at), latest[-1])
                self._lifted = [each for each in self._lifted if each is not lifted and each[0] != at]
                self._pieces.set_piece_at(at, lifted[1])
