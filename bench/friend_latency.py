"""From a committed move to the frame written to the far board, between two processes with real tables.

The clock starts as the table hands the move over, before it is signed, and stops as the other table writes
it to its board's link. The boards are virtual, and their own work lies outside that span.
"""

import asyncio
import multiprocessing
import os
import random
import socket
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import chess

from pawnboard import framing, protocol
from pawnbridge.bridge import Bridge
from pawnbridge.events import Invite
from pawnbridge.game import Action, TimeControl, forced_outcome
from pawnbridge.opponents import friend
from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.store.home import Home
from pawnbridge.store.signed import SignedGames
from tests.rig.brokers import Mosquitto, make_certificate
from tests.rig.friends import LOOPBACK, home_of
from tests.rig.seat import until
from tests.table.seating import played_out

PLIES = 620
WINDOW = 40
PAUSE_S = 0.02  # both bridges are idle when a move is made, as in a real game
ON_A_REAL_DISK = "/var/tmp"


def long_game():
    chance, board = random.Random(1), chess.Board()

    def goes_on(move):
        board.push(move)
        is_over = forced_outcome(board)
        board.pop()
        return not is_over

    while len(board.move_stack) < PLIES:
        moves = sorted(board.legal_moves, key=chess.Move.uci)
        chance.shuffle(moves)
        moves.sort(key=lambda move: board.is_zeroing(move) != (board.halfmove_clock > 60))
        board.push(next(filter(goes_on, moves)))
    return board.move_stack


async def sit(folder, color, hosting, invites):
    """Plays one side, and returns when each own move was committed and each other one written."""
    moves, board, committed, written = long_game(), VirtualBoard(fast=True), [], []
    with home_of(folder, chess.COLOR_NAMES[color]) as home:
        clock = TimeControl(36_000_000, 0)
        opponent = friend.host(home, color, clock, **hosting) if color else friend.join(home, invites.get())
        move, write, decoder = opponent.move, board.link.write, framing.Decoder()

        def timed_move(made):
            committed.append(time.monotonic())
            move(made)

        async def timed_write(data):
            now = time.monotonic()
            if any(kind == protocol.MOVE for _, kind, _ in decoder.feed(data)):
                written.append((len(table.view().game.plies), now))
            await write(data)

        def emit(event):
            if isinstance(event, Invite):
                invites.put(event.invite)

        opponent.move, board.link.write = timed_move, timed_write
        async with Bridge(home) as bridge:
            bridge.subscribe(emit)
            table = await bridge.add_table(board)
            playing = asyncio.create_task(played_out(table, await bridge.start(table, opponent)))
            for count in range(not color, PLIES + 1, 2):
                await until(lambda count=count: _is_ready(table.view(), count), playing)
                await asyncio.sleep(PAUSE_S)
                table.enter(moves[count]) if count < PLIES else table.act(Action.RESIGN)
            await playing
    return committed, dict(reversed(written))


def _is_ready(view, count):
    is_still = view.presence.here and not (view.checking or view.differences)
    return view.game and len(view.game.plies) == count and view.can_move and is_still


def run_side(*arguments):
    return asyncio.run(sit(*arguments))


def delays_ms(folder, **hosting):
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(2, context) as pool:
        invites = manager.Queue()
        sides = [
            pool.submit(run_side, folder / chess.COLOR_NAMES[color], color, hosting, invites)
            for color in (chess.WHITE, chess.BLACK)
        ]
        committed, written = zip(*(side.result() for side in sides), strict=True)
    return [(written[1 - n % 2][n + 1] - committed[n % 2][n // 2]) * 1000 for n in range(PLIES)]


def median_ms(step):
    times = []
    for _ in range(200):
        start = time.perf_counter()
        step()
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)


def report_floor(folder):
    with socket.create_server(("127.0.0.1", 0)) as server, (folder / "sync").open("wb", 0) as file:
        with socket.create_connection(server.getsockname()) as near, server.accept()[0] as far:
            socket_ms = median_ms(lambda: (near.send(bytes(100)), far.recv(100)))
        sync_ms = median_ms(lambda: (file.write(bytes(4096)), os.fsync(file.fileno())))
    print(f"bare costs: {socket_ms:.3f} ms for 100 bytes over loopback, {2 * sync_ms:.2f} ms for two syncs")


def report(name, delays, target_ms):
    early, late = statistics.median(delays[:WINDOW]), statistics.median(delays[-WINDOW:])
    print(
        f"{name}: median {statistics.median(delays):.2f} ms (target {target_ms}), "
        f"95% within {statistics.quantiles(delays, n=20)[-1]:.2f}; "
        f"plies 1-{WINDOW} {early:.2f}, plies {PLIES - WINDOW + 1}-{PLIES} {late:.2f} (target: no slower)"
    )


def report_sizes(folder):
    with Home(folder) as home:
        chains = SignedGames(home).load(home.games.find(None).id).chains.values()
    sizes = [len(linked.record.encode()) for chain in chains for linked in chain if linked.record.is_move]
    print(f"move record: mean {statistics.mean(sizes):.1f} bytes (about 70), largest {max(sizes)} (80)")


def main():
    with tempfile.TemporaryDirectory(dir=ON_A_REAL_DISK) as name:
        folder = Path(name)
        report_floor(folder)
        report("direct", delays_ms(folder / "direct", listen=LOOPBACK), 10)
        with Mosquitto(folder / "broker", make_certificate(folder / "tls")) as broker:
            relayed = delays_ms(folder / "relayed", relays=[broker.urls["mqtt"]], share_password=True)
        report("through mosquitto", relayed, 15)
        report_sizes(folder / "direct" / "white")


if __name__ == "__main__":
    main()
