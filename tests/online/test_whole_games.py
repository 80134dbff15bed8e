"""Whole games through the real table, moved by hand on simulated boards.

The Chessnut runs in real time, with a reading every 200 ms and paced writes, so its games are played at once.
"""

import asyncio
from itertools import pairwise

import chess
import pytest
from aiohttp import web

from pawnbridge.boards.discovery import open_board
from pawnbridge.bridge import Bridge
from pawnbridge.events import Ended, Moved, TookBack
from pawnbridge.game import Action, forced_outcome
from pawnbridge.opponents import engine, lichess
from pawnbridge.opponents.kinds import Options
from pawnbridge.opponents.lichess import new_game
from pawnbridge.simulation.hands import carry_out
from pawnbridge.store.home import Home
from tests.rig.bluez import private_bluez
from tests.rig.devices import Chessnut
from tests.rig.games import EVERY_KIND, real_games
from tests.rig.seat import until
from tests.rig.wires import OverBle
from tests.table.seating import played_out, seated

REAL_GAMES = 6
REAL_PLIES = range(26, 41)


class RoughGame:
    """One Lichess game on a Chessnut. Each of the player's first moves meets another mishap."""

    def __init__(self, site, wire, color):
        self.site, self.wire, self.device, self.color = site, wire, wire.device, color
        self.position, self.events = chess.Board(), []

    async def play(self, home, moves):
        home.change_settings(hold=0.6)
        await lichess.login_with_token(home, self.site.token)
        game_id = self.site.challenge_ann(self.color, clock=(900, 10))
        board = await open_board(f"chessnut:{self.wire.place}", home)
        async with Bridge(home) as bridge:
            bridge.subscribe(self.events.append)
            self.table = await bridge.add_table(board)
            session = await bridge.start(self.table, new_game.accept(home, game_id))
            self.playing = asyncio.create_task(played_out(self.table, session))
            await self.until(lambda: self.table.view().game)
            self.game = self.site.games[game_id]
            self.game.king_to_rook = self.color
            mishaps = [self.lost_reply, self.too_many_requests, self.taken_back, self.unplugged, self.refused]
            for number, move in enumerate(moves):
                if self.position.turn != self.color:
                    if number % 6 < 2:
                        self.game.stream.drop()
                    await self.their_move(move)
                else:
                    await (mishaps.pop(0) if mishaps and number > 1 else self.our_move)(move)
                self.position.push(move)
            if self.game.status == "started":
                self.game.finish("resign", self.color)
            await self.playing
        stored = home.games.load(home.games.get(game_id))
        assert [ply.move for ply in stored.plies] == self.game.board.move_stack == moves
        assert [event.outcome for event in self.events if isinstance(event, Ended)] == [stored.outcome]
        assert sum(isinstance(event, Moved) for event in self.events) == len(moves) + 1
        # Besides each own move: the one met by the 429, the one taken back, and the one refused.
        assert len(self.site.asked(f"{game_id}/move/")) == len(moves[not self.color :: 2]) + 3
        assert min(later - earlier for (earlier, _), (later, _) in pairwise(self.device.messages)) >= 0.15

    async def until(self, condition):
        try:
            await until(condition, self.playing)
        except TimeoutError:
            pytest.fail(f"stuck at {self.position.fen()}: {self.table.view().words}")

    async def their_move(self, move):
        self.game.play(move)
        await self.until(lambda: {move.from_square, move.to_square} <= self.device.lit or self.playing.done())
        await carry_out(self.device, self.position, move)
        await self.until(lambda: not self.table.view().differences)

    async def our_move(self, move):
        await carry_out(self.device, self.position, move)
        await self.arrival()

    async def arrival(self):
        await self.until(lambda: len(self.table.view().game.plies) > len(self.position.move_stack))

    async def put_back(self):
        await self.until(lambda: self.table.view().position == self.position)
        await self.until(lambda: len(self.device.lit & set(self.table.view().differences)) >= 2)
        self.device.pieces.set_board_fen(self.position.board_fen())
        await self.until(lambda: not self.table.view().differences)
        await self.device.wait(1000)

    async def lost_reply(self, move):
        self.site.fail_next(f"{self.game.id}/move/", "lose reply")
        self.game.stream.silence()
        await self.our_move(move)

    async def too_many_requests(self, move):
        self.site.fail_next(f"{self.game.id}/move/", web.Response(status=429, headers={"Retry-After": "4"}))
        await carry_out(self.device, self.position, move)
        await self.until(lambda: self.device.lit == set(chess.SquareSet(chess.BB_CORNERS)))
        await self.arrival()

    async def taken_back(self, move):
        await self.our_move(move)
        self.table.act(Action.OFFER_TAKEBACK)
        await self.until(lambda: self.game.offers["takeback"] is not None)
        self.game.answer("takeback")
        await self.put_back()
        assert TookBack(len(self.position.move_stack)) in self.events
        await self.our_move(move)

    async def unplugged(self, move):
        await self.until(lambda: self.game.stream.reader)
        stream = self.game.stream.reader
        self.wire.unplug()
        await self.until(lambda: not self.table.view().board.connected)
        await carry_out(self.device, self.position, move)
        assert self.game.stream.reader is stream, "the player must stay present"
        self.wire.plug_in()
        await self.arrival()

    async def refused(self, move):
        asked = len(self.site.asked(f"{self.game.id}/move/"))
        self.site.fail_next(f"{self.game.id}/move/", 400)
        await carry_out(self.device, self.position, move)
        await self.until(lambda: len(self.site.asked(f"{self.game.id}/move/")) > asked)
        await self.put_back()
        await self.our_move(move)


