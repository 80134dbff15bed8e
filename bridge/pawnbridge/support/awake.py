"""Keeps the computer from idle sleep, which would lose a timed game."""

import threading


class Wakefulness:
    def __init__(self) -> None:
        self._release: threading.Event | None = None

    def want(self, awake: bool) -> None:
        if awake and not self._release:
            self._release = threading.Event()
            # In a thread, since asking the desktop can block.
            threading.Thread(target=_hold, args=(self._release,), daemon=True).start()
        elif self._release and not awake:
            self._release.set()
            self._release = None


def _hold(release: threading.Event) -> None:
    from wakepy import keep

    # A machine with no desktop has nothing to ask, and does not doze off either.
    with keep.running(on_fail="pass"):
        release.wait()
