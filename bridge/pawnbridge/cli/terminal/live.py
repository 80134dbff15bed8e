"""The board, clocks and next step, redrawn above the line that the player types on."""

import asyncio
import signal
from collections.abc import AsyncGenerator
from contextlib import suppress

from prompt_toolkit import ANSI, PromptSession
from prompt_toolkit.patch_stdout import patch_stdout
from rich.console import Console, RenderableType
from rich.text import Text

from pawnbridge.cli.terminal import lines
from pawnbridge.cli.terminal.drawing import draw_view
from pawnbridge.cli.terminal.screens import PlainScreen
from pawnbridge.cli.terminal.typed import typeable
from pawnbridge.events import Changed, Ended, TableEvent, View
from pawnbridge.support.text import printable

CLOCK_REFRESH_S = 0.5


class _Interrupted(Exception):
    """Ctrl-C, which arrives as a key while the prompt has the terminal."""


class LiveScreen(PlainScreen):
    def __init__(self) -> None:
        super().__init__()
        self._console = Console(force_terminal=True)
        self._complaint = ""
        self._last_view: View | None = None
        self._next_refresh: asyncio.TimerHandle | None = None
        self._prompt: PromptSession[str] = PromptSession(
            self._above_the_cursor,
            erase_when_done=True,
            reserve_space_for_menu=0,
            interrupt_exception=_Interrupted,
        )

    def show(self, event: TableEvent) -> None:
        if isinstance(event, Changed):
            if self.view and (view := self.view()) != self._last_view:
                self._last_view = view
                self._refresh()
            return
        self._complaint = ""
        if isinstance(event, Ended) and self.view:
            print(self._drawn(self.view()))
        elif text := lines.as_lasting_text(event):
            print(text, flush=True)

    def _refresh(self) -> None:
        """Drawing is dear, so it is repeated only while a clock runs."""
        self._prompt.app.invalidate()
        if self._next_refresh:
            self._next_refresh.cancel()
        game = self._last_view and self._last_view.game
        if game and game.clocks and game.clocks.running is not None:
            self._next_refresh = asyncio.get_running_loop().call_later(CLOCK_REFRESH_S, self._refresh)

    def complain(self, text: str) -> None:
        self._complaint = self._rendered(Text(printable(text), "red"))

    def _above_the_cursor(self) -> ANSI:
        view = self.view() if self.view else None
        # A finished game has been printed to stay.
        drawn = self._drawn(view) if view and not (view.game and view.game.outcome) else ""
        return ANSI(f"{drawn}{self._complaint}> ")

    def _drawn(self, view: View) -> str:
        return f"\n{self._rendered(draw_view(view, typeable(view)))}"

    def _rendered(self, drawing: RenderableType) -> str:
        with self._console.capture() as capture:
            self._console.print(drawing)
        return capture.get()

    async def typed_lines(self) -> AsyncGenerator[str, None]:
        with patch_stdout(raw=True):
            while True:
                try:
                    with suppress(EOFError):
                        line = await self._prompt.prompt_async(
                            handle_sigint=False, set_exception_handler=False
                        )
                        self._complaint = ""
                        yield line
                except _Interrupted:
                    signal.raise_signal(signal.SIGINT)
                    return
