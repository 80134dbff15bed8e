"""Learns which chip is in which of a Certabo's pieces."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence

import chess

from pawnbridge.boards.base import Board
from pawnbridge.boards.vendors.board import VendorBoard
from pawnbridge.boards.vendors.certabo import Certabo
from pawnbridge.boards.vendors.driver import learnt_key
from pawnbridge.errors import PawnbridgeError
from pawnbridge.lights import Light
from pawnbridge.store.home import Home
from pawnbridge.support.tasks import in_background

FRAMES = 10
STEADY_SHARE = 0.6
PATIENCE_S = 30
NO_CHIP = ("00" * 5, "ff" * 5)
SPARE_QUEENS = {chess.D3: "Q", chess.D6: "q"}
INSTRUCTION = (
    "Set up the pieces with White's on the lit rank, and any spare queens on d3 (white) and d6 (black)."
)


def is_certabo(board: Board) -> bool:
    return isinstance(board, VendorBoard) and isinstance(board.driver, Certabo)


def chip_table(frames: Sequence[Sequence[str]]) -> dict[str, str]:
    """Each chip's piece letter, from frames of the start position. Raises if any piece is in doubt."""
    pieces = {square: piece.symbol() for square, piece in chess.BaseBoard().piece_map().items()}
    steady: dict[chess.Square, str] = {}
    for square in pieces | SPARE_QUEENS:
        chip, count = Counter(frame[square] for frame in frames).most_common(1)[0]
        if chip not in NO_CHIP and count >= STEADY_SHARE * len(frames):
            steady[square] = chip
    uses = Counter(steady.values())
    for problem, squares in (
        ("No chip reads steadily on", pieces.keys() - steady.keys()),
        ("The same chip is read on", {square for square, chip in steady.items() if uses[chip] > 1}),
    ):
        if squares:
            names = ", ".join(map(chess.square_name, sorted(squares)))
            raise PawnbridgeError(
                f"{problem} {names}. Centre those pieces and try again. Nothing was changed."
            )
    return {chip: (pieces | SPARE_QUEENS)[square] for square, chip in steady.items()}


async def learn_chips(board: Board, home: Home, ready: Callable[[str], Awaitable[object]]) -> str:
    """Runs a Certabo that is not running yet, stores its chips beside those known, and says what it learnt.

    `ready` gives the player an instruction, and returns when it has been followed.
    """
    assert isinstance(board, VendorBoard) and isinstance(board.driver, Certabo)
    driver = board.driver
    frames: list[Sequence[str]] = []
    heard = asyncio.Event()

    def keep(chips: Sequence[str]) -> None:
        frames[:] = [*frames, chips][-FRAMES:]
        heard.set()

    async def until(condition: Callable[[], object]) -> None:
        try:
            async with asyncio.timeout(PATIENCE_S):
                while not condition():
                    heard.clear()
                    await heard.wait()
        except TimeoutError:
            raise PawnbridgeError(f"The Certabo on {board.link.name} is silent. Check its cable.") from None

    driver.on_chips = keep
    board.show(dict.fromkeys(chess.SquareSet(chess.BB_RANK_1), Light.HINT))
    try:
        async with in_background(board.run(lambda _: heard.set())):
            await until(lambda: frames or driver.senses is not Certabo.senses)
            if not driver.has_chips:
                return f"A {driver.title} reads no chips, so it needs no calibration."
            await ready(INSTRUCTION)
            frames.clear()
            await until(lambda: len(frames) == FRAMES)
    finally:
        driver.on_chips = None
    table = chip_table(frames)
    key = learnt_key(driver.kind)
    home.vault.put(key, (home.vault.get(key) or {}) | table)
    return f"Learnt {len(table)} pieces."
