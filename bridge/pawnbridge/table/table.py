"""One board, and the game that is on it."""

import asyncio
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import chess

from pawnbridge.boards.base import NO_CHESS960, Board, BoardEvent, BoardNotice, ButtonPressed, MoveRejected
from pawnbridge.errors import PawnbridgeError, Refused, explain
from pawnbridge.events import (
    Attached,
    Changed,
    Event,
    HeldMove,
    MoveSeen,
    NextStep,
    Notice,
    Presence,
    Prompt,
    View,
)
from pawnbridge.game import Action, Game, Outcome
from pawnbridge.lights import turned_round
from pawnbridge.opponents.base import IncomingChallenge
from pawnbridge.sensing.reading import Reading
from pawnbridge.session import GameSession, Subscriber
from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.simulation.player import SimulatedPlayer
from pawnbridge.store.home import Home
from pawnbridge.store.resume_state import GRAIN_S, ResumeState
from pawnbridge.support.awake import Wakefulness
from pawnbridge.support.tasks import race
from pawnbridge.table import display
from pawnbridge.table.board_state import BoardState
from pawnbridge.table.gestures import GestureCommands, GestureMeaning, gesture_positions
from pawnbridge.table.idle import IdleWatch
from pawnbridge.table.states import GestureCommand, StateMachine, TableState, Trigger
from pawnbridge.table.tracker import MoveTracker, TraceLog, reader_options

LAST_MOVE_S = 6  # how long the move that ended a game stays lit, if nobody carries it out
RESULT_S = 3  # how long the result is lit, at least, before a next game or the exit
LEAVE_S = 7  # for both together, as a command exits within 10 s of the end
TICK_S = 1
YES_BUTTONS = ("new game", "clock ok")

_GUIDING = (TableState.WAITING, TableState.SETTING_UP)
_READING = (TableState.PLAYING, TableState.RESTING, TableState.LAST_MOVE)


