"""Everything that can happen at a table, in any order. The test plays both the board and the opponent.

The player's hand is honest but free: it makes moves, leaves them half made, and tries ideas while the game is
aside. Whatever else goes on, a move is sent only if it was made in play, in the very position that it is sent
in. And once all is quiet, the next move is always read.
"""

import asyncio
import json
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import chess
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from pawnbridge.boards.base import Connected, Disconnected, MovesChecked, ScreenBoard
from pawnbridge.bridge import Bridge
from pawnbridge.errors import Refused
from pawnbridge.events import Ended, Moved, Started, TookBack
from pawnbridge.game import Action, Outcome
from pawnbridge.opponents.base import MoveFailed, Opponent
from pawnbridge.pawnshake.movecode import make_ply
from pawnbridge.sensing.reading import Reading, Senses
from pawnbridge.sensing.replay import replay
from pawnbridge.store.home import Home
from pawnbridge.store.resume_state import IDLE_S
from pawnbridge.table.states import TableState
from tests.rig.games import game_of, moves_of
from tests.table.seating import played_out

OPENING = moves_of("e4 e5")
picks = st.integers(0, 40)


class HandBoard(ScreenBoard):
    has_pieces = True

    def __init__(self, senses):
        self.senses, self.now = senses, 0
        self.pieces = chess.BaseBoard(game_of(OPENING).position().board_fen())
        self.is_up, self.emit, self.due, self.game = False, None, None, None

    async def run(self, emit):
        self.emit = emit
        await super().run(emit)

    def read_at(self, t_ms):
        self.due = t_ms

    def follow(self, game, turned=False):
        self.game = game

    def connect(self):
        self.is_up = True
        self.emit(Connected("Board", self.senses, 20, checks_moves=True))
        self.read(after_gap=True)

    def read(self, after_gap=False):
        if self.is_up:
            self.emit(Reading(self.now, self.senses.view(self.pieces), after_gap))

    def wait(self, ms):
        until = self.now + ms
        while self.is_up and self.due is not None and self.due <= until:
            self.now, self.due = max(self.now, self.due), None
            self.read()
        self.now = until

    def put(self, square, piece):
        self.wait(150)
        self.pieces.set_piece_at(square, piece)
        self.read()

    def carry(self, source, target):
        piece = self.pieces.piece_at(source)
        for square, lands in ((source, None), (target, None), (target, piece)):
            self.put(square, lands)

    def check(self):
        if self.is_up and self.game:
            self.emit(MovesChecked(self.game.plies))


class Server(Opponent):
    """Holds a move until the test lets it in."""

    def __init__(self, on_move):
        self.game = game_of(OPENING, chess.WHITE, actions=frozenset({Action.OFFER_DRAW}))
        self.game_id, self.held, self._on_move = self.game.id, None, on_move

    async def run(self, seat):
        self.seat, self.held = seat, None
        seat.emit(self.game)
        await asyncio.Event().wait()

    def move(self, move):
        assert self.held is None
        assert not self.game.outcome
        self._on_move(move)
        self.held = move

    def act(self, action):
        pass

    def change(self, **changes):
        self.game, self.held = replace(self.game, **changes), None
        self.seat.emit(self.game)

    def push(self, move):
        self.change(plies=(*self.game.plies, make_ply(self.game.position(), move)))


