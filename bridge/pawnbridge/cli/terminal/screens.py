"""The three ways to sit at a terminal. Each shows the table's events, and yields the lines typed."""

import asyncio
import os
import sys
import threading
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from typing import TextIO

from pawnbridge.cli.streams import is_terminal
from pawnbridge.cli.terminal import lines
from pawnbridge.events import Changed, TableEvent, View

MAX_LINE_BYTES = 4096


class PlainScreen:
    """A line per event, for logs and pipes."""

    def __init__(self) -> None:
        self.view: Callable[[], View] | None = None
        self._words = ""

    def show(self, event: TableEvent) -> None:
        if not isinstance(event, Changed):
            self.tell(event)
        elif self.view and (view := self.view()).words != self._words:
            self._words = view.words
            if view.words:
                self.guide(view)

    def tell(self, event: TableEvent) -> None:
        _write(lines.as_text(event), sys.stdout)

    def guide(self, view: View) -> None:
        _write(view.words, sys.stdout)

    def complain(self, text: str) -> None:
        _write(text, sys.stderr)

    async def typed_lines(self) -> AsyncGenerator[str, None]:
        """Ends when standard input does."""
        loop = asyncio.get_running_loop()
        queue: asyncio.Queue[bytes] = asyncio.Queue()
        wanted = threading.Semaphore(0)

        def read() -> None:
            # Unbuffered, since a thread that holds sys.stdin's lock would abort the interpreter's exit.
            with suppress(OSError, RuntimeError), open(0, "rb", buffering=0, closefd=False) as stdin:
                while wanted.acquire():
                    loop.call_soon_threadsafe(queue.put_nowait, stdin.readline(MAX_LINE_BYTES))

        if sys.stdin is None:
            return
        threading.Thread(target=read, daemon=True).start()
        wanted.release()
        while line := await queue.get():
            yield line.decode("utf-8-sig", errors="replace")
            wanted.release()


class JsonScreen(PlainScreen):
    def tell(self, event: TableEvent) -> None:
        _write(lines.json_line(lines.as_json(event)), sys.stdout)

    def guide(self, view: View) -> None:
        fields = {"event": "guidance", "text": view.words, "choices": [move.uci() for move in view.choices]}
        _write(lines.json_line(fields), sys.stdout)


def _write(line: str | None, stream: TextIO | None) -> None:
    """The game goes on when nobody reads along any more."""
    if line and stream:
        try:
            print(line, file=stream, flush=True)
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def choose_screen(as_json: bool) -> PlainScreen:
    if as_json:
        return JsonScreen()
    if is_terminal(sys.stdin) and is_terminal(sys.stdout):
        from pawnbridge.cli.terminal.live import LiveScreen

        return LiveScreen()
    return PlainScreen()
