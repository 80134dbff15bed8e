"""One game at the table: keeps the opponent's game and the move reader in step."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import chess

from pawnbridge.errors import Refused
from pawnbridge.events import Invite, Notice, Presence, TableEvent
from pawnbridge.game import Game, Outcome, Ply, shared_length
from pawnbridge.opponents.base import MoveFailed, Opponent, OpponentEvent
from pawnbridge.sensing.findings import Finding, Made, ResultShown, Rewound, SetUpAgain
from pawnbridge.sensing.habits import ReaderOptions
from pawnbridge.sensing.reader import MoveReader
from pawnbridge.sensing.reading import Reading
from pawnbridge.table.reporter import Reporter
from pawnbridge.table.station import Station
from pawnbridge.table.watch import Watch

TraceLog = Callable[[dict[str, Any]], None]


@dataclass
class _Outgoing:
    """The player's move, from when it is made until it shows in the game."""

    after: tuple[Ply, ...]
    move: chess.Move
    handed_over: bool = False
    failing: bool = False


class Sitting:
    """The opponent's events wait in a queue, which is emptied before any reading
    or command is looked at, so a move is never played in a position that has already gone."""

    def __init__(
        self,
        opponent: Opponent,
        watch: Watch,
        station: Station,
        habits: ReaderOptions,
        tell: Callable[[TableEvent], None],
        wake: Callable[[], None],
        trace: TraceLog | None,
    ) -> None:
        self.opponent, self.watch = opponent, watch
        self.game: Game | None = None
        self.reader: MoveReader | None = None
        self.presence = Presence(True)
        self.invite = Invite("")
        self.ended_at: float | None = None  # on the event loop's clock
        self.at_rest = asyncio.Event()  # the game is over, and its last move stands on the board
        self._station, self._habits, self._tell, self._wake, self._trace = station, habits, tell, wake, trace
        self._carried_out: int | None = None  # the ply count at which board and reader last agreed
        self._inbox: deque[OpponentEvent] = deque()
        self._reporter = Reporter(tell)
        self._outgoing: _Outgoing | None = None
        self._reader_is_current = True
        self._aligned: tuple[Ply, ...] = ()  # the reader is known to hold these, so they need no comparing
        self._set_up: tuple[str, chess.Color | None] = (chess.STARTING_FEN, None)
        self._pieces_stand = asyncio.Event()

    def emit(self, event: OpponentEvent) -> None:
        self._inbox.append(event)
        self._wake()

    async def pieces_ready(self, fen: str, color: chess.Color | None = None) -> None:
        self._set_up, self.reader = (fen, color), None
        self._pieces_stand.clear()
        self._wake()
        await self._pieces_stand.wait()

    @property
    def is_being_checked(self) -> bool:
        """Whether the board's own check of the last move is awaited. No reply is sent before it."""
        game = self._followed_game()
        return game is not None and not self._station.agrees_with(game)

    @property
    def is_carried_out(self) -> bool:
        return self.reader is not None and self._carried_out == len(self.reader.position.move_stack)

    @property
    def owes_last_move(self) -> bool:
        """Whether the opponent's move is yet to be carried out."""
        game = self.game
        is_theirs = bool(game and game.plies and not game.is_local(len(game.plies)))
        return is_theirs and self.reader is not None and not self.is_carried_out

    @property
    def move_is_failing(self) -> bool:
        return self._outgoing is not None and self._outgoing.failing

    @property
    def can_move(self) -> bool:
        game = self.game
        return bool(game and not game.outcome and not self._outgoing and game.is_local(len(game.plies) + 1))

    def position(self, *, history: bool = False) -> chess.Board:
        """The position that should stand on the board."""
        if self.game is None:
            return chess.Board(self._set_up[0])
        position = self.game.replayed() if history else self.game.position()
        if self._outgoing:
            position.push(self._outgoing.move)
        return position

    def touch(self) -> None:
        """The player did something. If that comes after an idle hour, it may well be tidying up."""
        self._catch_up()
        self._put_aside_if_idle()
        self.watch.touch()

    def put_aside(self) -> None:
        if self.game is None or self.game.outcome or not self._station.board.has_pieces:
            raise Refused("Only a game that is under way on a board can be put aside.")
        self.watch.aside, self.watch.trusted, self.reader = True, None, None

    def take_up(self) -> None:
        self.watch.aside = False

    def see(self, reading: Reading) -> None:
        self._catch_up()
        if self.reader:
            self._act_on(self.reader.see(reading))

    def enter(self, move: chess.Move) -> None:
        """Takes a move from the keyboard or the page."""
        if not self.can_move or not self.position().is_legal(move):
            raise Refused("That move cannot be played now.")
        if self.reader and self.reader.question and move in self.reader.question.moves:
            self._act_on(self.reader.answer(move))
        else:
            self._play(move)

    def step(self, may_read: bool) -> None:
        self._catch_up()
        self._put_aside_if_idle()
        if may_read and not self.reader and not self.watch.aside:
            self._start_reading()
        self._send()
        self._catch_up()
        game, reader = self.game, self.reader
        self._station.follow(self._followed_game(), bool(reader and reader.turned))
        if game:
            self._reporter.report(game, may_start=self._station.is_read and self.presence.here)
        if reader and reader.in_sync:
            self._carried_out = len(reader.position.move_stack)
            self.watch.trusted = game.id if game else None
        if not self._station.board.has_pieces or (reader and reader.is_ready):
            self._pieces_stand.set()
        if game and game.outcome:
            self.ended_at = self.ended_at or asyncio.get_running_loop().time()
            if may_read and not self.is_being_checked and not self.owes_last_move:
                self.at_rest.set()

    def _followed_game(self) -> Game | None:
        return self.game if self.reader and self.game and self.game.color is not None else None

    def _put_aside_if_idle(self) -> None:
        game, watch = self.game, self.watch
        if not watch.is_idle or watch.aside or not self._station.board.has_pieces:
            return
        if game and game.color is not None and not game.time_control and not game.outcome:
            self.put_aside()
            self._tell(Notice("Nothing has moved for an hour, so the game was put aside."))

    def _start_reading(self) -> None:
        board, reading = self._station.connection, self._station.reading
        if board and reading and self._station.is_sensing:
            self.reader = MoveReader(
                self.position(history=True),
                self.game.color if self.game else self._set_up[1],
                board.senses,
                board.scan_ms,
                self._habits,
                rewinds=self.game is not None and self.opponent.rewinds,
                rested=self.game is None or self.watch.trusted != self.game.id,
                log=self._trace if self.game else None,
            )
            self._carried_out, self._aligned = None, self.game.plies if self.game else ()
            self.see(replace(reading, after_gap=False))

    def _catch_up(self) -> None:
        """Takes in all that the opponent has said, and brings the reader to the same position."""
        self._empty_inbox()
        while not self._reader_is_current:
            self._reader_is_current = True
            self._act_on(self._realign_reader())

    def _send(self) -> None:
        outgoing = self._outgoing
        if outgoing and not outgoing.handed_over and not self.is_being_checked:
            outgoing.handed_over = True
            self._ask(lambda: self.opponent.move(outgoing.move))

    def _empty_inbox(self) -> None:
        while self._inbox:
            match event := self._inbox.popleft():
                case Game():
                    self._take_snapshot(event)
                case MoveFailed():
                    self._take_failure(event)
                case Presence():
                    if event != self.presence:
                        self.presence = event
                        self._tell(event)
                case _:
                    if isinstance(event, Invite):
                        self.invite = event
                    self._tell(event)

    def _take_snapshot(self, game: Game) -> None:
        if self.game is None:
            self.reader, self.invite = None, Invite("")
            self.watch.touch()
        elif self.game.plies != game.plies:
            self._reader_is_current = False
            if shared_length(self.game.plies, game.plies) < len(self.game.plies):
                self.watch.trusted = self._carried_out = None
        self.game = game
        if self._outgoing and (game.outcome or self._outgoing.after != game.plies):
            self._outgoing, self._reader_is_current = None, False
        self._reporter.report(game)

    def _take_failure(self, failure: MoveFailed) -> None:
        self._tell(Notice(failure.why))
        if self._outgoing and failure.retrying:
            self._outgoing.failing = True
        else:
            self._outgoing, self._reader_is_current = None, False
            self.watch.trusted = self._carried_out = None

    def _realign_reader(self) -> list[Finding]:
        if self.reader is None:
            return []
        plies = self.game.plies if self.game else ()
        same, self._aligned = shared_length(self._aligned, plies), plies
        known = self.reader.position.move_stack[same:]
        wanted = [ply.move for ply in plies[same:]]
        wanted += [self._outgoing.move] if self._outgoing else []
        if shared_length(known, wanted) < len(known) or len(wanted) > len(known) + 1:
            return self.reader.follow(self.position(history=True))
        return self.reader.play(wanted[-1]) if len(wanted) > len(known) else []

    def _act_on(self, findings: list[Finding]) -> None:
        if any(isinstance(finding, Rewound) for finding in findings):
            self._aligned = ()
        for finding in findings:
            if self.game is None or self.game.outcome:
                # Before the game the pieces are led back. After it they are free to go.
                self._reader_is_current &= self.game is not None
                return
            match finding:
                case Made(move=move):
                    self.watch.trusted = self.game.id
                    self._play(move)
                case Rewound(ply_count=count):
                    self._rewind(count)
                    if len(self.game.plies) != count:
                        return  # what follows was read in a position that the game has not gone back to
                case ResultShown(result=result):
                    self._conclude(Outcome(result, "kings in the centre"))
                case SetUpAgain():
                    self._conclude(Outcome("*", "pieces set up again"))

    def _play(self, move: chess.Move) -> None:
        self._reader_is_current = False
        if self.game and self.can_move and self.position().is_legal(move):
            self._outgoing = _Outgoing(self.game.plies, move)
            self._send()

    def _rewind(self, ply_count: int) -> None:
        self._outgoing, self._reader_is_current = None, False
        self._ask(lambda: self.opponent.rewind(ply_count))

    def _conclude(self, outcome: Outcome) -> None:
        if self.game and self.game.color is None:
            self._ask(lambda: self.opponent.conclude(outcome))

    def _ask(self, request: Callable[[], None]) -> None:
        try:
            request()
        except Refused as refusal:
            self._inbox.append(MoveFailed(str(refusal)))
        self._empty_inbox()
