"""Opens a table on a player's own board, with its trace file."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from pawnbridge.boards.base import Board
from pawnbridge.errors import PawnbridgeError
from pawnbridge.events import TableEvent
from pawnbridge.store.home import Home
from pawnbridge.table.custody import Custody
from pawnbridge.table.table import Table


@asynccontextmanager
async def open_table(
    home: Home, board: Board, emit: Callable[[TableEvent], None], trace: Path | None = None
) -> AsyncIterator[Table]:
    if trace and trace.suffix.lower() == ".gz":
        raise PawnbridgeError("A trace is recorded unpacked. Give --trace a name that ends in .jsonl.")
    with ExitStack() as stack:
        # Appended to: a file may hold many traces, and one from before a crash is the one worth keeping.
        file = stack.enter_context(trace.open("a", encoding="utf-8", buffering=1)) if trace else None

        def log(line: dict[str, Any]) -> None:
            print(json.dumps(line, separators=(",", ":")), file=file)

        async with Table(
            board,
            home.settings,
            emit,
            log if file else None,
            hands=True,
            custody=Custody(home, board.has_pieces),
        ) as table:
            yield table
