"""One sitting with a file: which exercise comes next, and when each is due again.

A missed exercise comes back after a few others, and again the next day. A line of a repertoire then waits
longer each time that it is right. Games and puzzles are done once they have been right.
"""

import asyncio
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from pawnbridge.errors import PawnbridgeError, Refused
from pawnbridge.opponents.fair_play import FairPlay
from pawnbridge.opponents.study.exercises import Exercise, Mode
from pawnbridge.store.home import Home
from pawnbridge.store.progress import Progress, StudyProgress

DAY_S = 20 * 3600  # so that tomorrow's sitting may begin a little earlier than today's
WAIT_DAYS = (1, 4, 10, 30, 90)  # by how often it has been right since it was missed
AGAIN_AFTER = 3  # other exercises
MAX_COMPLAINTS = 5
SLICE_S = 0.01

# Gets a test for keys. It gives exercises that pass, a Refused for each bad one, and None to allow a pause.
Source = Callable[[Callable[[str], bool]], Iterator[Exercise | Refused | None]]


class Course:
    def __init__(self, home: Home, source: Source) -> None:
        self.home = home
        self.right = self.missed = 0  # in this sitting
        self._source, self._progress = source, StudyProgress(home.database)
        self._fair_play = FairPlay(home)
        self._ahead = source(self._is_due)
        self._again: list[tuple[int, Exercise]] = []  # each with the turn at which it comes back
        self._turn = 0
        self._complaints: list[str] = []  # the first few
        self._has_passed_over = False  # some that are not due

    async def next(self, tell: Callable[[str], None]) -> Exercise | None:
        """Raises if there is nothing to begin with."""
        self._turn += 1
        if self._again and self._again[0][0] <= self._turn:
            return self._again.pop(0)[1]
        exercise = await self._read_on(tell)
        if not exercise and self._turn == 1 and self._has_passed_over:
            tell("Nothing here is due, so this is extra practice.")
            self._ahead = self._source(lambda _: True)
            exercise = await self._read_on(tell)
        if not exercise and self._turn == 1:
            why = self._complaints or ["Check the file, and any rating, theme or side that you chose."]
            raise PawnbridgeError(f"There is nothing here to study. {why[0]}")
        return exercise or (self._again.pop(0)[1] if self._again else None)

    def objection(self, exercise: Exercise) -> str | None:
        """Somebody's notes can help as much as an engine, so the same positions are closed to them."""
        try:
            self._fair_play.require(exercise.played())
        except Refused as refusal:
            return f"{exercise.title} cannot be studied now. {refusal}"
        return None

    async def _read_on(self, tell: Callable[[str], None]) -> Exercise | None:
        pause_at = time.monotonic() + SLICE_S
        for item in self._ahead:
            if complaint := self.objection(item) if isinstance(item, Exercise) else item:
                if len(self._complaints) < MAX_COMPLAINTS:
                    self._complaints.append(str(complaint))
                    is_last = len(self._complaints) == MAX_COMPLAINTS
                    tell(str(complaint) + " Any more like this are passed over." * is_last)
            elif isinstance(item, Exercise):
                return item
            if time.monotonic() > pause_at:
                await asyncio.sleep(0)
                pause_at = time.monotonic() + SLICE_S
        return None

    def _is_due(self, key: str) -> bool:
        is_due = self._of(key).due <= time.time()
        self._has_passed_over |= not is_due
        return is_due

    def _of(self, key: str) -> Progress:
        return self._progress.get(key) or Progress()

    def bookmark(self, exercise: Exercise) -> int:
        return self._of(exercise.key).ply

    def note_ply(self, exercise: Exercise, ply: int) -> None:
        if exercise.is_game and ply != self.bookmark(exercise):
            self._progress.put(exercise.key, Progress(ply=ply))

    def note_miss(self, exercise: Exercise) -> None:
        """Stored at once, as the player may well leave now."""
        if not exercise.is_game:
            self._progress.put(exercise.key, Progress(time.time(), 0, self._of(exercise.key).misses + 1))

    def note_skip(self, exercise: Exercise) -> None:
        before = self._of(exercise.key)
        self._progress.put(exercise.key, replace(before, due=max(before.due, time.time() + DAY_S)))

    def note_end(self, exercise: Exercise, *, missed: bool) -> None:
        before, now = self._of(exercise.key), time.time()
        if exercise.is_game:
            self._progress.put(exercise.key, Progress(math.inf))
        elif missed:
            self.missed += 1
            self._again.append((self._turn + AGAIN_AFTER + 1, exercise))
        else:
            self.right += 1
            if before.due <= now:  # extra practice proves little
                streak = max(before.streak + 1, 1 if before.misses else 2)
                is_done = exercise.mode is Mode.PUZZLES and streak > 1
                due = math.inf if is_done else now + DAY_S * WAIT_DAYS[min(streak, len(WAIT_DAYS)) - 1]
                self._progress.put(exercise.key, Progress(due, streak, before.misses))
