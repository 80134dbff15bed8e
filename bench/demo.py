"""`demo --fast` on an 80-ply game, and `--help`, each as a whole command."""

import statistics
import subprocess
import tempfile
import time
from itertools import count
from pathlib import Path

from pawnbridge.game import Outcome
from pawnbridge.pgn import pgn_text
from tests.rig.games import game_of, generated_game
from tests.rig.tools import PAWNBRIDGE

PLIES = 80


def median_seconds(runs, *arguments):
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        subprocess.run([*PAWNBRIDGE, *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def main():
    moves = next(game for seed in count() if len(game := generated_game(seed, PLIES)) == PLIES)
    with tempfile.TemporaryDirectory() as folder:
        pgn = Path(folder) / "game.pgn"
        pgn.write_text(pgn_text(game_of(moves, outcome=Outcome("1-0", "resignation"))))
        seconds = median_seconds(5, "demo", "--fast", "--pgn", pgn)
    print(f"demo --fast, {PLIES} plies: {seconds:.2f} s (target: under 5 s)")
    print(f"--help: {median_seconds(15, '--help') * 1000:.0f} ms (target: under 300 ms)")


if __name__ == "__main__":
    main()
