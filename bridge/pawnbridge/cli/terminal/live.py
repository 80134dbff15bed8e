"""The board, clocks and next step, redrawn above the line that the player types on."""

import asyncio
import signal
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

from prompt_toolkit import ANSI, PromptSession
from prompt_toolkit.filters import Condition
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.patch_stdout import patch_stdout
from rich.console import Console, RenderableType
from rich.text import Text

from pawnbridge.cli.terminal.drawing import draw_view
from pawnbridge.cli.terminal.screens import Screen
from pawnbridge.console.request import Output
from pawnbridge.support.text import printable

CLOCK_REFRESH_S = 0.5


class _Interrupted(Exception):
    """Ctrl-C, which arrives as a key while the prompt has the terminal."""


class LiveScreen(Screen):
    def __init__(self) -> None:
        super().__init__("live")
        self._console = Console(force_terminal=True)
        self._complaint = ""
        self._view: dict[str, Any] | None = None
        self._view_at = 0.0
        self._next_refresh: asyncio.TimerHandle | None = None
        keys = KeyBindings()
        keys.add(" ", filter=Condition(lambda: not self._prompt.default_buffer.text))(self._send_now)
        self._prompt: PromptSession[str] = PromptSession(
            self._above_the_cursor,
            key_bindings=keys,
            erase_when_done=True,
            reserve_space_for_menu=0,
            interrupt_exception=_Interrupted,
        )

    def _send_now(self, key: KeyPressEvent) -> None:
        if self._view and self._view["held"]:
            key.app.exit(result="send")

    def show(self, output: Output) -> None:
        if "refused" in output:
            self._complaint = self._rendered(Text(printable(output["refused"]), "red"))
        elif view := output.get("view"):
            if (
                self._view
                and self._view["game"]
                and view["game"]
                and self._view["game"]["moves"] != view["game"]["moves"]
            ):
                self._complaint = ""
            self._view, self._view_at = view, time.monotonic()
            if view["final"]:
                print(self._drawn(view))
        else:
            super().show(output)
        self._refresh()

    def _refresh(self) -> None:
        """Drawing is dear, so it is repeated only while a clock or a hold runs."""
        self._prompt.app.invalidate()
        if self._next_refresh:
            self._next_refresh.cancel()
        game = self._view and self._view["game"]
        held = self._view and self._view["held"]
        if (game and game["clocks"] and game["clocks"]["running"]) or (held and held["left_ms"]):
            self._next_refresh = asyncio.get_running_loop().call_later(CLOCK_REFRESH_S, self._refresh)

    def _above_the_cursor(self) -> ANSI:
        view = self._view
        # A finished game has been printed to stay.
        drawn = self._drawn(view) if view and not (view["game"] and view["game"]["result"]) else ""
        return ANSI(f"{drawn}{self._complaint}> ")

    def _drawn(self, view: dict[str, Any]) -> str:
        return f"\n{self._rendered(draw_view(view, round((time.monotonic() - self._view_at) * 1000)))}"

    def _rendered(self, drawing: RenderableType) -> str:
        with self._console.capture() as capture:
            self._console.print(drawing)
        return capture.get()

    async def _read_lines(self) -> AsyncGenerator[str, None]:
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
