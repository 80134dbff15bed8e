"""How soon `serve` lights a move that waits at a relay, on the real firmware behind a pty."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

from bench.daemon import cpu_seconds
from tests.rig.brokers import Mosquitto, make_certificate
from tests.rig.friends import begin_by_turns, home_of, play_by_turns
from tests.rig.micropython import PtyBoard
from tests.rig.seat import until
from tests.web.daemons import daemon_process, following

RUNS = 3


async def measure(folder, relay):
    with home_of(folder / "ann", "Ann") as ann, home_of(folder / "ben", "Ben") as ben:
        await begin_by_turns(ann, ben, relay)
        await play_by_turns(ann, ben, ["e2e4"])
    async with PtyBoard(folder / "board") as board:
        start = time.monotonic()
        # A real Pico is known by its USB id. A bare pty is first probed for other kinds, for 2 s.
        async with (
            daemon_process(folder / "ben", f"pawnboard:{board.port}") as (process, url),
            following(url) as page,
        ):
            await until(lambda: page.table["board"]["up"] and {"e2", "e4"} <= page.table["lights"].keys())
            return time.monotonic() - start, cpu_seconds(process)


async def main(folder):
    with Mosquitto(folder / "broker", make_certificate(folder / "tls")) as broker:
        runs = [await measure(folder / str(run), broker.urls["mqtt"]) for run in range(RUNS)]
    wall_s, cpu_s = map(statistics.median, zip(*runs, strict=True))
    print(f"from starting `serve` to a waiting move lit: {wall_s:.2f} s, {cpu_s:.2f} s of CPU (target: 2 s)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
