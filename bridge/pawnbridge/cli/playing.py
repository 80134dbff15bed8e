"""What every playing command does: open the board, seat the opponent, show the game, and leave cleanly."""

import asyncio
import signal
import sys
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import typer

from pawnbridge.boards.discovery import open_board
from pawnbridge.cli.streams import is_terminal
from pawnbridge.cli.terminal.screens import PlainScreen, choose_screen
from pawnbridge.cli.terminal.typed import obey
from pawnbridge.errors import PawnbridgeError
from pawnbridge.events import Changed, TableEvent
from pawnbridge.opponents.base import Opponent
from pawnbridge.store.home import Home
from pawnbridge.store.serving import refuse_if_held
from pawnbridge.support.text import printable
from pawnbridge.table.opening import open_table

INTERRUPTED = 130


def play(
    home: Home,
    opponent: Opponent,
    board: str | None,
    trace: Path | None,
    as_json: bool,
    *,
    then: Callable[[], Opponent] | None = None,
) -> None:
    """Plays one game, or with `then` one after another."""

    async def session() -> None:
        screen, stirred = choose_screen(as_json), asyncio.Event()

        def emit(event: TableEvent) -> None:
            screen.show(event)
            if isinstance(event, Changed):
                stirred.set()

        refuse_if_held(home, board)
        chosen = await open_board(board, home, ask_which if is_terminal(sys.stdin) else None)
        async with open_table(home, chosen, emit, trace) as table:
            screen.view = table.view

            async def take(line: str) -> None:
                # A script's lines wait for their game. A person is told that there is none.
                while not is_terminal(sys.stdin) and (table.game is None or table.game.outcome):
                    stirred.clear()
                    await stirred.wait()
                obey(table, line)

            async with typing_at(screen, take):
                await table.play(opponent)
                while then:
                    await table.play(then())
                await table.result_seen()

    run_until_stopped(session(), "Stopped. `pawnbridge resume` carries on an unfinished game.")


@asynccontextmanager
async def typing_at(
    screen: PlainScreen, take: Callable[[str], Coroutine[None, None, None]]
) -> AsyncIterator[None]:
    async def listen() -> None:
        async with aclosing(screen.typed_lines()) as typed:
            async for line in typed:
                try:
                    await take(line)
                except PawnbridgeError as refusal:
                    screen.complain(printable(str(refusal)))

    async with asyncio.TaskGroup() as tasks:
        listener = tasks.create_task(listen())
        yield
        listener.cancel()


def run_until_stopped(work: Coroutine[None, None, None], farewell: str) -> None:
    """Ctrl-C and SIGTERM both cancel the work, so that it turns the LEDs off and frees the port."""

    async def terminable() -> None:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task
        signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(task.cancel))
        try:
            await work
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)  # it is leaving already, and the loop will be gone

    try:
        asyncio.run(terminable())
    except (KeyboardInterrupt, asyncio.CancelledError) as stop:
        print(farewell, file=sys.stderr)
        raise typer.Exit(INTERRUPTED if isinstance(stop, KeyboardInterrupt) else 0) from None


def ask_which(boards: Sequence[str]) -> int:
    from rich.console import Console
    from rich.prompt import IntPrompt

    for number, description in enumerate(boards, 1):
        print(f"{number}. {printable(description)}", file=sys.stderr)
    numbers = [str(number) for number in range(1, len(boards) + 1)]
    return IntPrompt.ask("Which board", choices=numbers, console=Console(stderr=True)) - 1
