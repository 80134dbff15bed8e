"""The computer's clocks: the calendar, which anybody may set, and the uptime, which nobody can."""

import sys
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


@dataclass(frozen=True)
class Moment:
    calendar: float  # Unix time
    uptime: float  # seconds, sleep included
    boot: str  # uptimes compare only within one boot. Empty where the system does not name it.

    def calendar_step_since(self, earlier: "Moment") -> float:
        """How far the calendar was set forward in between, in seconds."""
        return (self.calendar - earlier.calendar) - (self.uptime - earlier.uptime)


def now() -> Moment:
    return Moment(time.time(), _uptime(), _boot())


def awake_s() -> float:
    """A clock that stands still while the computer sleeps, on Linux and macOS."""
    return time.monotonic()


def _uptime() -> float:
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    if sys.platform == "darwin":
        return time.clock_gettime(time.CLOCK_MONOTONIC)  # unlike `time.monotonic()` there, it counts sleep
    return time.monotonic()


@cache
def _boot() -> str:
    try:
        return _BOOT_ID.read_text().strip()
    except OSError:
        return ""
