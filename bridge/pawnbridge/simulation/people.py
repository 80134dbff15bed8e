"""A simulated person at the virtual board, who does as calibrate and doctor ask and sees only its LEDs."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace

import chess

from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.simulation.circuit import Magnet
from pawnbridge.workshop.person import PlacingResult, ScanCheck, pawns_on

PATIENCE_SCANS = 12
SLIDE_STEPS = (1.0, 0.5, 0.0, 0.0, 0.0, 0.0, 0.5, 1.0)  # of the magnet's distance from the sensor

# Is told each request: its words, its pieces and the squares that should be lit.
ShowRequest = Callable[[str, chess.BaseBoard | None, Collection[chess.Square]], Awaitable[None]]


async def _show_nothing(*_: object) -> None:
    pass


class SimulatedPerson:
    """The circuit's odd magnets are in the pieces that start on those squares. Spare pawns are good."""

    def __init__(self, board: VirtualBoard, show: ShowRequest = _show_nothing) -> None:
        self._board, self._show = board, show
        self._magnets = dict(board.circuit.odd_magnets)

    async def arrange(
        self, words: str, pieces: chess.BaseBoard, watch: ScanCheck | None = None
    ) -> PlacingResult:
        self._board.pieces.set_piece_map(pieces.piece_map())
        self._board.circuit.odd_magnets = self._magnets_in(pieces) if pieces.occupied_co[chess.BLACK] else {}
        self._board.chip.stir()
        await self._show(words, pieces, ())
        for _ in range(PATIENCE_SCANS):
            if watch and await watch():
                return PlacingResult.NOTICED
        return PlacingResult.DONE

    async def cover_lit(self, words: str) -> PlacingResult:
        return await self.arrange(words, pawns_on(self._lit))

    async def slide(self, words: str, square: chess.Square, watch: ScanCheck) -> None:
        for share in SLIDE_STEPS:
            if magnet := self._magnets.get(square):
                moved = replace(magnet, off_centre_mm=share * magnet.off_centre_mm)
                self._board.circuit.odd_magnets[square] = moved
            await watch()
        await self._show(words, None, ())

    async def sees_lit(self, words: str, squares: Collection[chess.Square]) -> bool:
        await self._show(words, None, squares)
        return self._lit == set(squares)

    async def dark_among(self, words: str, squares: Collection[chess.Square]) -> set[chess.Square]:
        await self._show(words, None, squares)
        return set(squares) - self._lit

    def _magnets_in(self, pieces: chess.BaseBoard) -> dict[chess.Square, Magnet]:
        """Pieces stay on their own squares where they can."""
        moved: dict[chess.Square, chess.Square] = {}
        for homes, taken in zip(chess.BaseBoard().occupied_co, pieces.occupied_co, strict=True):
            moved |= zip(chess.SquareSet(homes & ~taken), chess.SquareSet(taken & ~homes), strict=False)
        return {moved.get(home, home): magnet for home, magnet in self._magnets.items()}

    @property
    def _lit(self) -> set[chess.Square]:
        return set(self._board.circuit.colours())
