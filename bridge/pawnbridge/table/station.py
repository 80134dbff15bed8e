"""The board as the table knows it: what it last said, and what it was last told."""

from collections.abc import Callable
from dataclasses import replace

import chess

from pawnbridge.boards.base import Battery, Board, BoardEvent, Connected, Disconnected, MovesChecked
from pawnbridge.events import BoardStatus
from pawnbridge.game import Game, Ply
from pawnbridge.lights import Picture
from pawnbridge.sensing.reading import Reading


class Station:
    def __init__(self, board: Board, tell: Callable[[BoardStatus], None]) -> None:
        self.board = board
        self.status = BoardStatus() if board.has_pieces else None
        self.connection: Connected | None = None
        self.reading: Reading | None = None
        self._tell = tell
        self._is_fresh = False
        self._checked: tuple[Ply, ...] | None = None
        self._followed: tuple[Game | None, bool] = (None, False)
        self._shown: Picture | None = None
        self._asked_for_ms: int | None = None

    @property
    def is_read(self) -> bool:
        return self.reading is not None or not self.board.has_pieces

    @property
    def is_sensing(self) -> bool:
        """Whether `reading` is how the pieces stand now."""
        return self._is_fresh

    def take(self, event: BoardEvent) -> bool:
        """Returns False for a reading that only repeats the last one, and that nobody waited for."""
        match event:
            case Reading():
                is_same = self._is_fresh and self.reading and self.reading.squares == event.squares
                is_awaited = self._asked_for_ms is not None and event.t_ms >= self._asked_for_ms
                self.reading, self._is_fresh = event, True
                if is_awaited:
                    self._asked_for_ms = None
                return is_awaited or event.after_gap or not is_same
            case Connected():
                self.connection, self._asked_for_ms = event, None
                self._update(lambda status: replace(status, name=event.name, connected=True, trouble=""))
            case Disconnected():
                self._is_fresh = False
                self._update(lambda status: replace(status, connected=False, trouble=event.why))
            case Battery():
                self._update(lambda status: replace(status, battery=event))
            case MovesChecked():
                self._checked, self._shown = event.plies, None  # it may have lit a move by itself
        return True

    def _update(self, change: Callable[[BoardStatus], BoardStatus]) -> None:
        if self.status and (status := change(self.status)) != self.status:
            self.status = status
            self._tell(status)

    def agrees_with(self, game: Game) -> bool:
        """False while the board's own check of these moves is awaited."""
        checks = self._is_fresh and self.connection and self.connection.checks_moves
        return not checks or not game.plies or self._checked == game.plies

    def differences(self, position: chess.Board, turned: bool) -> dict[chess.Square, str]:
        if not (self._is_fresh and self.connection and self.reading):
            return {}
        seen = self.reading.squares[::-1] if turned else self.reading.squares
        expected = self.connection.senses.view(position)
        return {square: seen[square] for square in chess.SQUARES if seen[square] != expected[square]}

    def follow(self, game: Game | None, turned: bool = False) -> None:
        if game is not self._followed[0] or turned != self._followed[1]:
            if game is None:
                self._checked = None
            self._followed = (game, turned)
            self.board.follow(game, turned)

    def show(self, picture: Picture) -> None:
        if picture != self._shown:
            self._shown = picture
            self.board.show(picture)

    def read_at(self, t_ms: int | None) -> None:
        if t_ms is not None and t_ms != self._asked_for_ms:
            self._asked_for_ms = t_ms
            self.board.read_at(t_ms)
