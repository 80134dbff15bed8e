"""The Square Off Pro. Its messages are text: number#body*."""

import re
from collections.abc import Sequence

import chess

from pawnbridge.boards.links.ble import NORDIC_UART
from pawnbridge.boards.links.spec import LinkSpec
from pawnbridge.boards.vendors.driver import Driver, LedType, Report, Reporting, SensedPosition, in_order
from pawnbridge.boards.vendors.leds import lit_on_beat
from pawnbridge.game import Game
from pawnbridge.lights import Picture
from pawnbridge.sensing.reading import EMPTY, Senses

NEW_GAME = b"14#1*"
BY_FILE = tuple(chess.square(file, rank) for file in range(8) for rank in range(8))
RESULT_SIGNALS = {"1-0": b"27#wt*", "0-1": b"27#bl*", "1/2-1/2": b"27#dw*"}
MAX_MESSAGE_CHARS = 80
_BOARD = re.compile(r"30#([01]{64})\Z")
_EVENT = re.compile(r"(?<![0-9])0#([a-h][1-8])([a-z])\Z")


class SquareOff(Driver):
    kind = "squareoff"
    title = "Square Off Pro"
    link_spec = LinkSpec(gatt=NORDIC_UART, ble_names="Square ?Off")
    reporting = Reporting.EVENTS
    probe = position_request = b"30#R*"
    senses = Senses.OCCUPANCY
    leds = LedType.SQUARES
    scan_ms = 100
    write_gap_ms = 100

    def reset(self) -> None:
        self._buffer = ""
        self._squares: list[str] | None = None

    def greet(self) -> Sequence[bytes]:
        return NEW_GAME, self.position_request

    def feed(self, data: bytes) -> list[Report]:
        *messages, rest = (self._buffer + data.decode("latin-1")).split("*")
        self._buffer = rest[-MAX_MESSAGE_CHARS:]
        reports: list[Report] = []
        for message in messages:
            if board := _BOARD.search(message):
                self._squares = list(in_order(("x" if bit == "1" else EMPTY for bit in board[1]), BY_FILE))
                reports.append(SensedPosition("".join(self._squares)))
            elif (event := _EVENT.search(message)) and self._squares:
                self._squares[chess.parse_square(event[1])] = EMPTY if event[2] == "u" else "x"
                reports.append(SensedPosition("".join(self._squares), whole=False))
        return reports

    def paint(self, picture: Picture, beat: int) -> Sequence[bytes]:
        return (f"25#{''.join(map(chess.square_name, lit_on_beat(picture, beat)))}*".encode(),)

    def announce(self, game: Game) -> bytes:
        return RESULT_SIGNALS.get(game.outcome.result, b"") if game.outcome else b"27#ck*"
