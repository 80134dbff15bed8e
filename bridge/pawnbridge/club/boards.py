"""A board of the club: how it is doing, and which number it had before a restart."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import chess

from pawnbridge.boards.base import Board
from pawnbridge.boards.discovery import AwaitedBoard, media_for, open_board
from pawnbridge.boards.links.serial import SHARED_SERIAL_NUMBERS, describe_port
from pawnbridge.club.scores import RoundScores
from pawnbridge.errors import Refused
from pawnbridge.recognition import NEAR_SQUARES, squares_apart
from pawnbridge.store.home import Home
from pawnbridge.store.rounds import KnownBoard, RoundGame
from pawnbridge.store.serving import is_simulated, may_be_same_board
from pawnbridge.support.text import printable
from pawnbridge.table.table import Table

MAX_BOARDS = 100
OUT_OF_STEP_S = 5  # longer than a move takes to make
CONNECTING_S = 10
REST_S = 0.6
MAX_REST_WAIT_S = 3
SILENT, OUT_OF_STEP = "silent", "out of step"


@dataclass(eq=False)
class ClubBoard:
    name: str  # as --board gave it
    table: Table
    number: int
    serial: str = ""
    is_settled: bool = False  # its number is final
    is_asking: bool = False  # its reader wants to be told which move was made
    flag: str = ""  # SILENT or OUT_OF_STEP
    words: str = ""  # why, or what the players should do
    stirred: asyncio.Event = field(default_factory=asyncio.Event)  # it may have another game to record
    _added_at: float = field(default_factory=time.monotonic)
    _in_step_at: float = field(default_factory=time.monotonic)
    _progress: object = None

    def look(self) -> None:
        """Brings `flag` and `words` up to date."""
        table, now = self.table, time.monotonic()
        state, game = table.board_state, table.game
        if table.board.has_pieces and not state.is_sensing:
            why = table.problem or (state.status.trouble if state.status else "")
            self.flag = SILENT if why or now > self._added_at + CONNECTING_S else ""
            self.words, self._in_step_at = why or "Connecting…", now
            return
        progress = game and (game.id, len(game.plies))
        if progress != self._progress or table.is_in_step:
            self._progress, self._in_step_at = progress, now
        is_lost = bool(game and not game.outcome) and now > self._in_step_at + OUT_OF_STEP_S
        self.flag = OUT_OF_STEP if is_lost or table.problem else ""
        self.is_asking = bool(table.next_step.choices)
        self.words = table.problem or (table.next_step.words if is_lost or self.is_asking or not game else "")

    async def until_at_rest(self, position: chess.Board) -> None:
        """A reader catches up from its first reading, which must not be of a piece in somebody's hand."""
        state, deadline = self.table.board_state, time.monotonic() + MAX_REST_WAIT_S
        while state.reading and squares_apart(self.table, position) and time.monotonic() < deadline:
            before = state.reading.squares
            await asyncio.sleep(REST_S)
            if state.reading.squares == before:
                return

    async def read_serial(self) -> None:
        """The board's own serial number, or else that of its USB adapter."""
        board = self.table.board
        own = getattr(getattr(board.present, "driver", None), "serial_number", None)
        port = None if own or not board.place else await asyncio.to_thread(describe_port, board.place)
        self.serial = own or (
            port.serial_number or "" if port and port.serial_number not in SHARED_SERIAL_NUMBERS else ""
        )


async def check_names(home: Home, names: Sequence[str]) -> None:
    if not 1 <= len(names) <= MAX_BOARDS:
        raise Refused(f"Name from 1 to {MAX_BOARDS} boards.")
    for index, name in enumerate(names):
        if len(names) > 1 and name.strip().casefold() in ("auto", ""):
            raise Refused("With several boards, name each one by its port or its Bluetooth name.")
        if any(may_be_same_board(name, other) for other in names[:index]):
            raise Refused(f"The board {printable(name)} is named twice. Name each board once.")
        if not (is_simulated(name) or media_for(name)):
            await open_board(name, home)  # which says what is wrong with the name


async def awaited_board(home: Home, name: str) -> Board:
    """One that is missing holds up no other, and may be plugged in later."""
    if is_simulated(name):
        return await open_board(name, home)
    return AwaitedBoard(lambda: open_board(name, home, wait=False), "")


def numbers_for(names: Sequence[str], known: dict[int, KnownBoard]) -> list[int]:
    """A name that is known keeps its number, and the others take the free numbers in order."""
    left, numbers = dict(known), []
    for name in names:
        same = (n for n, each in left.items() if each.name == name or may_be_same_board(each.name, name))
        numbers.append(number := next(same, 0))
        left.pop(number, None)
    free = iter([number for number in range(1, len(names) + 1) if number not in numbers])
    return [number or next(free) for number in numbers]


def own_number(board: ClubBoard, scores: RoundScores, taken: set[int]) -> int | None:
    """Ports may change their names in a restart. So a serial number counts for more than the name, and so
    does a position that fits only another board's game. None if nothing fits."""
    known = scores.round.boards
    same = [number for number, each in known.items() if board.serial and each.serial == board.serial]
    if len(same) == 1 and same[0] not in taken:
        return same[0]

    def apart(number: int) -> int:
        games = scores.on_board(number)
        entry = scores.open_game(number) or (games[-1] if games else RoundGame(number))
        return squares_apart(board.table, scores.game(entry).position())

    own = apart(board.number)
    if not own or not board.table.board.has_pieces:
        return board.number
    playing = {entry.board for entry in scores.round.games if scores.is_under_way(entry)}
    fitting = [number for number in playing - taken - {board.number} if apart(number) <= NEAR_SQUARES // 2]
    # A board that is only a few plies on may stand like its neighbour, in the same opening.
    if own <= NEAR_SQUARES:
        return board.number
    return min(fitting, key=apart) if fitting else None
