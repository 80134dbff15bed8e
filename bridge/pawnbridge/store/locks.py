"""The one kind of lock by which a player's processes keep out of each other's way. A crash releases it.

Whoever takes a lock first keeps it until they are done. Nothing is ever handed over on request.
"""

import secrets
from contextlib import suppress
from urllib.parse import quote

from filelock import BaseFileLock, FileLock, Timeout

from pawnbridge.store.home import Home

GUARD_TIMEOUT_S = 10


class ProcessLock:
    def __init__(self, home: Home, name: str) -> None:
        self._path = home.folder / "locks" / quote(name, safe="")
        self._lock = FileLock(self._path, blocking=False)

    def take(self) -> bool:
        """Whether this object holds it now."""
        if not self._lock.is_locked:
            with self._guard():
                self._acquire()
        return self._lock.is_locked

    def release(self) -> None:
        if self._lock.is_locked:
            with self._guard():
                self._remove()

    def held_elsewhere(self) -> bool:
        if self._lock.is_locked or not self._path.exists():
            return False
        with self._guard():
            self._acquire()
            is_free = self._lock.is_locked
            if is_free:
                self._remove()
        return not is_free

    def _acquire(self) -> None:
        with suppress(Timeout):
            self._lock.acquire()

    def _remove(self) -> None:
        self._lock.release()
        with suppress(OSError):
            self._path.unlink()

    def _guard(self) -> BaseFileLock:
        """Looking at a lock means taking it for a moment. This keeps other processes from seeing that."""
        folder = self._path.parent
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        return FileLock(folder / ".guard", timeout=GUARD_TIMEOUT_S)


def game_lock(home: Home, game_id: str) -> ProcessLock:
    return ProcessLock(home, f"game-{game_id}")


def shared_lock(home: Home, name: str) -> ProcessLock:
    """A lock that many may hold at once, as each gets a file of its own."""
    return ProcessLock(home, f"{name}-{secrets.token_hex(8)}")


def is_shared_lock_held(home: Home, name: str) -> bool:
    paths = (home.folder / "locks").glob(f"{name}-*")
    return any(ProcessLock(home, path.name).held_elsewhere() for path in paths)
