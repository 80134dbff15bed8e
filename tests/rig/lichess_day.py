"""A player's day with many correspondence games, a real Daemon, and the local Lichess with its limits on.

Opponents reply at any hour. The player answers on the board or on the phone. Streams drop or go silent,
Lichess is out of reach now and then, and the daemon is restarted half-way. Run it in fast time.
"""

import asyncio
import random
import time
from collections import Counter
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

import chess
import pytest

from pawnbridge.bridge import Bridge
from pawnbridge.daemon import Daemon
from pawnbridge.errors import Refused
from pawnbridge.events import Moved
from pawnbridge.opponents.lichess import login_with_token
from pawnbridge.store.home import Home
from pawnbridge.support.tasks import in_background, race
from tests.rig.lichess import local_lichess

SETTLE_S = 300


@dataclass
class Day:
    moves: Counter = field(default_factory=Counter)  # by where they were made
    faults: Counter = field(default_factory=Counter)
    delays_s: list = field(default_factory=list)  # from a move made elsewhere to its event
    unreported: dict = field(default_factory=dict)  # when each was made, by game and ply
    unsent: dict = field(default_factory=dict)  # the board's moves that Lichess does not have
    differing: list = field(default_factory=list)  # games that the store has otherwise than Lichess
    requests: list = field(default_factory=list)
    most_streams: int = 0


class _Player:
    def __init__(self, site, chance, moves_every_s, faults_every_s):
        self.site, self.chance, self.day = site, chance, Day()
        self.moves_every_s, self.faults_every_s = moves_every_s, faults_every_s

    async def rest(self, mean_s):
        await asyncio.sleep(self.chance.expovariate(1 / mean_s))

    def take(self, event):
        if isinstance(event, Moved) and (
            made := self.day.unreported.pop((event.game_id, event.number), None)
        ):
            self.day.delays_s.append(time.time() - made)

    def has_board_move(self, game):
        return (game.id, len(game.board.move_stack) + 1) in self.day.unsent

    async def move_elsewhere(self):
        while True:
            await self.rest(self.moves_every_s)
            game = self.chance.choice(list(self.site.games.values()))
            on_phone = game.board.turn == game.color
            if game.status != "started" or (
                on_phone and (self.has_board_move(game) or self.chance.random() < 0.7)
            ):
                continue
            self.day.unreported[game.id, len(game.board.move_stack) + 1] = time.time()
            self.day.moves["phone" if on_phone else "opponent"] += 1
            (game.play_on_phone if on_phone else game.play)(self.chance.choice(list(game.board.legal_moves)))

    async def move_on_board(self, bridge, table):
        while True:
            await self.rest(2 * self.moves_every_s)
            with suppress(Refused):
                session = await bridge.next(table)
                await asyncio.sleep(5)
                position, game = session.position(), self.site.games[session.id]
                if session.can_move and position.fen() == game.board.fen():
                    table.enter(move := self.chance.choice(list(position.legal_moves)))
                    self.day.unsent[game.id, len(game.board.move_stack) + 1] = move
                    self.day.moves["board" if self.site.reachable else "board, out of reach"] += 1

    async def misbehave(self):
        while True:
            await self.rest(self.faults_every_s)
            fault = self.chance.choice(["drop", "close", "silence", "lose reply", "out of reach"])
            self.day.faults[fault] += 1
            if fault == "out of reach":
                self.site.go_out_of_reach()
                await asyncio.sleep(self.faults_every_s / 2)
                self.site.reachable = True
            elif fault == "lose reply":
                self.site.fail_next("/move/", fault)
            else:
                for channel in (self.site.events, *(game.stream for game in self.site.games.values())):
                    getattr(channel, fault)()

    @asynccontextmanager
    async def serving(self, folder):
        async with Bridge(folder) as bridge:
            bridge.subscribe(self.take)
            daemon = Daemon(bridge, "screen")
            await daemon.open()
            async with in_background(daemon.run()) as running:
                yield bridge, daemon.table
                assert not running.done(), running.exception()


async def live_a_day(folder, games=30, seconds=86_400, moves_every_s=120, faults_every_s=900, seed=1):
    with pytest.MonkeyPatch.context() as patch, Home(folder) as home:
        async with local_lichess(patch) as site:
            await login_with_token(home, site.token)
            player = _Player(site, random.Random(seed), moves_every_s, faults_every_s)
            for number in range(games):
                site.start_game(chess.COLORS[number % 2], f"game{number:04}", days=3)
            async with in_background(player.move_elsewhere()) as elsewhere:
                for is_last in (False, True):
                    await asyncio.sleep(SETTLE_S * is_last)  # the daemon is off
                    async with player.serving(folder) as (bridge, table):
                        await race(
                            asyncio.sleep(seconds / 2),
                            player.misbehave(),
                            player.move_on_board(bridge, table),
                        )
                        if is_last:
                            assert elsewhere.cancel(), elsewhere.exception()
                            site.reachable = True
                            await asyncio.sleep(SETTLE_S)
            day = player.day
            played = {key: game.board.move_stack for key, game in site.games.items()}
            day.unsent = {
                (key, ply): move
                for (key, ply), move in day.unsent.items()
                if played[key][ply - 1 : ply] != [move]
            }
            day.differing = [
                key for key in played if home.games.replayed(home.games.get(key)).move_stack != played[key]
            ]
            day.requests, day.most_streams = site.requests, site.streams.most
            return day