class Races(RuleBasedStateMachine):
    @initialize(senses=st.sampled_from(Senses))
    def sit_down(self, senses):
        self.folder = tempfile.TemporaryDirectory()
        self.home, self.loop = Home(Path(self.folder.name)), asyncio.Runner()
        self.wall = time.time()
        self.clock = patch("time.time", lambda: self.wall)
        self.clock.start()
        self.board, self.server = HandBoard(senses), Server(self.on_move)
        self.home.games.add(self.server.game, "engine")
        self.made, self.sent, self.trace = set(), [], []
        self.open_table()
        self.do(self.board.connect)
        self.time_passes(2000)

    def open_table(self):
        self.told, self.board.is_up, self.board.game = None, False, None

        async def play():
            async with Bridge(self.home) as bridge:
                bridge.subscribe(self.on_event)
                self.table = await bridge.add_table(self.board)
                with self.table.tracing(self.trace.append):
                    await played_out(self.table, await bridge.start(self.table, self.server))

        self.playing = self.loop.get_loop().create_task(play())
        self.do(lambda: None)

    def close_table(self):
        self.playing.cancel()
        self.loop.run(asyncio.wait([self.playing]))

    def do(self, *deeds):
        """The deeds come in one turn of the event loop, before the table can react by itself."""

        async def run():
            for deed in deeds:
                with suppress(Refused):
                    deed()
            for _ in range(6):
                await asyncio.sleep(0)

        self.loop.run(run())
        if self.playing.done():
            self.playing.result()

    def on_move(self, move):
        assert (self.server.game.plies, move) in self.made, f"{move} was not made"
        self.made.discard((self.server.game.plies, move))
        self.sent.append(move)

    def on_event(self, event):
        match event:
            case Started():
                assert self.told is None
                self.told = []
            case Moved(number=number):
                assert number == len(self.told) + 1
                self.told.append(event.ply)
            case TookBack(ply_count):
                del self.told[ply_count:]
            case Ended(game):
                assert tuple(self.told) == game.plies

    @property
    def position(self):
        return self.server.game.position()

    def pick(self, number):
        position = self.position
        moves = [m for m in position.legal_moves if not (m.promotion or position.is_castling(m))]
        moves = [move for move in moves if not position.is_en_passant(move)]
        return moves[number % len(moves)] if moves else None

    def is_in_play(self):
        return not self.server.game.outcome

    def stands(self, position):
        return self.board.pieces.board_fen() == position.board_fen()

    def may_move(self):
        return self.is_in_play() and self.position.turn and self.stands(self.position)

    def tidy_up(self):
        """Follows the guidance: all that is wrong comes off, and then goes where it belongs."""
        wanted = self.table.view().position
        wrong = [at for at in chess.SQUARES if self.board.pieces.piece_at(at) != wanted.piece_at(at)]
        for square in wrong:
            self.board.put(square, None)
        for square in wrong:
            self.board.put(square, wanted.piece_at(square))

    @precondition(may_move)
    @rule(number=picks, ms=st.sampled_from([0, 100, 3000]))
    def move_a_piece(self, number, ms):
        """While the game is aside, that is only an idea."""
        if move := self.pick(number):
            if not self.table.view().aside:
                self.made.add((self.server.game.plies, move))
            self.do(lambda: self.board.carry(move.from_square, move.to_square), lambda: self.board.wait(ms))

    @precondition(is_in_play)
    @rule(number=picks, overtaken=st.booleans())
    def type_a_move(self, number, overtaken):
        if move := self.pick(number):
            plies = self.server.game.plies
            self.made.add((plies, move))
            takeback = [lambda: self.withdraw(2)] if overtaken else []
            self.do(*takeback, lambda: self.table.enter(move))

    @rule()
    def follow_the_lights(self):
        self.do(self.tidy_up, lambda: self.board.wait(2000))

    @rule(ms=st.sampled_from([100, 600, 20_000]))
    def time_passes(self, ms):
        self.do(lambda: self.board.wait(ms))

    @rule()
    def board_checks(self):
        self.do(self.board.check)

    @rule()
    def link_changes(self):
        if self.board.is_up:
            self.board.is_up = False
            self.do(lambda: self.board.emit(Disconnected("Unplugged.")))
        else:
            self.do(self.board.connect)

    @precondition(lambda self: self.server.held)
    @rule(lets_in=st.booleans())
    def server_answers(self, lets_in):
        move, self.server.held = self.server.held, None
        self.do(lambda: self.server.push(move) if lets_in else self.server.seat.emit(MoveFailed("No.")))

    @precondition(lambda self: self.is_in_play() and not self.position.turn)
    @rule(number=picks)
    def opponent_moves(self, number):
        if move := self.pick(number):
            self.do(lambda: self.server.push(move), self.board.read)

    def withdraw(self, count):
        if self.server.game.plies:
            self.made.clear()
            self.server.change(plies=self.server.game.plies[:-count])

    @precondition(is_in_play)
    @rule(count=st.integers(1, 2), ms=st.sampled_from([0, 3000]))
    def take_back(self, count, ms):
        self.do(lambda: self.withdraw(count), lambda: self.board.wait(ms))

    @precondition(lambda self: self.is_in_play() and len(self.server.game.plies) > 3)
    @rule()
    def game_ends(self):
        resigned = Outcome("1-0", "resignation")
        self.do(lambda: self.server.change(outcome=resigned), lambda: self.board.wait(3000))

    @rule()
    def put_aside_or_take_up(self):
        self.do(self.table.take_up if self.table.view().aside else self.table.put_aside)

    @precondition(may_move)
    @rule(number=picks)
    def try_an_idea_after_an_hour(self, number):
        self.wall += IDLE_S
        if move := self.pick(number):
            self.do(lambda: self.board.carry(move.from_square, move.to_square))
            self.do(lambda: self.table.wake())  # as the next tick would

    @rule(board_is_on=st.booleans())
    def restart(self, board_is_on):
        if self.server.held:
            self.made.add((self.server.game.plies, self.server.held))  # it never arrived, and still stands
        self.close_table()
        self.open_table()
        if board_is_on:
            self.do(self.board.connect)

    @invariant()
    def every_move_is_told(self):
        assert self.told is None or tuple(self.told) == self.server.game.plies

    def the_next_move_is_read(self):
        self.do(self.table.take_up)
        if not self.board.is_up:
            self.link_changes()
        for _ in range(2):
            self.time_passes(5000)
            self.board_checks()
            if self.server.held:
                self.server_answers(lets_in=True)
            if not self.position.turn:
                self.opponent_moves(0)
            self.follow_the_lights()
        self.board_checks()
        if self.may_move() and (move := self.pick(0)):
            self.move_a_piece(0, 3000)
            if self.table.state is TableState.OFFERED:
                self.do(self.table.send)
            assert self.server.held == move
            replayed = list(replay(map(json.dumps, self.trace)))
            assert not any(each.stopped for each in replayed)
            assert replayed[-1].position.move_stack == [*self.server.game.replayed().move_stack, move]

    def teardown(self):
        if not hasattr(self, "playing"):
            return
        try:
            if self.is_in_play() and not self.playing.done():
                self.the_next_move_is_read()
        finally:
            self.close_table()
            self.clock.stop()
            self.loop.close()
            self.folder.cleanup()


TestRaces = Races.TestCase
TestRaces.settings = settings(max_examples=40, stateful_step_count=30)
