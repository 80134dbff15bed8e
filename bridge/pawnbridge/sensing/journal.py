"""Writes every input of a MoveReader as a line of a trace. docs/reading.md has the format."""

from collections.abc import Callable
from typing import Any

import chess

from pawnbridge.sensing.habits import ReaderOptions
from pawnbridge.sensing.reading import EMPTY, Reading, Senses
from pawnbridge.sensing.track import differing

VERSION = 1
SIDES: dict[str, chess.Color | None] = {"white": chess.WHITE, "black": chess.BLACK, "both": None}

Log = Callable[[dict[str, Any]], None]


def position_keys(position: chess.Board) -> dict[str, Any]:
    keys: dict[str, Any] = {"fen": position.fen()}
    if position.move_stack:
        keys |= {"start_fen": position.root().fen(), "history": [move.uci() for move in position.move_stack]}
    return keys


class Journal:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._squares = EMPTY * 64

    def begin(
        self,
        position: chess.Board,
        local: chess.Color | None,
        senses: Senses,
        scan_ms: int,
        habits: ReaderOptions,
        more: dict[str, object],
    ) -> None:
        side = "both" if local is None else chess.COLOR_NAMES[local]
        self._log(
            {"trace": VERSION, "name": f"{side}-from-ply-{position.ply()}", "senses": senses.value}
            | {"scan_ms": scan_ms, "local": side, **position_keys(position), "live": True, **more}
            | {"patience": habits.patience, "turned": habits.turned}
            | {"dead_squares": [chess.square_name(square) for square in sorted(habits.dead_squares)]}
        )

    def reading(self, reading: Reading) -> None:
        changed = differing(self._squares, reading.squares)
        self._squares = reading.squares
        line = {"t": reading.t_ms, "set": {chess.square_name(at): reading.squares[at] for at in changed}}
        self._log(line | {"gap": True} if reading.after_gap else line)

    def input(self, t_ms: int, key: str, value: object) -> None:
        self._log({"t": t_ms, key: value})
