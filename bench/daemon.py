"""What `serve` costs: idle with the real firmware on a pty, over 100 games played through its page, and with
many unfinished friend games. Name `board` or `friends` to run only that part.
"""

import asyncio
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from contextlib import AsyncExitStack, ExitStack
from dataclasses import replace
from pathlib import Path

import chess

from pawnbridge.bridge import Bridge
from pawnbridge.daemon import Daemon
from pawnbridge.opponents.friend.endpoints import Endpoints, Relay
from pawnbridge.store.home import Home
from pawnbridge.support.addresses import Address
from tests.rig.brokers import Mosquitto, free_ports, make_certificate
from tests.rig.friends import store_game
from tests.rig.games import EVERY_KIND, generated_game
from tests.rig.micropython import PtyBoard
from tests.rig.seat import until
from tests.web.daemons import daemon_process, following, new_home

IDLE_S = 30
GAMES = 100
UNFINISHED_GAMES = (50, 500)
PLIES = 40
SETTLE_S = 15
WATCH_S = 60  # one slow heartbeat


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


async def idle(label, process, settle_s=3, watch_s=IDLE_S, target="under 1% and 80 MB"):
    await asyncio.sleep(settle_s)
    before = cpu_seconds(process)
    await asyncio.sleep(watch_s)
    share = (cpu_seconds(process) - before) / watch_s
    print(f"{label}: {share:.2%} of a core, {megabytes(process):.0f} MB (target: {target})")


async def begin(ann, ben):
    await ann.post("start", kind="friend", color="white")
    await ben.post("start", kind="friend", mode="join", invite=await until(lambda: ann.table["invite"]))
    for page in (ann, ben):
        await until(lambda page=page: page.table["link"] and page.table["link"]["up"])


async def play(ann, ben):
    await begin(ann, ben)
    for ply, move in enumerate(EVERY_KIND, 1):
        page = ann if ply % 2 else ben
        await until(lambda page=page, ply=ply: len(page.table["game"]["moves"]) == ply - 1)
        await page.post("move", move=move.uci(), ply=ply)
    await ben.post("act", action="resign")
    await until(lambda: not ann.state["busy"] and not ben.state["busy"])


async def with_a_board(folder):
    async with (
        daemon_process(new_home(folder / "ben", "Ben"), "screen") as (_, bens_url),
        following(bens_url) as ben,
    ):
        async with (
            PtyBoard(folder / "board") as board,
            daemon_process(new_home(folder / "cat", "Cat"), str(board.port)) as (process, url),
        ):
            await idle("idle with a board", process)
            async with following(url) as cat:
                assert cat.table["board"]["up"]
                await begin(cat, ben)
                await idle("idle in a game, with the page open", process)
        async with (
            daemon_process(new_home(folder / "ann", "Ann"), "screen") as (process, url),
            following(url) as ann,
        ):
            for number in range(1, GAMES + 1):
                await play(ann, ben)
                if number in (10, 50, GAMES):
                    print(f"after {number} friend games: {megabytes(process):.1f} MB (target: flat)")


def store_games(folder, count, relay):
    """Ann's games, each with another friend. With no relay, she dials four in five of them."""
    longer = [generated_game(seed, PLIES + 1) for seed in range(50)]
    games = [moves[:PLIES] for moves in longer if len(moves) > PLIES]
    with Home(new_home(folder / "ann", "Ann")) as ann:
        for number, port in enumerate(free_ports(count)):
            ours = theirs = (
                Endpoints(relays=(Relay.parse(relay),)) if relay else Endpoints(Address("127.0.0.1", port))
            )
            if not relay:
                listening = replace(ours, bind="127.0.0.1")
                ours, theirs = (ours, listening) if number % 5 else (listening, theirs)
            with Home(new_home(folder / f"friend{number}", "Ben")) as ben:
                homes, endpoints = (
                    {chess.WHITE: ann, chess.BLACK: ben},
                    {chess.WHITE: ours, chess.BLACK: theirs},
                )
                store_game(homes, endpoints, games[number % len(games)])


def serve_friends(folder, on_table, ready):
    """Each friend has a daemon's Bridge of their own. One process holds them all, to spare memory."""

    async def serve():
        async with AsyncExitStack() as stack, asyncio.TaskGroup() as daemons:
            bridges = [await stack.enter_async_context(Bridge(each)) for each in folder.glob("friend*")]
            for bridge in bridges:
                daemon = Daemon(bridge, "screen")
                await daemon.open()
                if on_table:
                    await bridge.play(daemon.table)
                elif daemon.table.session:
                    await bridge.go_back(daemon.table)
                daemons.create_task(daemon.run())
            games = lambda: [game for bridge in bridges for game in bridge.games.values()]  # noqa: E731
            while sum(bool(game.game and game.presence.here) for game in games()) < len(bridges):
                await asyncio.sleep(0.5)
            ready.set()

    asyncio.run(serve())


async def with_friends(folder, count, way):
    with ExitStack() as stack:
        broker = stack.enter_context(Mosquitto(folder / "broker", make_certificate(folder / "tls")))
        store_games(folder, count, broker.urls["mqtt"] if way == "by relay" else None)
        label, start = f"{count} games {way}", time.monotonic()
        watching = (SETTLE_S, WATCH_S, "under 1% and 80 MB for each 50 games")
        async with daemon_process(folder / "ann", "screen") as (process, _):
            listening_s = time.monotonic() - start
            await until(lambda: len(list((folder / "ann" / "locks").glob("game-*"))) == count)
            print(
                f"{label}: listening in {listening_s:.1f} s, all loaded in {time.monotonic() - start:.1f} s "
                "(target: 3 s for each 50 games)"
            )
            await idle(f"{label}, friends off", process, *watching)
            if way == "by relay":
                print(
                    f"{label}: {broker.log.read_text().count('New client connected')} connection (target 1)"
                )
            for on_table, where in ((False, "off their tables"), (True, "on their tables")):
                context = multiprocessing.get_context("spawn")
                friends = context.Process(
                    target=serve_friends, args=(folder, on_table, ready := context.Event())
                )
                friends.start()
                try:
                    assert await asyncio.to_thread(ready.wait, 300), "not every friend was met"
                    await idle(f"{label}, friends connected, {where}", process, *watching)
                finally:
                    friends.kill()
                    friends.join()


async def main(folder, parts):
    if "board" in parts:
        await with_a_board(folder)
    if "friends" in parts:
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # for the friends' process
        for count in UNFINISHED_GAMES:
            for way in ("by relay", "direct"):
                await with_friends(folder / f"{count} {way}".replace(" ", "-"), count, way)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch), sys.argv[1:] or ("board", "friends")))
