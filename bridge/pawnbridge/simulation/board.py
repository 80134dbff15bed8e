"""A board without wood: the host's real end of the link, the real firmware, and a simulated circuit."""

import chess

from pawnboard import protocol
from pawnboard.wiring import Wiring
from pawnbridge.boards.pawnboard.board import OwnBoard
from pawnbridge.boards.pawnboard.wiring import Document, load_wiring, stored_form
from pawnbridge.lights import Picture
from pawnbridge.simulation.chip import VirtualChip
from pawnbridge.simulation.circuit import Circuit, circuit_for


class VirtualBoard(OwnBoard):
    """It starts with the pieces set up. With `fast`, its clock jumps instead of waiting."""

    def __init__(
        self, fast: bool = False, wiring: str | Document = "reference", circuit: Circuit | None = None
    ) -> None:
        """`wiring` is what the firmware is told. By default the circuit is built just so."""
        document = load_wiring(wiring) if isinstance(wiring, str) else wiring
        self.circuit = circuit or circuit_for(Wiring(document))
        self.pieces.reset_board()
        files = {protocol.FILE_NAMES[protocol.WIRING]: stored_form(document)}
        self.chip = VirtualChip(self.circuit, document["chip"], files, fast)
        super().__init__(self.chip)

    @property
    def pieces(self) -> chess.BaseBoard:
        return self.circuit.pieces

    @property
    def lit(self) -> Picture:
        """Read from the bytes that went down the LED chain."""
        return self.circuit.picture()

    def lift(self, square: chess.Square) -> chess.Piece | None:
        self.chip.stir()
        return self.pieces.remove_piece_at(square)

    def put(self, square: chess.Square, piece: chess.Piece | None) -> None:
        self.chip.stir()
        self.pieces.set_piece_at(square, piece)

    async def wait(self, ms: int) -> None:
        """Lets so much of the board's own time pass."""
        await self.chip.wait(ms)
