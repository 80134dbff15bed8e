"""The evening: it keeps each board recording its game of the round, and the round published."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from pawnbridge.bridge import Bridge
from pawnbridge.club.boards import ClubBoard, awaited_board, check_names, numbers_for, own_number
from pawnbridge.club.broadcast import Broadcaster, broadcast_id
from pawnbridge.club.pairings import Pairings, parse_pairings
from pawnbridge.club.publishing import MAX_DELAY_S, DelayLine, PgnFile
from pawnbridge.club.scores import BY_ORGANISER, SIDES, RoundScores, Snapshot
from pawnbridge.daemon import REOPEN_S, allow_many_files
from pawnbridge.errors import PawnbridgeError, Refused, explain
from pawnbridge.events import Notice
from pawnbridge.game import Outcome, Result
from pawnbridge.opponents.recorder import Recorder
from pawnbridge.start import STANDARD_START, Start
from pawnbridge.store.locks import ProcessLock
from pawnbridge.store.rounds import KnownBoard, Round, RoundGame, Rounds
from pawnbridge.support.tasks import race

CLUB_LOCK = "club"
TICK_S = 0.1
LOOK_S = 0.5
EVENING_S = 12 * 3600  # after so long with no move, starting again begins a new round
OTHERS_S = 5  # a board that fits no game waits so long for the others to claim theirs
LAST_PUSH_S = 4


class GamesUnderWay(Refused):
    """The round still has games without a result, and is left only on purpose."""


@dataclass(frozen=True)
class ClubOptions:
    """Plain JSON, to pass to a daemon."""

    boards: list[str] = field(default_factory=list)
    pairings: str | None = None  # the file's text
    source: str = "The file"  # its name, for messages
    pgn: str = ""  # the path of the live file
    broadcast: str = ""
    delay_s: float = 0
    spectators: str = ""  # HOST:PORT
    names: dict[str, str] = field(default_factory=dict)  # White and Black, for a lone board with no pairing
    start_fen: str = STANDARD_START.fen  # for games whose pairing gives none
    chess960: bool = False
    listen: str = ""  # HOST:PORT of the organiser's page, where no daemon has it


class _RoundRecorder(Recorder):
    def following(self) -> None:
        """The round says what comes next."""


class ClubNight:
    """Use it with `async with`, and then `run` it."""

    scores: RoundScores

    def __init__(self, bridge: Bridge, options: ClubOptions) -> None:
        if not 0 <= options.delay_s <= MAX_DELAY_S:
            raise Refused(f"The delay is from 0 to {MAX_DELAY_S:,} seconds.")
        self.bridge, self.home, self.options = bridge, bridge.home, options
        self.boards: list[ClubBoard] = []
        self.notes: list[str] = []  # about this round's pairings
        self.snapshot = Snapshot()
        self.public = DelayLine(options.delay_s)
        self.broadcaster = Broadcaster(self.home, self._on_sent)
        self.on_change: list[Callable[[], None]] = []
        self.file_problem = ""
        self._pairings = (
            Pairings() if options.pairings is None else parse_pairings(options.pairings, options.source)
        )
        self._broadcast = broadcast_id(options.broadcast)
        self._file = PgnFile(Path(options.pgn)) if options.pgn else None
        self._unwritten: dict[int, Snapshot] = {}
        self._writing = asyncio.Lock()
        self._rounds = Rounds(self.home.database)
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        await check_names(self.home, self.options.boards)
        if self._file and (self._file.path.is_dir() or not self._file.path.parent.is_dir()):
            raise Refused(f"The PGN cannot go to {self._file.path}. Name a file in a folder that exists.")
        lock = ProcessLock(self.home, CLUB_LOCK)
        if not lock.take():
            raise Refused("A club night is running already. Stop that one first.")
        allow_many_files()
        async with AsyncExitStack() as stack:
            stack.callback(lock.release)
            stack.push_async_callback(self._remove_tables)
            known = self._open_round()
            for name, number in zip(
                self.options.boards, numbers_for(self.options.boards, known), strict=True
            ):
                table = await self.bridge.add_table(await awaited_board(self.home, name))
                self.boards.append(ClubBoard(name, table, number, is_settled=not known))
            self._begin_games()
            self._publish()
            stack.push_async_callback(self._publish_last)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def run(self) -> None:
        """Until cancelled."""
        self._tell_notes()
        per_board = (work for board in self.boards for work in (self._record(board), self._reopen(board)))
        await race(
            self._keep_publishing(),
            self._keep_writing(),
            self._keep_looking(),
            self.broadcaster.run(),
            *per_board,
        )

    def board(self, number: int) -> ClubBoard:
        if found := next((board for board in self.boards if board.number == number), None):
            return found
        raise Refused(f"There is no board {number}.")

    def _tell(self, text: str) -> None:
        self.bridge.tell(Notice(text))

    # Rounds

    def _open_round(self) -> dict[int, KnownBoard]:
        """Carries on the latest round, unless the pairings are new. Returns the boards that it must keep."""
        latest, pairings = self._rounds.get(), self._pairings
        evening = self._rounds.since(time.time() - EVENING_S)
        if latest:
            self.scores = scores = RoundScores(self.home, latest)
            is_recent = time.time() < scores.last_played + EVENING_S
            is_under_way = any(map(scores.is_under_way, latest.games))
            is_same = _is_same_round(latest, pairings) and (is_recent or is_under_way)
            # The command is run again as it was, and later rounds have been begun from within it.
            is_earlier = is_under_way and any(_is_same_round(each, pairings) for each in evening)
            is_alike = (latest.names, latest.start.chess960) == (self.options.names, self.options.chess960)
            if is_same or is_earlier or (is_recent and is_alike and not pairings.games):
                if is_same:
                    self._correct_pairings(pairings)
                if not any(each.broadcast == self._broadcast for each in evening):
                    latest.broadcast = self._broadcast or latest.broadcast
                self.notes.append("The round that was being recorded goes on.")
                self._send_earlier_rounds(evening)
                return dict(latest.boards) if any(scores.game(each).plies for each in latest.games) else {}
            if is_under_way and is_recent and latest.pairings:
                self.notes.append("The round before has unfinished games. They stay among the stored games.")
        carried = [] if not latest or not is_recent else self._casual_games()
        self._new_round(pairings, self._broadcast, carried)
        self._send_earlier_rounds(evening)
        return dict(latest.boards) if latest and carried else {}

    def _send_earlier_rounds(self, evening: list[Round]) -> None:
        for each in evening:
            if each.is_unsent and each.number != self.scores.round.number:
                self.public.put(RoundScores(self.home, each).snapshot(), time.monotonic())

    def _casual_games(self) -> list[RoundGame]:
        return [
            each for each in self.scores.round.games if not each.is_paired and self.scores.is_under_way(each)
        ]

    def _new_round(self, pairings: Pairings, broadcast: str, carried: list[RoundGame]) -> None:
        """Players may begin before the organiser does, so a game that is `carried` becomes its board's."""
        latest = self._rounds.get()
        games, start = (
            {each.board: each for each in pairings.games},
            Start(self.options.start_fen, self.options.chess960),
        )
        for each in games.values():
            each.start = start if each.start.is_standard else each.start
        for early in carried:
            paired = games.setdefault(early.board, replace(early, is_listed=True))
            if not paired.result and paired.start == early.start:
                paired.id, paired.began_early = early.id, True
        given = [dict(each.tags) for each in pairings.games]
        for each in games.values():
            each.tags = {"Date": time.strftime("%Y.%m.%d"), "Board": str(each.board)} | each.tags
        round_ = Round(
            latest.number + 1 if latest else 1,
            list(games.values()),
            pairings=given,
            broadcast=broadcast,
            start=start,
            names=self.options.names,
        )
        round_.boards = latest.boards if latest and (self.boards or carried) else {}
        self.scores = RoundScores(self.home, round_)
        with self.home.database.transaction():
            for each in games.values():
                self.scores.label(each)
            self.scores.save()
        self.notes += pairings.notes

    def _correct_pairings(self, pairings: Pairings) -> None:
        """Takes what has changed in the file, and so keeps what was corrected here."""
        scores = self.scores
        for new, old in zip(pairings.games, scores.round.pairings, strict=True):
            for entry in (each for each in scores.on_board(new.board) if each.is_paired):
                entry.tags = {
                    name: value for name, value in entry.tags.items() if name in new.tags or name not in old
                }
                entry.tags |= {name: value for name, value in new.tags.items() if old.get(name) != value}
                if new.result and not scores.game(entry).plies:
                    entry.result = entry.result or new.result
                scores.label(entry)
        scores.round.pairings = [dict(each.tags) for each in pairings.games]
        self.notes += pairings.notes

    def _begin_games(self) -> None:
        scores, numbers = self.scores, {board.number for board in self.boards}
        with self.home.database.transaction():
            for board in self.boards:
                scores.game_to_record(board.number)
                board.stirred.set()
            scores.round.is_unsent = bool(scores.round.broadcast)
            scores.save()
        paired = [each for each in scores.round.games if each.is_paired]
        if spare := [each.board for each in paired if each.board not in numbers and scores.is_open(each)]:
            self.notes.append(
                f"There are more pairings than boards. No board records {_listed('pairing', spare)}: "
                "give those results by hand."
            )
        if paired and (free := sorted(numbers - {each.board for each in paired})):
            self.notes.append(f"There is no pairing for {_listed('board', free)}.")

    def _tell_notes(self) -> None:
        for note in self.notes:
            self._tell(note)

    def next_round(
        self, pairings: str | None, source: str, broadcast: str = "", *, anyway: bool = False
    ) -> None:
        """The pairings of the present round only correct it."""
        given = Pairings() if pairings is None else parse_pairings(pairings, source)
        scores, target = self.scores, broadcast_id(broadcast)
        self._publish()
        if _is_same_round(scores.round, given):
            self.notes = ["These are the present round's pairings, so its names are brought up to date."]
            self._correct_pairings(given)
            scores.round.broadcast = target or scores.round.broadcast
        else:
            playing = [each.board for each in scores.unfinished()]
            if playing and not anyway:
                raise GamesUnderWay(f"There is no result yet on {_listed('board', playing)}.")
            for entry in scores.unfinished():
                self.set_result(entry, "*")
            self.notes = ["The next round has begun."]
            if scores.round.broadcast and not target:
                self.notes.append("It is not broadcast until you give its own round on Lichess.")
            carried = self._casual_games()
            scores.round.games = [each for each in scores.round.games if each not in carried]
            self._publish()
            with self.home.database.transaction():
                scores.save()
                self._new_round(given, target, carried)
        self._begin_games()
        self._tell_notes()
        self._publish()

    def set_broadcast(self, written: str) -> None:
        self.scores.round.broadcast = broadcast_id(written)
        self.broadcaster.unsent.pop(self.scores.round.number, None)
        self.broadcaster.problem = ""
        self._publish()
        self.scores.save()

    def set_result(self, entry: RoundGame, result: Result) -> None:
        self._note_games()
        board = next((each for each in self.boards if each.number == entry.board), None)
        session = board.table.session if board else None
        if session and session.is_running and session.id == entry.id and self.scores.is_under_way(entry):
            session.conclude(Outcome(result, BY_ORGANISER))
        else:
            self.scores.set_result(entry, result)
        if board:
            board.stirred.set()
        self._publish()

    # Boards

    async def _record(self, board: ClubBoard) -> None:
        """Whatever goes wrong here is this board's problem alone."""
        while True:
            try:
                await self._settle(board)
                await self._record_game(board)
            except Exception as error:
                board.table.report(explain(error))
                await asyncio.sleep(REOPEN_S)

    async def _settle(self, board: ClubBoard) -> None:
        """No game goes on a board before it is known, or its reader would take another game's position
        for moves."""
        while not board.table.is_read:
            await asyncio.sleep(TICK_S)
        await board.read_serial()
        deadline = time.monotonic() + OTHERS_S
        while not board.is_settled:
            number = own_number(board, self.scores, {each.number for each in self.boards if each.is_settled})
            is_last = all(each.is_settled for each in self.boards if each is not board)
            if number or is_last or time.monotonic() > deadline:
                for other in self.boards:
                    if other.number == number:
                        other.number = board.number
                board.number, board.is_settled = number or board.number, True
            else:
                await asyncio.sleep(LOOK_S)
        known = KnownBoard(board.name, board.serial)
        if self.scores.round.boards.get(board.number) != known:
            self.scores.round.boards[board.number] = known
            self.scores.save()

    async def _record_game(self, board: ClubBoard) -> None:
        entry = self.scores.game_to_record(board.number)
        recorder = _RoundRecorder(self.home, self.scores.game(entry), {"tags": entry.tags})
        session = await self.bridge.start(board.table, recorder)
        recorder.keeps_table = "This board is recording a club night."
        try:
            while not session.done.is_set() and self._is_wanted(board, entry.id):
                board.stirred.clear()
                await race(session.done.wait(), board.stirred.wait())
            if not session.done.is_set():
                self.bridge.disconnect(session)
                await session.done.wait()
        finally:
            recorder.keeps_table = ""
        self._note_games()
        for present in (each for each in self.scores.round.games if each.id == entry.id):
            self.scores.label(present)  # it may have been renamed before it was stored
        board.table.detach()
        if session.error:
            raise session.error

    def _is_wanted(self, board: ClubBoard, game_id: str) -> bool:
        entry = self.scores.open_game(board.number)
        return bool(entry and entry.id == game_id)

    async def _reopen(self, board: ClubBoard) -> None:
        while True:
            await board.table.failed()
            await asyncio.sleep(REOPEN_S)
            await board.table.use(await awaited_board(self.home, board.name))
            board.table.report("")

    async def _remove_tables(self) -> None:
        await asyncio.gather(*(self.bridge.remove_table(board.table) for board in self.boards))

    async def _keep_looking(self) -> None:
        told = ""
        while True:
            for board in self.boards:
                before = board.flag
                board.look()
                if board.flag != before:
                    self._tell(
                        f"Board {board.number} is {board.flag or 'in order again'}. {board.words}".strip()
                    )
            if self.broadcaster.problem != told:
                self._tell((told := self.broadcaster.problem) or "The broadcast has caught up.")
            self._changed()
            await asyncio.sleep(LOOK_S)

    # Publishing

    def _note_games(self) -> None:
        for board in self.boards:
            if game := board.table.game:
                self.scores.note(game)

    def _publish(self) -> None:
        self._note_games()
        snapshot, shown, now = self.scores.snapshot(), self.public.shown, time.monotonic()
        is_new = snapshot != self.snapshot
        if is_new:
            self.snapshot = snapshot
            self.public.put(snapshot, now)
            if self._file:
                self._unwritten[snapshot.number] = snapshot
        for due in self.public.release(now):
            self.broadcaster.offer(due)
        if is_new or self.public.shown is not shown:
            self._changed()

    def _changed(self) -> None:
        for tell in self.on_change:
            tell()

    async def _keep_publishing(self) -> None:
        while True:
            await asyncio.sleep(TICK_S)
            self._publish()

    async def _keep_writing(self) -> None:
        while True:
            await asyncio.shield(self._write_file())
            await asyncio.sleep(TICK_S)

    async def _write_file(self) -> None:
        async with self._writing:
            while self._file and self._unwritten:
                snapshot = self._unwritten[min(self._unwritten)]
                try:
                    kept = await self._file.write(snapshot)
                except OSError as error:
                    problem = (
                        f"{self._file.path} cannot be written ({error.strerror}). The games are still stored."
                    )
                    if problem != self.file_problem:
                        self._tell(problem)
                    self.file_problem = problem
                    return
                self.file_problem = ""
                if self._unwritten[snapshot.number] is snapshot:
                    del self._unwritten[snapshot.number]
                if kept:
                    self._tell(f"What {self._file.path.name} held before is now in {kept}.")

    def _on_sent(self, snapshot: Snapshot) -> None:
        """The present round counts as unsent for as long as it is played."""
        number = snapshot.number
        is_over = number < self.public.shown.number and number not in self.broadcaster.unsent
        with suppress(PawnbridgeError):
            if is_over and (earlier := self._rounds.get(number)):
                self._rounds.put(replace(earlier, is_unsent=False))

    async def _publish_last(self) -> None:
        self._publish()
        await self._write_file()
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_PUSH_S):
                await self.broadcaster.push()
        if self.broadcaster.unsent or (self.public.is_behind and self.snapshot.broadcast):
            self._tell("The broadcast lacks the last moves. Start the club night again to send them.")
        elif self.scores.round.is_unsent:
            self.scores.round.is_unsent = False
            self.scores.save()


def _is_same_round(round_: Round, pairings: Pairings) -> bool:
    """It is, if it has the same number and half of its boards have the same players on the same sides."""
    if not pairings.games or len(pairings.games) != len(round_.pairings):
        return False
    pairs = [(old, new.tags) for old, new in zip(round_.pairings, pairings.games, strict=True)]
    same = sum(all(old.get(side) == new.get(side) for side in SIDES) for old, new in pairs)
    return 2 * same >= len(pairs) and all(
        pairs[0][0].get(tag) == pairs[0][1].get(tag) for tag in ("Round", "Event")
    )


def _listed(what: str, numbers: list[int]) -> str:
    return f"{what}{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
