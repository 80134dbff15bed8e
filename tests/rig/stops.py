"""One game between real processes, in which one side is stopped at one chosen store write or send.

A kill is SIGKILL. A full disk is a file size limit of 0, under which the kernel refuses every write.
The side is then started again, and its player carries on from what is stored, as a person would.
"""

import asyncio
import itertools
import multiprocessing
import os
import resource
import signal
import tempfile
import time
import traceback
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import wait
from pathlib import Path

import chess
from chess import BLACK, WHITE
from paho.mqtt.client import Client

from pawnbridge.errors import Refused
from pawnbridge.game import Action, Outcome
from pawnbridge.opponents import friend
from pawnbridge.opponents.friend.transport.peer import PeerConnection
from pawnbridge.pawnshake.records import Op
from pawnbridge.store.database import Database, StoreError
from pawnbridge.store.home import Home
from pawnbridge.store.identity import device_key
from pawnbridge.store.mailboxes import Mailboxes
from pawnbridge.store.signed import SignedGames, export_signed
from tests.rig.friends import home_of
from tests.rig.seat import seated

NAMES = {WHITE: "Ann", BLACK: "Ben"}
MOVES = ["f2f3", "e7e5", "g2g4", "d8h4"]  # after 1. e4, which is taken back
LINES = {WHITE: "Sorry, my hand slipped.", BLACK: "No matter."}
PLACES = ("before a write", "after a write", "at a send")
# A disk that fills after a write, or at a send, is met at the next write.
WAYS = [("kill", place) for place in PLACES] + [("full disk", "before a write"), ("full disk", "at a send")]
PATIENCE_S, MAX_VISITS = 120, 40

_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    [__name__, *(f"{friend.__name__}.{name}" for name in ("opponent", "transport.mqtt"))]
)


@dataclass(frozen=True)
class Stop:
    color: chess.Color
    how: str
    place: str
    number: int  # of that place, from 1


