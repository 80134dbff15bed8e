"""Games through both bridges and both firmwares, with the LEDs checked at every move.

It plays generated games, or all of the PGN file that is given as its argument.
"""

import asyncio
import sys
import time
from pathlib import Path

from pawnbridge.pgn import read_pgn
from pawnbridge.simulation.demo import Script
from tests.rig.games import generated_game
from tests.rig.whole_game import play_and_check


async def main():
    generated = (Script(generated_game(seed, 120), "1/2-1/2") for seed in range(30))
    scripts = list(map(Script.of, read_pgn(Path(sys.argv[1]))) if sys.argv[1:] else generated)
    began, plies = time.perf_counter(), 0
    for script in scripts:
        plies += len((await asyncio.wait_for(play_and_check(script), 120)).plies)
    print(f"{len(scripts)} games, {plies} plies, every LED right, in {time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    asyncio.run(main())
