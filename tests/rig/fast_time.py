"""An event loop whose time jumps whenever nothing is left to do, so that a day passes in minutes.

Both ends of every connection must run on it. Loopback delivers at once, so no answer is ever on its way when
the time jumps.
"""

import asyncio
import selectors
import time
from unittest import mock


class _JumpingSelector(selectors.DefaultSelector):
    now = 1000.0

    def select(self, timeout=None):
        ready = super().select(0)
        if not ready and timeout:
            self.now += timeout
        return ready


def run_in_fast_time(coroutine):
    selector, epoch = _JumpingSelector(), time.time()
    with (
        mock.patch.object(time, "monotonic", lambda: selector.now),
        mock.patch.object(time, "time", lambda: epoch + selector.now),
        asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(selector)) as runner,
    ):
        return runner.run(coroutine)
