"""The firmware's figures on the emulated RP2040, in the emulator's own time: python -m bench.pico [PLIES]

A blank Pico is flashed by the real command and follows one signed game. Times are taken at its pins and
its USB port. The heap is measured by the board, after a collection, when a spare pin is pulsed.
"""

import asyncio
import statistics
import sys
import tempfile
from itertools import count, pairwise
from pathlib import Path

import chess

from pawnbridge.boards.base import Disconnected
from pawnbridge.boards.links.serial import SerialLink
from pawnbridge.boards.pawnboard.board import FirmwareBoard
from pawnbridge.lights import move_picture
from pawnbridge.workshop.flash.repl import open_repl
from tests.firmware.playing import extended, new_game, running
from tests.rig.games import generated_game
from tests.rig.pico.board import PicoBoard, run_flash
from tests.rig.pico.emulator import wait_until

PLIES = 500
REPLAYED_PLIES = 200
THINKING_MS = 60
PLIES_PER_HEAP_SAMPLE = 20
SIGNED_FRAME_BYTES = 150  # every other frame of a game is shorter

PROBE_PIN = 22
WATCHDOG_SCRATCH = 0x4005800C
HEAP_PROBE = f"""
import gc, machine
def measure(_):
    gc.collect()
    machine.mem32[{WATCHDOG_SCRATCH}] = measure_count[0] << 20 | gc.mem_alloc()
    measure_count[0] += 1
measure_count = [1]
machine.Pin({PROBE_PIN}, machine.Pin.IN).irq(measure, machine.Pin.IRQ_RISING)
"""


def live_heap_bytes(board):
    """Marks the scans that this collection may have lengthened."""
    before, first_scan = board.peek(WATCHDOG_SCRATCH), len(board.events["scan"])
    board.drive(PROBE_PIN, True)
    wait_until(lambda: board.peek(WATCHDOG_SCRATCH) != before, "the heap's size")
    board.drive(PROBE_PIN, False)
    board.wait_ms(THINKING_MS)
    for scan in board.events["scan"][first_scan:]:
        scan["probed"] = True
    return board.peek(WATCHDOG_SCRATCH) & 0xFFFFF


async def lighting_ms(board, watch, game):
    """From the last byte of the opponent's record at the USB port to the LEDs latching its move."""
    received, frames = (len(board.events[kind]) for kind in ("received", "leds"))
    assert await watch.verdict(game) is None
    picture = move_picture(game.position(len(game.plies) - 1), game.plies[-1].move)
    await board.until_lit(picture)
    arrival = next(
        event for event in board.events["received"][received:] if event["count"] > SIGNED_FRAME_BYTES
    )
    lit = next(event for event in board.events["leds"][frames:] if board.picture_in(event) == picture)
    return (lit["us"] - arrival["us"]) / 1000


async def catching_up_ms(board, game):
    """From being given a game to agreeing with all of it, as after a reconnect."""
    async with running(FirmwareBoard(SerialLink(board.port))) as watch:
        started_us = board.now_us()
        assert await watch.verdict(game) is None
        assert not watch.of_kind(Disconnected)
        return (board.now_us() - started_us) / 1000


async def play(board, moves):
    """The opponent's first move comes with no time to think, while the tables are still being built."""
    lighting, heaps, game = [], [], new_game(chess.BLACK)
    async with running(FirmwareBoard(SerialLink(board.port))) as watch:
        for number, move in enumerate(moves, 1):
            game = extended(game, move)
            if game.is_local(number):
                assert await watch.verdict(game) is None
            else:
                lighting.append(await lighting_ms(board, watch, game))
            for square, piece in ((square, game.position().piece_at(square)) for square in chess.SQUARES):
                if piece != board.pieces.piece_at(square):
                    board.put(square, piece)
            await board.wait(THINKING_MS)
            if number % PLIES_PER_HEAP_SAMPLE == 0:
                heaps.append(live_heap_bytes(board) / 1000)
    return lighting, heaps


def measure(board, plies):
    """Each figure by its name, with its target and unit. `board` runs the firmware."""
    with open_repl(board.port) as prompt:
        prompt.write("boot.py", HEAP_PROBE.encode())
    board.power_off()
    board.power_on()
    moves = next(game for seed in count() if len(game := generated_game(seed, plies)) == plies)
    (first, *lighting), heaps = asyncio.run(play(board, moves))
    replayed = extended(new_game(chess.BLACK), *moves[:REPLAYED_PLIES])
    catching_up = asyncio.run(catching_up_ms(board, replayed))
    scans = list(board.events["scan"])
    half = len(heaps) // 2
    return {
        "Last byte to lit LEDs, median": (statistics.median(lighting), 50, "ms"),
        "Last byte to lit LEDs, worst": (max(lighting), 120, "ms"),
        "The same with no time to build tables": (first, 120, "ms"),
        f"Catching up on {len(replayed.plies)} plies": (catching_up, None, "ms"),
        "Longest pause in scanning": (
            max(after["start_us"] - before["end_us"] for before, after in pairwise(scans)) / 1000,
            50,
            "ms",
        ),
        "Longest full scan": (
            max(scan["end_us"] - scan["start_us"] for scan in scans if "probed" not in scan) / 1000,
            15,
            "ms",
        ),
        "Live heap, most": (max(heaps), 90, "KB"),
        "Live heap, second half over first": (max(heaps[half:]) - max(heaps[:half]), 1, "KB"),
    }


def main():
    plies = int(sys.argv[1]) if len(sys.argv) > 1 else PLIES
    with tempfile.TemporaryDirectory() as scratch, PicoBoard(Path(scratch)) as board:
        flashed = run_flash(board, Path(scratch, "home"), "--wiring", "reference")
        assert flashed.returncode == 0, flashed.stderr
        figures = measure(board, plies)
    print(f"Emulated RP2040 at 125 MHz, one signed game of {plies} plies")
    for name, (value, target, unit) in figures.items():
        verdict = f"target {target} {unit}{'   MISSED' * (value > target)}" if target else ""
        print(f"  {name:<40}{value:7.1f} {unit}   {verdict}")


if __name__ == "__main__":
    main()