def stops_of(counts, every=1):
    """`counts` is by colour and place, from a game that was not stopped."""
    stops = (
        Stop(color, how, place, number)
        for color in chess.COLORS
        for how, place in WAYS
        for number in range(1, counts[color, place] + 1)
    )
    return list(itertools.islice(stops, every // 2, None, every))


def play(stop, relay=None):
    """Plays the game, by turns if there is a `relay`, and checks its end. Counts the places passed."""
    with tempfile.TemporaryDirectory() as folder:
        game = _Game(Path(folder), stop, relay)
        try:
            game.by_turns() if relay else game.live()
        except AssertionError as error:
            error.add_note(f"{stop}, after {game.history}")
            raise
        finally:
            for process in game.running.values():
                process.kill()
                process.join()
        _check(game.folders, stop)
    return {(color, place): game.passed[color][PLACES.index(place)] for color in NAMES for place in PLACES}


def _check(folders, stop):
    exports = set()
    for folder in folders.values():
        with Home(folder) as home:
            (entry,) = home.games.entries()
            log = SignedGames(home).load(entry.id)
            assert entry.closed and log.state.final and not log.forks, stop
            assert entry.heading.outcome == log.outcome == Outcome("0-1", "checkmate"), stop
            assert [ply.move.uci() for ply in home.games.load(entry).plies] == MOVES, stop
            assert log.op_counts[BLACK][Op.TAKEBACK_ACCEPT] == 1 and not home.invitations.open(), stop
            assert sorted(_chat(home, entry.id)) == sorted(LINES.items()), stop
            exports.add(export_signed(home, entry))
    assert len(exports) == 1, stop


def _chat(home, game_id):
    return [(line.color, line.text) for line in Mailboxes(home.database).chat(game_id)]


class _Game:
    """It starts the players' processes, and passes the invitation on."""

    def __init__(self, folder, stop, relay):
        self.folders, self._stop, self._relay = {color: folder / NAMES[color] for color in NAMES}, stop, relay
        self.passed = {color: _processes.RawArray("i", len(PLACES)) for color in NAMES}
        self.running, self.history, self._pipes, self._finished, self._invite = {}, [], {}, set(), None
        for color, name in NAMES.items():
            with home_of(self.folders[color], name) as home:
                device_key(home)

    def live(self):
        deadline = time.monotonic() + PATIENCE_S
        self._start(WHITE)
        has_joined = False
        while len(self._finished) < 2:
            if self._invite and not has_joined:
                has_joined = True
                self._start(BLACK)
            color, has_stopped = self._listen(deadline)
            if has_stopped:
                self._start(color)

    def by_turns(self):
        for color in itertools.islice(itertools.cycle(NAMES), MAX_VISITS):
            if color == WHITE or self._invite:
                self._start(color)
                deadline = time.monotonic() + PATIENCE_S
                while self.running:
                    self._listen(deadline)
            if len(self._finished) == 2:
                return
        raise AssertionError("the game does not end")

    def _start(self, color):
        self._pipes[color], theirs = _processes.Pipe(duplex=False)
        stop = self._stop if self._stop and self._stop.color == color else None
        arguments = (self.folders[color], color, self._relay, self._invite, stop, self.passed[color], theirs)
        self.running[color] = process = _processes.Process(target=_run, args=arguments)
        process.start()
        theirs.close()

    def _listen(self, deadline):
        """Takes one report. Returns whose it was, and whether that side was stopped."""
        ready = wait(self._pipes.values(), deadline - time.monotonic()) if self._pipes else None
        assert ready, "the game is stuck"
        color = next(color for color, pipe in self._pipes.items() if pipe is ready[0])
        try:
            what, detail = ready[0].recv()
        except EOFError:
            self._pipes.pop(color).close()
            process = self.running.pop(color)
            process.join()
            self.history.append((NAMES[color], process.exitcode))
            return color, process.exitcode != 0
        assert what != "failed", detail
        if what == "invite":
            self._invite = detail
        else:
            self._finished.add(color)
        return color, False


# In a player's process


def _run(folder, color, relay, invite, stop, passed, pipe):
    _plant(stop, passed, by_relay=bool(relay))
    try:
        with Home(folder) as home:
            asyncio.run(_Player(home, color, relay, pipe).run(invite))
    except BaseException as error:
        is_full = resource.getrlimit(resource.RLIMIT_FSIZE)[0] == 0
        if not (is_full and isinstance(error, StoreError)):
            pipe.send(("failed", traceback.format_exc()))
        os._exit(1)
    os._exit(0)


def _plant(stop, passed, by_relay):
    def reach(place):
        passed[PLACES.index(place)] += 1
        if stop and (stop.place, stop.number) == (place, passed[PLACES.index(place)]):
            if stop.how == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    transaction, depth = Database.transaction, 0

    @contextmanager
    def counted_transaction(database):
        nonlocal depth
        if not depth:
            reach("before a write")
        depth += 1
        try:
            with transaction(database) as sql:
                yield sql
        finally:
            depth -= 1
        if not depth:
            reach("after a write")

    sender, name = (Client, "publish") if by_relay else (PeerConnection, "_transmit")
    send = getattr(sender, name)
    setattr(sender, name, lambda *arguments, **options: reach("at a send") or send(*arguments, **options))
    Database.transaction = counted_transaction


class _Player:
    def __init__(self, home, color, relay, pipe):
        self._home, self._color, self._relay, self._pipe = home, color, relay, pipe
        self._reported = set()

    async def run(self, invite):
        home = self._home
        if entry := next(home.games.entries(), None):
            opponent = friend.resume(home, entry)
        elif waiting := home.invitations.open():
            opponent = friend.resume_invitation(home, waiting[0])
        elif self._color == BLACK:
            opponent = friend.join(home, invite)
        elif self._relay:
            opponent = friend.host(home, WHITE, relays=[self._relay], share_password=True)
        else:  # on 127.0.0.1, any outgoing connection may take the port while this side is down
            opponent = friend.host(home, WHITE, listen=f"127.0.0.{2 + os.getpid() % 250}:0")
        async with seated(opponent) as seat:
            while not seat.task.done():
                await asyncio.sleep(0.01)
                seat.catch_up()
                if seat.invite.invite:
                    self._report("invite", seat.invite.invite)
                is_idle = False
                with suppress(Refused):  # a write has just failed, and the game is stopping
                    is_idle = not (seat.game and seat.is_running and self._take_turn(seat))
                self._report_end()
                if self._relay and is_idle and self._has_left_all(seat):
                    break
        self._report_end()

    def _take_turn(self, seat):
        """Does the next thing, if there is one."""
        game, color = seat.game, self._color
        signed = seat.opponent._game.sync.log.op_counts
        is_taken_back = signed[BLACK][Op.TAKEBACK_ACCEPT]
        if is_taken_back and (color, LINES[color]) not in _chat(self._home, game.id):
            seat.say(LINES[color])
        elif seat.can_move and len(game.plies) < len(MOVES) and (is_taken_back or color == WHITE):
            seat.move(MOVES[len(game.plies)] if is_taken_back else "e2e4")
        elif (
            Action.OFFER_TAKEBACK in game.actions and color == WHITE and not signed[WHITE][Op.TAKEBACK_OFFER]
        ):
            seat.act(Action.OFFER_TAKEBACK)
        elif Action.ACCEPT_TAKEBACK in game.actions:
            seat.act(Action.ACCEPT_TAKEBACK)
        else:
            return False
        return True

    def _has_left_all(self, seat):
        """Whether the relay has been read, and holds all that this side has to say."""
        game, waiting = seat.opponent._game, seat.opponent._open
        if game:
            topics = game.mail._topics
            if not (topics and topics.was_read and seat.is_running):
                return False
            game.mail._write()
            return topics.is_written and game.connection.is_open
        topics = waiting and waiting._mailbox and waiting._mailbox.topics
        has_shown = self._color == BLACK or seat.invite.invite
        return topics and topics.was_read and topics.is_written and has_shown and waiting.connection.is_open

    def _report_end(self):
        entry = next(self._home.games.entries(), None)
        if entry and entry.closed and len(_chat(self._home, entry.id)) >= len(LINES):
            self._report("finished", None)

    def _report(self, what, detail):
        if what not in self._reported:
            self._reported.add(what)
            self._pipe.send((what, detail))