class Table:
    """Made by `Bridge.add_table`. Its commands raise Refused for what is not possible now."""

    def __init__(
        self, home: Home, name: str, on_gesture: Callable[["Table", GestureMeaning], None], *, hands: bool
    ) -> None:
        """`on_gesture` gets the gestures that ask for another game. With `hands`, a virtual board comes
        with a simulated player who moves its pieces."""
        self.name = name
        self.problem = ""  # why the last game or the board stopped
        self.other_game_waits = False  # for the player's move; the LEDs say so
        self.deadline_is_near = False  # for the player's move in any game; the LEDs say that too
        self.is_on_a_screen: Callable[[], bool] = lambda: True  # a daemon knows better
        self.board_state: BoardState
        self._home, self._on_gesture, self._has_hands = home, on_gesture, hands
        self._machine = StateMachine()
        self._tracker: MoveTracker | None = None
        self._watch: IdleWatch | None = None
        self._challenge: IncomingChallenge | None = None
        self._subscribers: list[Subscriber] = []
        self._traces: list[TraceLog] = []
        self._running: asyncio.Task[BaseException] | None = None
        self._player: SimulatedPlayer | None = None
        self._wakefulness = Wakefulness()
        self._pieces_serve = ""  # the game that they were last led to
        self._due: list[Trigger] = []  # fired as soon as the game is in play
        self._reader_basis: object = None  # a new reader is needed when this changes
        self._stored: ResumeState | None = None
        self._display, self._next_step = display.DARK, NextStep("")
        self._result = display.LitResult()
        self._ended_at = 0.0
        self._asked_for_ms: int | None = None
        self._step_is_due = False

    # What there is to see

    @property
    def state(self) -> TableState:
        return self._machine.state

    @property
    def session(self) -> GameSession | None:
        return self._tracker.session if self._tracker else None

    @property
    def game(self) -> Game | None:
        """The game on the table, finished or not. Much cheaper than `view`."""
        return self._tracker.session.game if self._tracker else None

    @property
    def board(self) -> Board:
        return self.board_state.board

    @property
    def is_read(self) -> bool:
        return self.board_state.is_read

    @property
    def is_in_step(self) -> bool:
        """Whether the pieces, if there are any, show the game."""
        reader = self._tracker.reader if self._tracker else None
        return reader is None or (reader.in_sync and not reader.question)

    @property
    def next_step(self) -> NextStep:
        return self._next_step

    @property
    def is_attended(self) -> bool:
        return (self.board.has_pieces and self.board_state.is_sensing) or self.is_on_a_screen()

    @property
    def state_of_game(self) -> TableState:
        """Like `state`, but it looks past a challenge or an offered move."""
        return self._machine.of_game

    @property
    def untouched_s(self) -> float:
        return time.time() - self._watch.touched if self._watch else math.inf

    def require_chess960(self) -> None:
        if (connection := self.board_state.connection) and not connection.knows_chess960:
            raise PawnbridgeError(NO_CHESS960)

    def shows(self, position: chess.Board) -> bool:
        """Whether the pieces stand so, either way round. With no board, they always do."""
        dead = reader_options(self._home.settings).dead_squares
        return not self.board.has_pieces or self.board_state.shows(position, dead)

    def view(self) -> View:
        tracker, session, board = self._tracker, self.session, self.board_state
        reader = tracker.reader if tracker else None
        position = session.position() if session else chess.Board()
        return View(
            game=self.game,
            position=position,
            board=board.status,
            presence=session.presence if session else Presence(True),
            invite=session.invite.invite if session else "",
            invite_note=session.invite.note if session else "",
            differences=board.differences(position) if reader else {},
            lights=self._display.picture if board.is_sensing else {},
            words=self._display.words,
            choices=self._choices(),
            can_move=bool(session and session.can_move),
            checking=bool(tracker and tracker.is_being_checked),
            aside=self._machine.of_game is TableState.ASIDE,
            setting_up=self._machine.of_game is TableState.SETTING_UP,
            set_up_by_kinds=bool(tracker and not reader and tracker.set_up_guide.guidance),
            chats=bool(session and session.can_chat),
            prompt=session.prompt if session else Prompt(),
            held=self._held(),
        )

    def subscribe(self, subscriber: Subscriber) -> None:
        """To the table's own events. It first hears how the board is, and must not send commands."""
        self._subscribers.append(subscriber)
        status = self.board_state.status
        if status and (status.connected or status.trouble):
            subscriber(replace(status, table=self.name))

    def unsubscribe(self, subscriber: Subscriber) -> None:
        self._subscribers.remove(subscriber)

    async def result_seen(self) -> None:
        """Waits until the last move has been shown, and the result lit for long enough."""
        while self._machine.of_game is TableState.LAST_MOVE and not self._has_failed:
            await asyncio.sleep(0.02)
        if self._display.picture and self.board_state.is_sensing:
            await asyncio.sleep(self._result.until - time.monotonic())

    # The board

    async def use(self, board: Board) -> None:
        """Runs this board, in place of any other. The game stays."""
        await self.close()
        self.board_state = BoardState(board)
        self._gestures = GestureCommands(reader_options(self._home.settings).dead_squares, self._meaning_of)
        self._failure: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        self._player = None
        if self._has_hands and isinstance(board, VirtualBoard):
            self._player = SimulatedPlayer(board, self.view, self._enter, self._end_hold, self.take_up)
        if self._tracker:
            must_confirm = self._tracker.must_confirm
            self._track(self._tracker.session).must_confirm = must_confirm
        if not board.has_pieces:
            self._due.clear()
            self._machine.fire(Trigger.TAKE_UP)
        self._running = asyncio.create_task(self._run())
        self.wake()

    async def close(self) -> None:
        """Turns the LEDs off, and frees the port."""
        self._wakefulness.want(False)
        if self._running:
            self._fail(asyncio.CancelledError())
            await asyncio.wait([self._running])

    async def failed(self) -> BaseException:
        """Waits until something stops the board for good. Nothing is read or sent until another `use`."""
        assert self._running
        return await asyncio.shield(self._running)

    @contextmanager
    def tracing(self, log: TraceLog) -> Iterator[None]:
        self._traces.append(log)
        self.wake()
        try:
            yield
        finally:
            self._traces.remove(log)

    async def _run(self) -> BaseException:
        async def failure() -> BaseException:
            return await asyncio.shield(self._failure)

        with self._stopping_on_failure():
            player = [self._player.run()] if self._player else []
            await race(failure(), self.board.run(self._on_board), self._tick(), *player)
        self._fail(PawnbridgeError("The board has stopped. Start again."))
        self.board_state.is_sensing = False
        if isinstance(error := self._failure.result(), Exception):
            self.report(explain(error))
        return error

    async def _tick(self) -> None:
        """Low time and idleness come with no event."""
        while True:
            await asyncio.sleep(TICK_S)
            if self._watch and self._machine.of_game is not TableState.ENDED:
                self._step()
                self._watch.look()

    # The game

    def attach(self, session: GameSession, *, unattended: bool = False) -> None:
        self.detach()
        tracker, self._due = self._track(session), []
        stored = self._home.resume_states.get(session.id) if session.id else ResumeState()
        if unattended and self.board.has_pieces and (stored.aside or stored.is_idle):
            self._due.append(Trigger.PUT_ASIDE if stored.aside else Trigger.IDLE_HOUR)
        if self._pieces_serve not in ("", session.id):
            self._due.append(Trigger.OTHER_PIECES)
        else:
            tracker.trusted, tracker.must_confirm = stored.is_trusted, stored.must_confirm
        if self.board.has_pieces:
            self._pieces_serve = session.id or session.invitation
        self.problem = ""
        self._machine.fire(Trigger.ATTACH)
        session.add_table(self)
        self._tell(Attached())
        self._follow_the_game()
        self.wake()

    def _track(self, session: GameSession) -> MoveTracker:
        self._tracker, self._stored = MoveTracker(session, self.board_state), None
        self._watch = IdleWatch(self._tracker, self.board_state)
        return self._tracker

    def confirm_next_move(self) -> None:
        """The next move that the pieces show is only offered, unless the player has turned that off."""
        tracker, game = self._tracker, self.game
        if tracker and self._home.settings.confirm != "never" and not (game and game.color is None):
            tracker.must_confirm = True

    def detach(self) -> None:
        if self._tracker:
            self._step()
            session, self._tracker, self._watch = self._tracker.session, None, None
            self._machine.fire(Trigger.DETACH)
            session.remove_table(self)
            self.board_state.checked = None
            self.wake()

    def show_challenge(self, challenge: IncomingChallenge | None) -> None:
        self._challenge = challenge
        self.wake()

    def report(self, problem: str, about: GameSession | None = None) -> None:
        if problem != self.problem:
            self.problem = problem
            event = Notice(problem) if problem else Changed()
            self._tell(about.labelled(event) if about else event, of_game=False)

    # The player's commands

    def enter(self, move: chess.Move) -> None:
        """Plays a move that was typed or tapped, which may also answer the reader's question."""
        view = self.view()
        if self._player and view.can_move and not view.aside and view.position.is_legal(move):
            self._player.make(view.position, move)
        else:
            self._enter(move)

    def _enter(self, move: chess.Move) -> None:
        seen = self.game
        with self._command() as tracker:
            if seen and self.game and seen.plies != self.game.plies:
                raise Refused("The position has changed. Look again, and then move.")
            tracker.enter(move)

    def send(self, move: chess.Move | None = None) -> None:
        """Ends the hold of the move that is seen. If `move` is given, it must be that one."""
        with self._command() as tracker:
            held = self._held()
            if not held:
                raise Refused("No move is waiting to be sent.")
            if move not in (None, held.move):
                raise Refused("Another move stands on the board now. Look again.")
            tracker.enter(held.move) if self.state is TableState.OFFERED else tracker.end_hold()

    def _held(self) -> HeldMove | None:
        if self._watch and self._watch.offered:
            return HeldMove(self._watch.offered, None, None)
        return self._tracker.held if self._tracker else None

    def _end_hold(self) -> None:
        """For a lever or a button, which may come before the move has been seen."""
        if self._tracker and not self._is_gesturing:
            self._tracker.end_hold()
            self.wake()

    def act(self, action: Action) -> None:
        with self._command() as tracker:
            tracker.session.act(action)

    def resign_for(self, color: chess.Color) -> None:
        """In a recording, either player may resign, whoever is to move."""
        with self._command() as tracker:
            tracker.session.conclude(Outcome.win(not color, "resignation"))

    def say(self, text: str) -> None:
        with self._command() as tracker:
            tracker.session.say(text)

    def put_aside(self) -> None:
        """Stops reading moves, so that the pieces are free. The opponent's moves still arrive."""
        with self._command():
            if not self.board.has_pieces or not (self._fire(Trigger.PUT_ASIDE) or self.view().aside):
                raise Refused("Only a game that is under way on a board can be put aside.")

    def take_up(self) -> None:
        """Also ends a set-up that the sensors cannot see to be right."""
        with self._command() as tracker:
            if self._machine.of_game in _GUIDING:
                tracker.set_up_guide.skip()
            if self._machine.of_game is TableState.SETTING_UP:
                self._due = [each for each in self._due if each is not Trigger.OTHER_PIECES]
            self._fire(Trigger.TAKE_UP)

    @contextmanager
    def _command(self) -> Iterator[MoveTracker]:
        if self._has_failed:
            raise Refused(self.problem or "The board has stopped.")
        if not self._tracker:
            raise Refused("No game is under way.")
        try:
            self._touch()
            yield self._tracker
        finally:
            self._step()

    def _touch(self) -> None:
        """The player did something. If that comes after an idle hour, it may well be tidying up."""
        self._follow_the_game()
        if self._watch:
            self._watch.touch()

    # Readings and gestures

    def _on_board(self, event: BoardEvent) -> None:
        if self._has_failed:
            return
        with self._stopping_on_failure():
            board = self.board_state
            before, was_sensing, status = board.reading, board.is_sensing, board.status
            board.take(event)
            if board.status and board.status != status:
                self._tell(board.status)
            match event:
                case MoveRejected(why):
                    raise PawnbridgeError(why)
                case BoardNotice(text):
                    self._tell(Notice(text))
                case ButtonPressed() if self.state is TableState.OFFERED:
                    self._obey(self._meaning_of(Trigger.BUTTON))
                case ButtonPressed() if self.state is TableState.PLAYING:
                    self._end_hold()
                case ButtonPressed(name) if name in YES_BUTTONS:
                    self._obey(self._meaning_of(Trigger.BUTTON))
                case Reading():
                    has_moved = before is None or before.squares != event.squares
                    is_awaited = self._asked_for_ms is not None and event.t_ms >= self._asked_for_ms
                    if was_sensing and not (has_moved or is_awaited or event.after_gap):
                        return
                    self._see(event, has_moved)
            self._step()

    def _see(self, reading: Reading, has_moved: bool) -> None:
        was_gesturing, connection, meaning = self._is_gesturing, self.board_state.connection, None
        if has_moved:
            self._result.with_last_move = False
            self._follow_the_game()  # an idle hour is over before the touch that ends it
            if self._home.settings.confirm == "never" and self._machine.of_game is TableState.RESTING:
                self._fire(Trigger.TAKE_UP)
        if connection:
            color = self.game.color if self.game else None
            positions = gesture_positions(self.state, self._tracker, self._watch, connection.senses)
            meaning = self._gestures.see(reading, positions, color)
        if self._tracker and not self._is_gesturing:
            self._tracker.see(replace(reading, after_gap=True) if was_gesturing else reading)
        self._obey(meaning)

    @property
    def _is_gesturing(self) -> bool:
        return bool(self._gestures.detector.homes)

    def _meaning_of(self, gesture: Trigger) -> GestureMeaning | None:
        command = self._machine.command(gesture)
        if command is GestureCommand.WITHDRAW_SEEK and not (self.session and self.session.opponent.is_seek):
            return None
        if command is GestureCommand.SEEK and not self._home.settings.lichess_seek.strip():
            command = GestureCommand.REMATCH
        return GestureMeaning.of(command, self.game, self._challenge)

    def _obey(self, meaning: GestureMeaning | None) -> None:
        try:
            if meaning and meaning.action:
                self.act(meaning.action)
            elif meaning and meaning.command is GestureCommand.TAKE_UP:
                self.take_up()
            elif meaning and meaning.command is GestureCommand.CONFIRM:
                self.send()
            elif meaning and meaning.command is GestureCommand.PUT_ASIDE:
                self.put_aside()
            elif meaning:
                self._on_gesture(self, meaning)
        except Refused as refusal:
            self._gestures.has_counted = False
            self._tell(Notice(str(refusal)))

    # Keeping everything in step

    def wake(self) -> None:
        if not self._step_is_due:
            self._step_is_due = True
            asyncio.get_running_loop().call_soon(self._step)

    def _step(self) -> None:
        """Brings the game, the reader, the board and the views up to date with each other."""
        self._step_is_due = False
        if self._has_failed:
            return
        with self._stopping_on_failure():
            self._follow_the_game()
            self._keep_reading()
            self._show_what_waits()
            self._update_board()
            if self._tracker and (seen := self._tracker.seen_news()):
                self._tell(seen)
            self._store_resume_state()
            game = self.game
            self._wakefulness.want(bool(game and game.time_control and not game.outcome))
            self._tell(Changed())
            if self._player:
                self._player.nudge()

    def _follow_the_game(self) -> None:
        """Fires the triggers that come of the game's news, and of time passing."""
        if self._tracker is None:
            return
        self._tracker.catch_up()
        if (game := self.game) is None:
            return
        if self._fire(Trigger.GAME_BEGINS):
            if self._tracker.set_up_guide.is_needed and not self._tracker.trusted:
                self._due.append(Trigger.OTHER_PIECES)
            self._pieces_serve = game.id if self.board.has_pieces else ""
        self._fire(Trigger.GAME_ENDS if game.outcome else Trigger.GAME_GOES_ON)
        while self._due and self._machine.of_game is TableState.PLAYING:
            self._fire(self._due.pop(0))
        if self._home.settings.confirm == "always" and not self._tracker.session.opponent.rewinds:
            self.confirm_next_move()
        if self._watch and self._watch.is_idle and self.board.has_pieces:
            self._fire(Trigger.IDLE_HOUR)

    def _show_what_waits(self) -> None:
        """A move, to carry out or to confirm, comes before a challenge."""
        tracker, watch, machine = self._tracker, self._watch, self._machine
        if tracker and watch:
            has_moved = machine.of_game is TableState.RESTING and self._home.settings.confirm != "never"
            if watch.follow():
                self._fire(Trigger.CARRIED_OUT)
            elif has_moved and not tracker.must_confirm:
                self._fire(Trigger.TAKE_UP)
        offered = watch and watch.find_offer(is_gesturing=self._is_gesturing)
        machine.fire(Trigger.MOVE_OFFERED if offered else Trigger.OFFER_GOES)
        awaits_move = watch and watch.awaits_carrying_out and machine.of_game is not TableState.ENDED
        machine.fire(
            Trigger.CHALLENGE_COMES if self._challenge and not awaits_move else Trigger.CHALLENGE_GOES
        )

    def _fire(self, trigger: Trigger) -> bool:
        tracker, watch, game, before = self._tracker, self._watch, self.game, self._machine.of_game
        if trigger is Trigger.IDLE_HOUR and game and (game.time_control or game.color is None):
            return False
        if not (tracker and watch and self._machine.fire(trigger)):
            return False
        state = self._machine.of_game
        if state is TableState.PLAYING:
            watch.touch()
        if state in (TableState.ASIDE, TableState.RESTING):
            self.confirm_next_move()
        if trigger is Trigger.GAME_ENDS:
            self._ended_at = time.monotonic()
            asyncio.get_running_loop().call_later(LAST_MOVE_S, self.wake)
        if state is TableState.ENDED:
            watch.follow()
            with_move = watch.awaits_carrying_out and before is not TableState.SETTING_UP
            until = min(time.monotonic() + RESULT_S, self._ended_at + LEAVE_S)
            self._result = display.LitResult(self.game, with_move and not tracker.is_being_checked, until)
        if state is TableState.ASIDE:
            tracker.trusted = False
            self._due += [Trigger.OTHER_PIECES] * (before is TableState.SETTING_UP)
        if not (state in _READING and before in _READING):
            tracker.stop()
        return True

    def _keep_reading(self) -> None:
        """Gives the state its kind of reader, and fires the triggers that come of the pieces."""
        tracker, state = self._tracker, self._machine.of_game
        if tracker is None:
            return
        session, options = tracker.session, reader_options(self._home.settings)
        tracker.hold_s = self._home.settings.hold
        holds_rewinds = session.opponent.rewinds and tracker.must_confirm
        if self._reader_basis != (basis := (options, session.set_up, holds_rewinds, *self._traces)):
            self._reader_basis = basis
            tracker.stop()
        # A game that is resumed has a position of its own, which is yet to come.
        knows_position = session.game or session.set_up or not session.id
        if state is not TableState.ENDED and knows_position and not (tracker.reader or self._is_gesturing):
            tracker.start(options, self._trace if self._traces else None, guides_only=state not in _READING)
        tracker.step()
        tracker.trusted &= state is not TableState.ASIDE
        stands = not self.board.has_pieces or tracker.is_set_up
        if state is TableState.WAITING:
            self._due = [each for each in self._due if each is not Trigger.OTHER_PIECES or not stands]
            if session.set_up and stands:
                session.set_up.stands.set()
        elif state is TableState.SETTING_UP and stands:
            self._fire(Trigger.PIECES_STAND)
            self._keep_reading()
        elif state is TableState.LAST_MOVE:
            is_shown = not (self._is_gesturing or tracker.is_being_checked or tracker.awaits_carrying_out)
            if is_shown or time.monotonic() >= self._ended_at + LAST_MOVE_S:
                self._follow_on_board()  # so that a board with a clock or a beeper hears of the end
                self._fire(Trigger.LAST_MOVE_SHOWN)
        elif self.game and self.game.outcome and state is TableState.PLAYING:
            self.wake()  # the move that was just read has ended it

    def _follow_on_board(self) -> None:
        tracker, game, board = self._tracker, self.game, self.board_state
        is_result = self._machine.of_game is TableState.ENDED and game and board.agrees_with(game)
        if not (tracker and (tracker.reader or is_result) and game and game.color is not None):
            game = board.checked = None
        board.board.follow(game, board.turned)

    def _update_board(self) -> None:
        tracker, detector = self._tracker, self._gestures.detector
        self._follow_on_board()
        deadlines = (tracker.deadline if tracker and not detector.homes else None, detector.deadline)
        self._asked_for_ms = min((each for each in deadlines if each is not None), default=None)
        if self._asked_for_ms is not None:
            self.board.read_at(self._asked_for_ms)
        # Only the board itself may light a move that it has yet to check.
        if not self.board.has_pieces or (tracker and tracker.is_being_checked):
            return
        self._display = display.choose(
            self.state, tracker, self._watch, self._gestures, self._result, self.board_state.turned
        )
        has_news = self.other_game_waits or self.deadline_is_near or self._challenge
        if has_news and self.state not in (*_GUIDING, TableState.CHALLENGE):
            self._display = display.with_other_game(self._display, self.game, self.deadline_is_near)
        picture = self._display.picture
        self.board.show(turned_round(picture) if self.board_state.turned else picture)
        if self._display.words != self._next_step.words:
            self._next_step = NextStep(self._display.words, self._choices())
            if self._next_step.words:
                self._tell(self._next_step)

    def _choices(self) -> tuple[chess.Move, ...]:
        reader = self._tracker.reader if self._tracker else None
        return tuple(reader.question.moves) if reader and reader.question else ()

    def _store_resume_state(self) -> None:
        tracker, game, has_pieces = self._tracker, self.game, self.board.has_pieces
        if not (tracker and game) or game.outcome or (not has_pieces and len(tracker.session.tables) > 1):
            return
        # A takeback may be granted while nobody is here to see its move withdrawn.
        is_trusted = has_pieces and tracker.trusted and game.takeback_offer is None
        touched = self._watch.touched // GRAIN_S * GRAIN_S if self._watch else 0
        is_aside = self._machine.of_game is TableState.ASIDE
        state = ResumeState(is_aside, touched if is_trusted else None, tracker.must_confirm and has_pieces)
        if game.color is None:
            state = replace(state, recorded_on=self.board.place)
        if state != self._stored:
            self._stored = state
            self._home.resume_states.put(game.id, state, takes_the_pieces=has_pieces)

    def _trace(self, line: dict[str, object]) -> None:
        for log in self._traces:
            log(line)

    def _tell(self, event: Event, *, of_game: bool = True) -> None:
        if self._tracker and of_game and isinstance(event, Attached | MoveSeen | NextStep | Notice):
            event = self._tracker.session.labelled(event)
        event = replace(event, table=self.name)
        for subscriber in list(self._subscribers):
            subscriber(event)

    # Failures

    @property
    def _has_failed(self) -> bool:
        return self._failure.done()

    @contextmanager
    def _stopping_on_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._fail(error)

    def _fail(self, error: BaseException) -> None:
        if not self._has_failed:
            self._failure.set_result(error)
