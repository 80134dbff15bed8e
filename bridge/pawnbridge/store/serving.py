"""How other commands learn that the daemon runs, which board it holds, and where its page is."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pawnbridge.errors import PawnbridgeError
from pawnbridge.store.home import Home
from pawnbridge.store.locks import ProcessLock

_NAME = "serve"


@contextmanager
def sole_daemon(home: Home) -> Iterator[None]:
    claim = ProcessLock(home, _NAME)
    if not claim.take():
        raise PawnbridgeError(f"`pawnbridge serve` is running already. {_where(home)}")
    try:
        yield
    finally:
        home.vault.remove(_NAME)
        claim.release()


def announce(home: Home, url: str, board: str) -> None:
    home.vault.put(_NAME, {"url": url, "board": board})


def refuse_if_held(home: Home, board: str | None) -> None:
    """`board` is what --board takes."""
    daemon = ProcessLock(home, _NAME).held_elsewhere() and home.vault.get(_NAME)
    if not daemon:
        return
    both = {_plain(daemon["board"]), _plain(board or home.settings.board)}
    if not both & {"screen", "virtual"} and (len(both) == 1 or "auto" in both):
        raise PawnbridgeError(
            f"The daemon (`pawnbridge serve`) holds the board. Stop it, or use its page: {daemon['url']}"
        )


def _plain(board: str) -> str:
    """The port or name, without the kind before it."""
    name = board.strip().rpartition(":")[2]
    return (str(Path(name).resolve()) if name.startswith("/") else name).casefold()


def _where(home: Home) -> str:
    daemon = home.vault.get(_NAME)
    return f"Its page is at {daemon['url']}" if daemon else "It is just starting."
