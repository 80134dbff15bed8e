"""Marks by which one player's processes keep out of each other's way. A crash gives them up."""

from contextlib import suppress

from filelock import FileLock, Timeout

from pawnbridge.store.home import Home


class ProcessLock:
    def __init__(self, home: Home, name: str) -> None:
        self._path = home.folder / "claims" / name
        self._lock = FileLock(self._path, blocking=False)

    def take(self) -> bool:
        """Whether this object holds it now."""
        if not self._lock.is_locked:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(Timeout):
                self._lock.acquire()
        return self._lock.is_locked

    def release(self) -> None:
        if self._lock.is_locked:
            with suppress(OSError):
                self._path.unlink()  # while it is still ours, or the next holder's mark might go
            self._lock.release()

    def held_elsewhere(self) -> bool:
        if self._lock.is_locked or not self._path.exists():
            return False
        free = self.take()
        self.release()
        return not free
