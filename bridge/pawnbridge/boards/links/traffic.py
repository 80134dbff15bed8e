"""The last minutes of what crossed a link, for a bug report. Whoever notes bytes leaves out their secrets."""

import time
from collections import deque
from typing import NamedTuple

KEPT_S = 300
MAX_BYTES = 2 << 20
ENTRY_BYTES = 160  # what an entry takes beside its data
OPENING_BYTES = 32 << 10
OPENED, RECEIVED, SENT = "opened", "received", "sent"


class TrafficEntry(NamedTuple):
    at: float  # in `time.monotonic()` seconds
    what: str  # OPENED, RECEIVED or SENT
    data: bytes


class TrafficLog:
    """It also keeps the start of its oldest connection, where a board says what it is."""

    def __init__(self) -> None:
        self._opening: list[TrafficEntry] = []
        self._recent: deque[TrafficEntry] = deque()
        self._opening_bytes = self._recent_bytes = 0

    def note(self, what: str, data: bytes = b"") -> None:
        now = time.monotonic()
        self._recent.append(TrafficEntry(now, what, data))
        self._recent_bytes += ENTRY_BYTES + len(data)
        while self._recent and (self._recent_bytes > MAX_BYTES or now - self._recent[0].at > KEPT_S):
            oldest = self._recent.popleft()
            size = ENTRY_BYTES + len(oldest.data)
            self._recent_bytes -= size
            if oldest.what == OPENED:
                self._opening, self._opening_bytes = [], 0
            self._opening_bytes += size
            if self._opening_bytes <= OPENING_BYTES:
                self._opening.append(oldest)

    def entries(self) -> list[TrafficEntry]:
        return [*self._opening, *self._recent]