async def play_at_once(site, games, tmp_path, monkeypatch):
    """The colours alternate, and the board is never turned."""

    async def play(number, moves):
        async with OverBle(Chessnut(), bluez, name=f"Chessnut Air {number:02}") as wire:
            with Home(tmp_path / str(number)) as home:
                await RoughGame(site, wire, number % 2 == 0).play(home, moves)

    async with private_bluez(monkeypatch) as bluez, asyncio.TaskGroup() as tasks:
        for number, moves in enumerate(games):
            tasks.create_task(play(number, moves))


async def test_a_chessnut_plays_every_kind_of_move_on_a_rough_lichess(site, tmp_path, monkeypatch):
    await play_at_once(site, [EVERY_KIND, EVERY_KIND], tmp_path, monkeypatch)


async def test_a_chessnut_plays_real_games_on_a_rough_lichess(site, shared, tmp_path, monkeypatch):
    games = [moves for moves in real_games(shared) if len(moves) in REAL_PLIES]
    await play_at_once(site, games[:REAL_GAMES], tmp_path, monkeypatch)


async def test_a_virtual_board_plays_stockfish_to_the_end_and_takes_back_by_hand(home, stockfish):
    async with seated(home, engine.KIND.new(home, Options({"color": "white"}))) as seat:

        async def exchange(move):
            before = seat.table.view().position
            count = len(seat.table.view().game.plies)
            await carry_out(seat.board, before, move)
            await seat.until(lambda: len(seat.table.view().game.plies) == count + 2)
            before.push(move)
            reply = seat.table.view().game.plies[-1].move
            await seat.until(lambda: {reply.from_square, reply.to_square} <= set(seat.board.lit))
            await carry_out(seat.board, before, reply)
            await seat.board.wait(1500)
            return reply

        reply = await exchange(chess.Move.from_uci("a2a3"))
        await seat.move(chess.Move(reply.to_square, reply.from_square).uci())
        await seat.move("a3a2")
        await seat.until(lambda: not seat.table.view().game.plies)
        while not seat.table.view().game.outcome:
            position = seat.table.view().position
            # The king walks up the board, to be mated soon.
            king = position.king(chess.WHITE)
            await exchange(
                max(
                    position.legal_moves,
                    key=lambda m: (
                        m.from_square == king and m.to_square > king,
                        m.to_square % 8 in (4, 5),
                        m.to_square,
                    ),
                )
            )
        await seat.until(seat.playing.done)
    stored = home.games.load(home.games.find(None))
    assert stored.outcome == forced_outcome(stored.replayed())
    assert (stored.outcome.result, stored.replayed().board_fen()) == ("0-1", seat.board.pieces.board_fen())
