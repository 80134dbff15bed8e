"""One exercise on the board. The next one of its course follows by itself."""

import asyncio
import textwrap
from collections.abc import Iterator
from contextlib import suppress

import chess

from pawnbridge.errors import Refused
from pawnbridge.events import Notice, Prompt
from pawnbridge.game import Action, Outcome
from pawnbridge.lights import Light, move_picture
from pawnbridge.opponents.base import Opponent, OpponentListener
from pawnbridge.opponents.fair_play import RECHECK_S, watch_for_lichess
from pawnbridge.opponents.hints import hint
from pawnbridge.opponents.study.course import Course
from pawnbridge.opponents.study.exercises import Exercise, Mode, position_key
from pawnbridge.opponents.study.unstored import STOPPED, UnstoredGame
from pawnbridge.support.tasks import race

WRONG_S = 1.5  # a wrong move stands this long. A piece that only rested on its way has moved on by then.
REPLY_S = 0.3
REWOUND_S = 5  # after a reply was put back, the player's own move usually follows
NEXT_S = 2
NOTICE_CHARS = 400
_OPPONENTS = {Mode.DRILL: "Repertoire", Mode.PUZZLES: "Puzzle"}
_TASKS = {
    Mode.GUESS: "Guess {}'s move.",
    Mode.DRILL: "Play your move for {}.",
    Mode.PUZZLES: "Find the best move for {}.",
}


