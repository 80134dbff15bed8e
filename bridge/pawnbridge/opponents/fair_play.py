"""Keeps engines off while a Lichess game is played from the same home, in any process."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from pawnbridge.errors import PawnbridgeError
from pawnbridge.store.home import Home
from pawnbridge.store.locks import ProcessLock

WATCH_S = 0.2
LOCK = "lichess"


@contextmanager
def playing_lichess(home: Home) -> Iterator[None]:
    lock = ProcessLock(home, LOCK)
    if not lock.take():
        raise PawnbridgeError("Another pawnbridge is already playing on Lichess. Finish or leave that game.")
    try:
        yield
    finally:
        lock.release()


def require_no_lichess(home: Home) -> None:
    if ProcessLock(home, LOCK).held_elsewhere():
        raise PawnbridgeError(
            "No engine may run during a Lichess game. "
            "An engine game that has begun is kept: `pawnbridge resume GAME` afterwards."
        )


async def watch_for_lichess(home: Home) -> NoReturn:
    while True:
        require_no_lichess(home)
        await asyncio.sleep(WATCH_S)
