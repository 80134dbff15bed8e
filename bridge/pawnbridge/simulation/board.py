"""A board without wood: the host's real end of the link, the real firmware, and a simulated circuit."""

import asyncio
import secrets
import time
from contextlib import suppress

import chess

from pawnboard import protocol
from pawnboard.device import HEARTBEAT_MS, Device
from pawnboard.interfaces import Pins, Port
from pawnboard.wiring import Wiring
from pawnbridge.boards.links.base import Inbox, Link, LinkError
from pawnbridge.boards.pawnboard.board import FirmwareBoard
from pawnbridge.boards.pawnboard.wiring import Document, load_wiring, stored_form
from pawnbridge.lights import Picture
from pawnbridge.simulation.circuit import Circuit, circuit_for

_UNPLUGGED = "The virtual board is unplugged."
_TURNS_TO_REACT = 8  # of the event loop, for a reading to reach the host and its answer to come back


class _UsbPort:
    wired = True
    caller = 1

    def __init__(self, patience_ms: int | None) -> None:
        self.patience_ms = patience_ms
        self.from_host = b""
        self.to_host = Inbox()
        self.writes = 0

    def read(self) -> bytes:
        data, self.from_host = self.from_host, b""
        return data

    def write(self, data: bytes) -> None:
        self.writes += 1
        self.to_host.put(data)

    def hang_up(self) -> None:
        """A cable cannot."""


class VirtualChip(Link):
    """The microcontroller. It is the firmware's System, and the host's Link to it.

    A fast chip's clock does not follow the host's. It jumps to whatever is due next, so the same
    hands give the same readings on any computer, however busy.
    """

    def __init__(self, pins: Pins, chip: str, files: dict[str, bytes], fast: bool) -> None:
        super().__init__("virtual", _UNPLUGGED)
        self.chip = chip
        self.unique_id = secrets.token_bytes(8)
        self.files = files
        self._pins = pins
        self._fast = fast
        self._port = _UsbPort(None if fast else protocol.PATIENCE_MS)
        self.ports: list[Port] = [self._port]
        self._wake = asyncio.Event()
        self._unseen = False  # a piece has moved since the last scan
        self._waiting_hands = 0
        self._running: asyncio.Task[None] | None = None
        self.plugged_in = True
        self.reboot()

    def reboot(self) -> None:
        self._started = time.monotonic()
        self._jumped_ms = 0
        self.device = Device(self, self._pins, self.ports)

    def unplug(self) -> None:
        """Cuts the cable and the power, until `plugged_in` is set again."""
        self.plugged_in = False
        self._port.to_host.end(_UNPLUGGED)
        self.reboot()

    def now_ms(self) -> int:
        return self._jumped_ms if self._fast else int((time.monotonic() - self._started) * 1000)

    def load(self, name: str) -> bytes:
        return self.files.get(name, b"")

    def save(self, name: str, content: bytes) -> None:
        self.files[name] = content

    async def open(self) -> None:
        await self.close()
        if not self.plugged_in:
            raise LinkError(_UNPLUGGED)
        self._inbox = self._port.to_host = Inbox()
        self._running = asyncio.create_task(self._run_fast() if self._fast else self._run())

    async def write(self, data: bytes) -> None:
        if not (self._running and self.plugged_in):
            raise LinkError(_UNPLUGGED)
        self._port.from_host += data
        self._step()
        self._wake.set()

    async def close(self) -> None:
        self._port.to_host.end(_UNPLUGGED)
        running, self._running = self._running, None
        if running:
            running.cancel()
            await asyncio.wait([running])

    def stir(self) -> None:
        """Says that something has changed on the sensors."""
        self._unseen = True
        self._wake.set()

    async def wait(self, ms: int) -> None:
        if not self._fast:
            await asyncio.sleep(ms / 1000)
            self._step()  # on a busy computer the loop may not have had its turn
            return
        self._waiting_hands += 1
        try:
            await asyncio.sleep(0)
            while ms > 0:
                ms -= await self._jump(ms)
        finally:
            self._waiting_hands -= 1
            self._wake.set()

    def _step(self) -> None:
        while self.device.step():
            pass

    async def _jump(self, most_ms: int) -> int:
        """Moves the clock on to the next scan that matters, and lets the host react to it."""
        jump_ms = min(most_ms, protocol.SCAN_MS) if self._unseen else most_ms
        if self.device.read_at_ms is not None:
            jump_ms = min(jump_ms, max(0, self.device.read_at_ms - self._jumped_ms))
        self._jumped_ms += jump_ms
        self._unseen &= jump_ms < protocol.SCAN_MS
        writes = self._port.writes
        self._step()
        for _ in range(_TURNS_TO_REACT if self._port.writes > writes else 1):
            await asyncio.sleep(0)
        return jump_ms

    async def _run(self) -> None:
        while True:
            self._step()
            now_ms, asked_ms = self.now_ms(), self.device.read_at_ms
            pause_ms = protocol.SCAN_MS if asked_ms is None else min(protocol.SCAN_MS, asked_ms - now_ms)
            await self._rest(pause_ms)

    async def _run_fast(self) -> None:
        while True:
            is_due = self._unseen or self.device.read_at_ms is not None
            if (is_due or not await self._rest(HEARTBEAT_MS)) and not self._waiting_hands:
                await self._jump(HEARTBEAT_MS)
            elif is_due:
                await self._rest(HEARTBEAT_MS)

    async def _rest(self, ms: int) -> bool:
        """Tells whether it was cut short."""
        self._wake.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(ms / 1000):
                await self._wake.wait()
        return self._wake.is_set()


class VirtualBoard(FirmwareBoard):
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
