"""`serve`: the daemon, its page, and a line in the terminal or the journal for each event."""

import asyncio
import signal
import sys
from pathlib import Path

from rich.console import Console

from pawnbridge.cli.playing import typing_at
from pawnbridge.cli.qr import print_qr
from pawnbridge.cli.streams import is_terminal
from pawnbridge.cli.terminal.screens import JsonScreen, PlainScreen
from pawnbridge.cli.terminal.typed import WORDS, obey
from pawnbridge.events import Listening, TableEvent
from pawnbridge.store.home import Home
from pawnbridge.store.serving import sole_daemon
from pawnbridge.support.addresses import Address
from pawnbridge.support.tasks import race
from pawnbridge.table.daemon import Daemon
from pawnbridge.web.site import DaemonSite


async def serve(home: Home, address: Address, board: str | None, trace: Path | None, as_json: bool) -> None:
    screen = JsonScreen() if as_json else PlainScreen()

    def emit(event: TableEvent) -> None:
        screen.show(event)
        site.take(event)

    async def take(line: str) -> None:
        _obey(daemon, line)

    async def show_page() -> None:
        await daemon.opened.wait()
        screen.view = lambda: daemon.table.view()
        async with site.listening(address) as url, typing_at(screen, take):
            daemon.announce(url)
            screen.show(Listening(url))
            if site.token and not as_json and is_terminal(sys.stdout):
                print_qr(url, Console())
            await asyncio.Event().wait()

    if sys.platform != "win32":
        # Or `serve &` would be suspended as it looks for typed lines.
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)
    with sole_daemon(home):
        daemon = Daemon(home, board, trace, emit)
        site = DaemonSite(daemon)
        await race(daemon.run(), show_page())


def _obey(daemon: Daemon, line: str) -> None:
    """The words that only a daemon knows. An offer in the game is answered before a challenge."""
    word, game, calls = line.strip().lower(), daemon.table.game, daemon.lobby.calls
    if word in ("accept", "decline") and calls and not (game and game.actions.intersection(WORDS[word])):
        (daemon.accept if word == "accept" else daemon.decline)(calls[0])
    elif word == "rematch":
        daemon.start_rematch()
    elif word == "cancel" and daemon.busy and not game:
        daemon.stop_waiting()
    else:
        obey(daemon.table, line)
