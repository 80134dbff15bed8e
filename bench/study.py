"""Importing games, against python-chess's reader; and the first puzzle of a very large file.

A PGN file's path makes it use those games, over and over, in place of generated ones.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import chess.pgn

from tests.rig.bridges import environment
from tests.rig.games import generated_game
from tests.rig.tools import PAWNBRIDGE
from tests.study.samples import PUZZLE_CSV

MOST_RATIO, MOST_GROWTH, MOST_START_S = 1.5, 1.1, 2
PUZZLES = 5_000_000
READ = "import chess.pgn, sys\nfile = open(sys.argv[1])\nwhile chess.pgn.read_game(file): pass"


def sample_games():
    if len(sys.argv) > 1:
        with open(sys.argv[1], encoding="utf-8") as file:
            return list(iter(lambda: chess.pgn.read_game(file), None))
    games = [chess.pgn.Game() for _ in range(100)]
    for seed, game in enumerate(games):
        game.add_line(generated_game(seed))
        for node in list(game.mainline())[:: 1 if seed % 2 else 40]:  # half have a clock at every move
            node.set_clock(600 - node.ply())
            node.parent.add_line(list(node.parent.board().legal_moves)[: node.ply() % 40 == 1])
    return games


def write_games(path, count):
    texts = [str(game).replace('[Round "', '[Round "NUMBER ') for game in sample_games()]
    with path.open("w", encoding="utf-8") as file:
        for number, text in enumerate(islice(cycle(texts), count)):
            print(text.replace("NUMBER", str(number)), end="\n\n", file=file)


def measured(process):
    """The processor's seconds and the peak megabytes of a process, once it has ended."""
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def cost(folder, *command):
    began = time.perf_counter()
    cpu_s, megabytes = measured(subprocess.Popen(command, env=environment(folder), stdout=subprocess.DEVNULL))
    return cpu_s, time.perf_counter() - began, megabytes


def importing(folder):
    path, peaks = folder / "games.pgn", []
    for count in (1000, 10_000):
        write_games(path, count)
        their_s, their_wall_s, _ = cost(folder, sys.executable, "-c", READ, path)
        our_s, our_wall_s, megabytes = cost(folder / str(count), *PAWNBRIDGE, "games", "import", path)
        peaks.append(megabytes)
        print(
            f"{count:6} games: import {our_s:.1f} s of processor ({our_wall_s:.1f} s in all), "
            f"{megabytes:.0f} MB; "
            f"python-chess {their_s:.1f} s ({their_wall_s:.1f} s); {our_s / their_s:.2f} times",
            flush=True,
        )
    return our_s / their_s <= MOST_RATIO and peaks[1] / peaks[0] <= MOST_GROWTH


def first_puzzle(folder):
    header, _, rows = PUZZLE_CSV.partition("\n")
    with (path := folder / "puzzles.csv").open("w") as file:
        file.writelines([f"{header}\n", *[rows * 500] * (PUZZLES // 1000)])
    command = [*PAWNBRIDGE, "study", path, "--board", "screen", "--json"]
    began = time.perf_counter()
    process = subprocess.Popen(
        command,
        env=environment(folder),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    next(line for line in process.stdout if json.loads(line)["event"] == "start")
    start_s = time.perf_counter() - began
    process.terminate()
    cpu_s, megabytes = measured(process)
    print(
        f"the first of {PUZZLES:,} puzzles: {start_s:.2f} s ({cpu_s:.2f} s of processor), {megabytes:.0f} MB"
    )
    return start_s <= MOST_START_S


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(
            0 if all([first_puzzle(Path(name)), importing(Path(name))]) else "A figure is over its limit."
        )
