"""The round on its way out: to a file at once, and to the public after the delay."""

import asyncio
import os
import re
import shutil
from collections import deque
from itertools import count
from pathlib import Path

from pawnbridge.club.scores import Snapshot

MAX_DELAY_S = 3 * 3600


class DelayLine:
    """`shown` is the round as it was `delay_s` ago. What was played before a restart counts as new."""

    def __init__(self, delay_s: float) -> None:
        self.delay_s = delay_s
        self.shown = Snapshot()
        self._waiting: deque[tuple[float, Snapshot]] = deque()

    @property
    def is_behind(self) -> bool:
        return bool(self._waiting)

    def put(self, snapshot: Snapshot, now: float) -> None:
        if not self.shown.number and self.delay_s:
            self.shown = snapshot.without_play()
        self._waiting.append((now + self.delay_s, snapshot))

    def release(self, now: float) -> list[Snapshot]:
        """Those that have become public."""
        due = []
        while self._waiting and self._waiting[0][0] <= now:
            due.append(self._waiting.popleft()[1])
            self.shown = due[-1]
        return due


class PgnFile:
    """A reader finds one whole version. Another round's games are never written over: they get a copy."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._round = 0

    async def write(self, snapshot: Snapshot) -> Path | None:
        """Returns where the file's earlier content went, if that was another round's."""
        return await asyncio.to_thread(self._write, snapshot, snapshot.pgn)

    def _write(self, snapshot: Snapshot, text: str) -> Path | None:
        kept = self._keep_other_games(snapshot) if snapshot.number != self._round else None
        self._round = snapshot.number
        draft = self.path.with_name(f".{self.path.name}.{os.getpid()}")
        try:
            with draft.open("w", encoding="utf-8", newline="") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)
        return kept

    def _keep_other_games(self, snapshot: Snapshot) -> Path | None:
        before = self.path.read_text(encoding="utf-8", errors="replace") if self.path.exists() else ""
        ids = set(re.findall(r'\[GameId "(\w+)"', before))
        is_unplayed = ids and not re.search(r"^(?!\[|\*$).", before, re.MULTILINE)
        if not before.strip() or is_unplayed or (ids and ids <= {each.game.id for each in snapshot.games}):
            return None
        names = (self.path.with_stem(f"{self.path.stem}-{number}") for number in count(1))
        return Path(shutil.copyfile(self.path, next(name for name in names if not name.exists())))
