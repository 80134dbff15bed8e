"""Holds one board, and seats one opponent after another at it."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Self

import chess

from pawnbridge.boards.base import Board, BoardEvent, BoardNotice, ButtonPressed, MoveRejected
from pawnbridge.errors import PawnbridgeError, Refused
from pawnbridge.events import Agreed, Changed, Notice, Presence, Seated, TableEvent, View
from pawnbridge.game import Action, Game
from pawnbridge.lights import turned_round
from pawnbridge.opponents.base import Opponent
from pawnbridge.sensing.habits import ReaderOptions
from pawnbridge.sensing.reading import Reading
from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.simulation.player import Hands
from pawnbridge.store.settings import Settings
from pawnbridge.support.tasks import race
from pawnbridge.table import scenes
from pawnbridge.table.awake import Wakefulness
from pawnbridge.table.custody import Custody
from pawnbridge.table.gestures import Sign
from pawnbridge.table.sitting import Sitting, TraceLog
from pawnbridge.table.station import Station
from pawnbridge.table.watch import Watch
from pawnbridge.table.wishes import Assent, Wish, Wishes, are_pieces_free, wish_for

LAST_MOVE_S = 6  # how long the move that ended a game stays lit, if nobody carries it out
RESULT_S = 3  # how long the result is lit, at least, before a next game or the exit
LEAVE_S = 7  # for both together, as a command exits within 10 s of the end
TICK_S = 1
YES_BUTTONS = ("new game", "clock ok")


class Table:
    """Use it with `async with`. It calls `emit` from the event loop; `emit` must not send commands.

    With `hands`, a virtual board comes with a simulated player who moves its pieces.
    """

    def __init__(
        self,
        board: Board,
        settings: Settings,
        emit: Callable[[TableEvent], None],
        trace: TraceLog | None = None,
        *,
        hands: bool = False,
        custody: Custody | None = None,
    ) -> None:
        self.station = Station(board, emit)
        dead = frozenset(chess.parse_square(name.lower()) for name in settings.dead_squares)
        self._habits = ReaderOptions(settings.patience, settings.turned, settings.show_legal_squares, dead)
        self._emit, self._trace, self._custody = emit, trace, custody
        self._hands = (
            Hands(board, self.view, self._enter) if hands and isinstance(board, VirtualBoard) else None
        )
        self._wishes = Wishes(dead)
        self._wakefulness = Wakefulness()
        self._sitting: Sitting | None = None
        self._finished: Game | None = None
        self._result_until = 0.0
        self._owes_last_move = False  # so it stays lit beside the result, until a piece is moved
        self._turned = False
        self._beckoning = False
        self._step_is_due = False
        self._scene = scenes.DARK

    async def __aenter__(self) -> Self:
        self._failure: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        jobs = [self.station.board.run(self._on_board), self._tick()]
        jobs += [self._hands.run()] if self._hands else []
        self._tasks = [asyncio.create_task(job) for job in jobs]
        for task in self._tasks:
            task.add_done_callback(lambda done: done.cancelled() or self._fail(done.exception()))
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)

    async def play(self, opponent: Opponent, *, aside: bool = False) -> Game | None:
        """Plays one game to its end. Cancelling leaves it resumable."""
        watch = Watch(aside=aside and self.station.board.has_pieces)
        watch.trusted = self._custody.trusted() if self._custody and not aside else None
        sitting = Sitting(opponent, watch, self.station, self._habits, self._emit, self._wake, self._trace)
        self._sitting = sitting
        self._emit(Seated())
        self._wake()
        try:
            if failure := await race(self.failed(), self._play_out(sitting)):
                raise failure
            return sitting.game
        finally:
            self._sitting, self._finished = None, None
            if sitting.ended_at is not None:
                self._finished = sitting.game
                self._owes_last_move = sitting.owes_last_move and not sitting.is_being_checked
                self._result_until = min(_now() + RESULT_S, sitting.ended_at + LEAVE_S)
            self._wakefulness.want(False)
            if self._custody:
                self._custody.release()
            self._step()

    async def _play_out(self, sitting: Sitting) -> None:
        try:
            await sitting.opponent.run(sitting)
        finally:
            self._step()
        if sitting.ended_at is not None:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(sitting.ended_at + LAST_MOVE_S):
                    await sitting.at_rest.wait()

    async def result_seen(self) -> None:
        """Waits until the last game's result has been lit for long enough."""
        if self._scene.picture and self.station.is_sensing:
            await asyncio.sleep(self._result_until - _now())

    async def failed(self) -> BaseException:
        """Waits until something stops this table for good."""
        return await asyncio.shield(self._failure)

    def enter(self, move: chess.Move) -> None:
        """Plays a move that was typed or clicked, which may also answer the reader's question."""
        view = self.view()
        if self._hands and view.can_move and not view.aside and view.position.is_legal(move):
            self._hands.make(view.position, move)
        else:
            self._enter(move)

    def _enter(self, move: chess.Move) -> None:
        seen = self.game
        with self._command() as sitting:
            if seen and sitting.game and seen.plies != sitting.game.plies:
                raise Refused("The position has changed. Look again, and then move.")
            sitting.enter(move)

    def act(self, action: Action) -> None:
        with self._command() as sitting:
            action.require_among(sitting.game.actions if sitting.game else ())
            sitting.opponent.act(action)

    def say(self, text: str) -> None:
        with self._command() as sitting:
            sitting.opponent.say(text)

    def put_aside(self) -> None:
        """Stops reading moves, so that the pieces are free. The opponent's moves still arrive."""
        with self._command() as sitting:
            sitting.put_aside()

    def take_up(self) -> None:
        with self._command() as sitting:
            sitting.take_up()

    def beckon(self, waiting: bool) -> None:
        """Shows on the LEDs that a challenge waits."""
        self._beckoning = waiting
        self._wake()

    @property
    def game(self) -> Game | None:
        """The game under way. Much cheaper than `view`."""
        return self._sitting.game if self._sitting else None

    def view(self) -> View:
        sitting = self._sitting
        reader = sitting.reader if sitting else None
        game = sitting.game if sitting else self._finished
        position = sitting.position() if sitting else game.position() if game else chess.Board()
        return View(
            game=game,
            position=position,
            board=self.station.status,
            presence=sitting.presence if sitting else Presence(True),
            invite=sitting.invite.invite if sitting else "",
            invite_note=sitting.invite.note if sitting else "",
            differences=self.station.differences(position, reader.turned) if reader else {},
            lights=self._scene.picture if self.station.is_sensing else {},
            words=self._scene.words,
            choices=tuple(reader.question.moves) if reader and reader.question else (),
            can_move=bool(sitting and sitting.can_move),
            checking=bool(sitting and sitting.is_being_checked),
            aside=bool(sitting and sitting.watch.aside),
            chats=bool(sitting and game and sitting.opponent.chats),
        )

    @contextmanager
    def _command(self) -> Iterator[Sitting]:
        if not self._sitting or self._failure.done():
            raise Refused("No game is under way.")
        self._wake()
        with self._stopping_on_failure(unless=Refused):
            self._sitting.touch()
            yield self._sitting
        self._step()

    @contextmanager
    def _stopping_on_failure(self, unless: type[Exception] | tuple[()] = ()) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, unless):
                raise
            self._fail(error)

    def _fail(self, error: BaseException | None) -> None:
        if error and not self._failure.done():
            self._failure.set_result(error)

    def _on_board(self, event: BoardEvent) -> None:
        if self._failure.done():
            return
        with self._stopping_on_failure():
            if isinstance(event, MoveRejected):
                raise PawnbridgeError(event.why)
            if isinstance(event, BoardNotice):
                self._emit(Notice(event.text))
            is_yes = isinstance(event, ButtonPressed) and event.name in YES_BUTTONS
            if is_yes and are_pieces_free(self._sitting):
                self._grant(wish_for(Sign.YES, self._sitting, self._beckoning))
            before = self.station.reading
            is_news = self.station.take(event)
            if isinstance(event, Reading):
                self._see(event, is_news, has_moved=before is None or before.squares != event.squares)
            if is_news:
                self._step()

    def _see(self, reading: Reading, is_news: bool, has_moved: bool) -> None:
        sitting, was_gesturing = self._sitting, self._is_gesturing
        self._owes_last_move &= not has_moved
        if sitting and has_moved:
            sitting.touch()
        if is_news and (connection := self.station.connection):
            self._grant(self._wishes.see(reading, connection.senses, sitting, self._beckoning))
        if sitting and not self._is_gesturing:
            sitting.see(replace(reading, after_gap=True) if was_gesturing else reading)

    @property
    def _is_gesturing(self) -> bool:
        return bool(self._wishes.gestures.homes)

    def _grant(self, wish: Wish | None) -> None:
        try:
            if isinstance(wish, Action):
                self.act(wish)
            elif wish is Assent.TAKE_UP:
                self.take_up()
            elif wish:
                self._emit(Agreed())
        except Refused as refusal:
            self._wishes.is_granted = False
            self._emit(Notice(str(refusal)))

    async def _tick(self) -> None:
        """Low time and idleness come with no event."""
        while True:
            await asyncio.sleep(TICK_S)
            if self._sitting:
                self._step()

    def _wake(self) -> None:
        if not self._step_is_due:
            self._step_is_due = True
            asyncio.get_running_loop().call_soon(self._step)

    def _step(self) -> None:
        """Brings the opponent, the reader, the board and the views up to date with each other."""
        self._step_is_due = False
        if self._failure.done():
            return
        with self._stopping_on_failure():
            sitting, gestures = self._sitting, self._wishes.gestures
            if sitting:
                sitting.step(may_read=not gestures.homes)
                game = sitting.game
                if self._custody and game:
                    self._custody.keep(game, sitting.watch)
                self._wakefulness.want(bool(game and game.time_control and not game.outcome))
            else:
                self.station.follow(None)
            reader = sitting.reader if sitting else None
            self._turned = reader.turned if reader else self._turned
            self.station.read_at(reader.deadline if reader and not gestures.homes else gestures.deadline)
            # Only the board itself may light a move that it has yet to check.
            if self.station.board.has_pieces and not (sitting and sitting.is_being_checked):
                self._light()
            self._emit(Changed())
            if self._hands:
                self._hands.nudge()

    def _light(self) -> None:
        sitting = self._sitting
        if self._is_gesturing:
            self._scene = scenes.of_gesture(self._wishes, self._turned)
        elif self._beckoning and are_pieces_free(sitting):
            self._scene = scenes.CHALLENGE
        elif sitting and (sitting.game or _now() >= self._result_until):
            self._scene = scenes.of_sitting(sitting)
        else:
            self._scene = scenes.of_result(self._finished, self._owes_last_move)
        picture = self._scene.picture
        self.station.show(turned_round(picture) if self._turned else picture)


def _now() -> float:
    return asyncio.get_running_loop().time()