class Lesson(UnstoredGame):
    _exercise: Exercise

    def __init__(self, course: Course, exercise: Exercise | None = None) -> None:
        """By default the course's first."""
        super().__init__()
        self.home, self._course, self._given = course.home, course, exercise
        self._next: Exercise | None = None
        self._wrong: chess.Move | None = None  # the last one tried in this position
        self._wrong_stands = False  # it is the game's last move
        self._wrong_counts_at: float | None = None  # on the event loop's clock
        self._reply_at: float | None = None
        self._hints = self._tries = 0  # in this position
        self._missed: set[int] = set()  # plies
        self._first_ply = self._commented = 0
        self._is_skipped = False

    async def run(self, listener: OpponentListener) -> None:
        self._listener = listener
        await race(self._refuse_during_lichess(), self._study())

    async def _refuse_during_lichess(self) -> None:
        try:
            await watch_for_lichess(self.home)
        except Refused:
            raise Refused("There is no studying during a Lichess game. Your progress is kept.") from None

    async def _study(self) -> None:
        exercise = self._given or await self._course.next(self._tell)
        assert exercise
        self._exercise, self._first_ply = exercise, self._course.bookmark(exercise)
        await race(self._keep_fair(), self._teach(exercise))

    async def _keep_fair(self) -> None:
        """A game against a person may have moved on since the exercise was chosen."""
        while not (why := self._course.objection(self._exercise)):
            await asyncio.sleep(RECHECK_S)
        raise Refused(why)

    async def _teach(self, exercise: Exercise) -> None:
        self._listener.emit(Prompt(study=self._state()))
        await self._begin(exercise.played(self._first_ply), exercise.color, self._names())
        self._tell(exercise.title + ", from where you left it" * bool(self._first_ply))
        self._commented = self._first_ply
        self._go_to(self._board.move_stack)
        while not (self._game.outcome or self._is_skipped or self._is_complete):
            await self._step()
        if not self._game.outcome:
            await self._end()

    def following(self) -> Opponent | None:
        return Lesson(self._course, self._next) if self._next else None

    # The player

    def move(self, move: chess.Move) -> None:
        self._require_legal(move)
        self._require_asked()
        if move == self._expected or self._mates_as_well(move):
            self._go_to([*self._board.move_stack, move])
        else:
            self._wrong, self._wrong_stands = move, True
            self._wrong_counts_at = asyncio.get_running_loop().time() + WRONG_S
            self._set_moves([*self._board.move_stack, move])
            self._show()

    def act(self, action: Action) -> None:
        action.require_among(self._game.actions)
        if action is Action.STOP:
            self._finish(STOPPED)
        elif action is Action.SKIP:
            self._is_skipped = not self._is_complete
            self._show()
        elif action is Action.BACK:
            self._require_asked()
            self.rewind(self._ply - (1 if self._game.is_local(self._ply) else 2))
        else:
            self._require_asked()
            self._note_miss()
            self._hints += 1
            if action is Action.FORWARD:
                self._go_to([*self._board.move_stack, self._expected])
            else:
                self._show()

    def rewind(self, ply_count: int) -> None:
        if self._wrong_stands and ply_count == self._ply:
            self._withdraw_wrong_move()
        elif 0 <= ply_count < len(self._game.plies) and not (self._game.outcome or self._is_complete):
            self._go_to(self._board.move_stack[:ply_count], reply_s=REWOUND_S)

    # Where it stands

    @property
    def _ply(self) -> int:
        """How many of the exercise's moves have been played."""
        return len(self._game.plies) - self._wrong_stands

    @property
    def _expected(self) -> chess.Move:
        return self._exercise.moves[self._ply]

    @property
    def _is_complete(self) -> bool:
        return self._ply == len(self._exercise.moves)

    @property
    def _is_asked(self) -> bool:
        is_open = not (self._wrong_stands or self._is_complete or self._is_skipped)
        return is_open and self._game.is_local(self._ply + 1)

    def _require_asked(self) -> None:
        if not self._is_asked:
            raise Refused("Wait a moment, and try again.")

    def _mates_as_well(self, move: chess.Move) -> bool:
        if self._exercise.mode is not Mode.PUZZLES or self._ply + 1 < len(self._exercise.moves):
            return False
        after = self._board.copy(stack=False)
        after.push(move)
        return after.is_checkmate()

    def _is_in_repertoire(self, move: chess.Move) -> bool:
        return move in self._exercise.repertoire.get(position_key(self._game.position(self._ply)), ())

    # Going on

    async def _step(self) -> None:
        self._changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout_at(self._wrong_counts_at or self._reply_at):
                await self._changed.wait()
        if self._changed.is_set():
            return
        if self._wrong and self._wrong_counts_at:
            self._wrong_counts_at, self._tries = None, self._tries + 1
            self._hints = max(self._hints, self._tries - 1)  # at a board with no screen, nobody can ask
            if not self._is_in_repertoire(self._wrong):
                self._note_miss()
            self._withdraw_wrong_move()
        else:
            self._go_to([*self._board.move_stack, self._expected])

    def _go_to(self, moves: list[chess.Move], reply_s: float | None = None) -> None:
        self._set_moves(moves)
        self._wrong = self._wrong_counts_at = self._reply_at = None
        self._wrong_stands, self._hints, self._tries = False, 0, 0
        if not self._is_complete:
            self._course.note_ply(self._exercise, self._ply)
            if not self._is_asked:
                self._reply_at = asyncio.get_running_loop().time() + (reply_s or REPLY_S)
        self._show_game()
        for ply in range(self._commented, self._ply + 1):
            self._tell(self._exercise.comments.get(ply, ""))
        self._commented = self._ply + 1
        self._show()

    def _withdraw_wrong_move(self) -> None:
        self._set_moves(self._board.move_stack[: self._ply])
        self._wrong_stands = False
        self._show()

    def _note_miss(self) -> None:
        if not self._missed:
            self._course.note_miss(self._exercise)
        self._missed.add(self._ply)

    async def _end(self) -> None:
        course, exercise = self._course, self._exercise
        if self._is_skipped:
            course.note_skip(exercise)
        else:
            course.note_end(exercise, missed=bool(self._missed))
        following = await course.next(self._tell)
        if self._game.outcome:
            return  # it was stopped meanwhile
        self._next = following
        if not (self._next or exercise.is_game):
            self._tell(f"That is all for now: {course.right} right, {course.missed} missed.")
        is_right = not (self._is_skipped or self._missed or exercise.color is None)
        result = Outcome.win(bool(exercise.color), "").result if is_right else "*"
        self._finish(Outcome(result, self._verdict(), is_exercise=True))
        if self._next and not self._is_skipped:
            await asyncio.sleep(NEXT_S)

    def _verdict(self) -> str:
        if self._is_skipped:
            return "skipped"
        if self._exercise.mode is Mode.REPLAY:
            return "the end of the game"
        if self._exercise.mode is Mode.GUESS:
            asked = {ply for ply in range(self._first_ply, self._ply) if self._game.is_local(ply + 1)}
            return f"you guessed {len(asked - self._missed)} of {len(asked)} moves"
        return "missed, so it will come again" if self._missed else "solved"

    # What is shown

    def _names(self) -> tuple[str, str]:
        exercise = self._exercise
        names = self.home.player_name, _OPPONENTS.get(exercise.mode, "")
        return exercise.names or (names if exercise.color else names[::-1])

    def _tell(self, text: str) -> None:
        for part in textwrap.wrap(text, NOTICE_CHARS):
            self._listener.emit(Notice(part))

    def _actions(self) -> Iterator[Action]:
        """The same throughout, so that no button moves under a finger."""
        yield from (Action.FORWARD, Action.SKIP, Action.STOP)
        if self._exercise.mode is not Mode.REPLAY:
            yield Action.HINT
        if self._exercise.is_game:
            yield Action.BACK

    def _state(self) -> dict[str, object]:
        return {
            "mode": self._exercise.mode,
            "title": self._exercise.title,
            # The length of a puzzle would be a hint.
            "plies": len(self._exercise.moves) if self._exercise.is_game else None,
            "right": self._course.right,
            "missed": self._course.missed,
            "wrong": self._wrong.uci() if self._wrong and self._wrong_stands else None,
        }

    def _prompt(self) -> Prompt:
        state, mode = self._state(), self._exercise.mode
        if self._wrong and self._wrong_stands:
            squares = (self._wrong.from_square, self._wrong.to_square)
            return Prompt(self._complaint(self._wrong), dict.fromkeys(squares, Light.ERROR), state)
        if self._game.outcome or not self._is_asked:
            return Prompt(study=state)
        if mode is Mode.REPLAY:
            words = f"Play {self._board.variation_san([self._expected])}."
            return Prompt(words, move_picture(self._board, self._expected), state)
        if self._hints:
            given = hint(self._board, self._expected, self._hints)
            return Prompt(given.words, given.picture, state)
        task = _TASKS[mode].format(chess.COLOR_NAMES[self._board.turn].title())
        return Prompt(f"{self._complaint(self._wrong)} Try again." if self._wrong else task, study=state)

    def _complaint(self, move: chess.Move) -> str:
        san = self._game.position(self._ply).san(move)
        if self._is_in_repertoire(move):
            return f"{san} is in your repertoire too, but this line goes another way."
        return f"{san} was not played." if self._exercise.is_game else f"{san} is not the move."
