"""The pauses between attempts to get a link back."""

import asyncio


class Backoff:
    """Each pause is longer than the last, up to `longest_s`, until a `reset`."""

    def __init__(self, first_s: float, longest_s: float, growth: float = 2) -> None:
        self._first_s, self._longest_s, self._growth = first_s, longest_s, growth
        self._next_s = first_s

    def reset(self) -> None:
        self._next_s = self._first_s

    async def pause(self) -> None:
        pause_s, self._next_s = self._next_s, min(self._next_s * self._growth, self._longest_s)
        await asyncio.sleep(pause_s)
