"""A board by itself, for a script: its readings, its moves and its LEDs. Nothing is stored."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Mapping
from contextlib import aclosing, asynccontextmanager
from dataclasses import replace
from pathlib import Path

import chess

from pawnbridge.boards.base import Board, BoardEvent, ButtonPressed, Connected, Disconnected
from pawnbridge.boards.discovery import open_board
from pawnbridge.errors import PawnbridgeError
from pawnbridge.lights import Light, Picture, turned_round
from pawnbridge.sensing.hand_model import ReaderOptions
from pawnbridge.sensing.reader import Made, MoveReader
from pawnbridge.sensing.reading import Reading, Senses
from pawnbridge.store.home import Home
from pawnbridge.support.tasks import in_background
from pawnbridge.table.tracker import reader_options


class ConnectedBoard:
    """Made by `connect_board`. It reconnects by itself. Squares are the game's, whichever way it lies."""

    name: str
    senses: Senses

    def __init__(self, board: Board, options: ReaderOptions, hold_s: float) -> None:
        self.seen: chess.Move | None = None
        self._hold_s = hold_s
        self._readers: list[MoveReader] = []
        self.connected = False
        self._board, self._options, self._turned = board, options, bool(options.turned)
        self._latest: Reading | Exception | None = None
        self._queues: list[asyncio.Queue[Reading | Exception]] = []
        self._picture: Picture = {}
        self._guidance: Picture = {}

    async def readings(self) -> AsyncIterator[Reading]:
        """How the pieces stand now, and then each change."""
        squares = ""
        async with aclosing(self._every_reading()) as readings:
            async for reading in readings:
                if reading.squares != squares:
                    squares = reading.squares
                    yield replace(reading, squares=squares[::-1]) if self._turned else reading

    async def moves(
        self, start: chess.Board | None = None, hold: float | None = None
    ) -> AsyncIterator[chess.Move]:
        """Both sides' moves, until none is legal. The LEDs lead the pieces to `start`, and show mistakes.

        A move comes once it has stood for `hold` seconds, or the other side has begun its reply.
        """
        position = start.copy(stack=False) if start else chess.Board()
        hold_ms = round(1000 * (self._hold_s if hold is None else hold))
        reader = MoveReader(position, None, self.senses, self._scan_ms, self._options, hold_ms=hold_ms)
        self._readers.append(reader)
        try:
            async with aclosing(self._every_reading()) as readings:
                while any(reader.position.legal_moves):
                    findings = reader.see(await anext(readings))
                    self._board.read_at(reader.deadline)
                    self._turned, self._guidance = reader.turned, reader.guidance.picture
                    self.seen = reader.seen.move if reader.seen else None
                    self.light(self._picture)
                    for finding in findings:
                        if isinstance(finding, Made):
                            yield finding.move
        finally:
            self._readers.remove(reader)
            self._guidance, self.seen = {}, None
            self.light(self._picture)

    def send(self) -> None:
        """Ends the hold of the move that stands on the board, as a clock's lever or a button does."""
        for reader in self._readers:
            reader.end_hold()
            self._board.read_at(reader.deadline)

    def light(self, squares: Mapping[chess.Square, Light] | Iterable[chess.Square] = ()) -> None:
        """Replaces what the last call lit. Squares that come without a Light get HINT."""
        self._picture = dict(squares) if isinstance(squares, Mapping) else dict.fromkeys(squares, Light.HINT)
        if not self._picture.keys() <= set(chess.SQUARES):
            self._picture = {}
            raise ValueError("A square is a number from 0 to 63, such as chess.E4.")
        picture = {**self._picture, **self._guidance}
        self._board.show(turned_round(picture) if self._turned else picture)

    async def _every_reading(self) -> AsyncGenerator[Reading, None]:
        queue: asyncio.Queue[Reading | Exception] = asyncio.Queue()
        self._queues.append(queue)
        try:
            reading = self._latest or await queue.get()
            while isinstance(reading, Reading):
                yield reading
                reading = await queue.get()
            raise reading
        finally:
            self._queues.remove(queue)

    async def _run(self) -> None:
        why: Exception = PawnbridgeError("The board has been closed. Use it inside its `async with` block.")
        try:
            await self._board.run(self._on_board)
        except Exception as error:
            why = error
        finally:
            self.connected = False
            self._pass_on(why)

    def _on_board(self, event: BoardEvent) -> None:
        match event:
            case Connected():
                self.name, self.senses, self._scan_ms = event.name, event.senses, event.scan_ms
                self.connected = True
            case Disconnected(why):
                self.connected = False
                if self._latest is None:
                    self._pass_on(PawnbridgeError(why))
            case ButtonPressed():
                self.send()
            case Reading():
                self._pass_on(event)

    def _pass_on(self, news: Reading | Exception) -> None:
        self._latest = news
        for queue in self._queues:
            queue.put_nowait(news)


@asynccontextmanager
async def connect_board(
    board: str | None = None, home: Path | str | None = None
) -> AsyncIterator[ConnectedBoard]:
    """`board` is what --board takes. Raises PawnbridgeError if it does not answer."""
    with Home(Path(home) if home else None) as opened_home:
        opened = await open_board(board, opened_home, wait=False)
        connected = ConnectedBoard(opened, reader_options(opened_home.settings), opened_home.settings.hold)
    if not opened.has_pieces:
        raise PawnbridgeError("`screen` has no sensors to read. Name a board, or use `virtual`.")
    async with in_background(connected._run()):
        async with aclosing(connected._every_reading()) as readings:
            await anext(readings)
        yield connected
