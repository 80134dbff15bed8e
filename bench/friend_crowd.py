"""Two hundred games at once through one mosquitto. Each player has a store and a connection of their own."""

import asyncio
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import chess

from pawnbridge.game import Action
from pawnbridge.opponents import friend
from pawnbridge.store.signed import export_signed
from tests.rig.brokers import Mosquitto, make_certificate
from tests.rig.friends import home_of, invitation_of, met
from tests.rig.games import generated_game
from tests.rig.seat import Seat

GAMES = 200
PLIES = 40
PROCESSES = 10  # a disk sync holds up every bridge in its process
PATIENCE_S = 600


class Player(Seat):
    """It plays a given game as fast as it can."""

    def __init__(self, opponent, moves):
        self._moves, self._woken = moves, asyncio.Event()
        super().__init__(opponent, opponent.home)

    def wake(self):
        self._woken.set()

    async def play(self):
        while not self.game.outcome:
            self._woken.clear()
            count = len(self.game.plies)
            if self.can_move and count < len(self._moves):
                self.move(self._moves[count])
            elif self.can_move and Action.RESIGN in self.game.actions:
                self.act(Action.RESIGN)
            await self._woken.wait()
            self.catch_up()
        await self.task


async def crowd(folder, url, numbers, all_met):
    with ExitStack() as stack:
        games, players = [], []
        for number in numbers:
            ann, ben = (stack.enter_context(home_of(folder / f"{n}{number}", n)) for n in ("Ann", "Ben"))
            moves = generated_game(number, PLIES)
            white = Player(friend.host(ann, chess.WHITE, relays=[url], share_password=True), moves)
            black = Player(friend.join(ben, await invitation_of(white)), moves)
            await met(white, black)
            games.append((moves, ann, ben))
            players += [white, black]
        await asyncio.to_thread(all_met.wait, PATIENCE_S)
        start = time.monotonic()
        await asyncio.gather(*(player.play() for player in players))
        seconds = time.monotonic() - start
        return sum(_is_whole(*game) for game in games), sum(len(moves) for moves, *_ in games), seconds


def run_crowd(*arguments):
    return asyncio.run(asyncio.wait_for(crowd(*arguments), PATIENCE_S))


def _is_whole(moves, *homes):
    entries = [(home, home.games.find(None)) for home in homes]
    stored = [[ply.move for ply in home.games.load(entry).plies] for home, entry in entries]
    exports = {export_signed(home, entry) for home, entry in entries}
    return stored == [moves, moves] and len(exports) == 1 and all(entry.closed for _, entry in entries)


def main():
    context = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as name,
        Mosquitto(Path(name, "broker"), make_certificate(Path(name, "tls"))) as broker,
        context.Manager() as manager,
        ProcessPoolExecutor(PROCESSES, context) as pool,
    ):
        all_met = manager.Barrier(PROCESSES)
        crowds = [
            pool.submit(run_crowd, Path(name), broker.urls["mqtt"], range(first, GAMES, PROCESSES), all_met)
            for first in range(PROCESSES)
        ]
        whole, plies, seconds = zip(*(each.result() for each in crowds), strict=True)
    print(f"{sum(whole)} of {GAMES} games at once whole and final on both sides (target {GAMES})")
    print(f"{sum(plies):,} plies in {max(seconds):.1f} s")
    raise SystemExit(sum(whole) != GAMES)


if __name__ == "__main__":
    main()
