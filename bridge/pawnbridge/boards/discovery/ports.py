"""What is remembered of USB serial ports, so that somebody's other device is not disturbed again and again.

Opening a port can restart whatever is behind it, and a probe is junk to it. So a port that stayed silent
is not asked again unbidden until it has been plugged in anew, unless a board is known to live there.
"""

import os
import sys
from contextlib import suppress

from pawnbridge.boards.discovery.kinds import Kind
from pawnbridge.boards.discovery.place import Place
from pawnbridge.store.home import Home

KNOWN_KEY, SILENT_KEY = "board-ports", "silent-ports"
TRIES = 3  # a board of ours may still be starting. An adapter gets one, with time to restart in.


def note_answer(home: Home, place: Place, kind: Kind, adapter: bool) -> None:
    # Cheap adapters all look alike. Behind them, only a board with a switch of its own is ever silent.
    may_be_off = not (adapter and kind.reach.boot_s)
    if place.identity:
        _update(home, KNOWN_KEY, _stored(home, KNOWN_KEY) | {place.identity: may_be_off})
        silences = _stored(home, SILENT_KEY)
        silences.pop(_plugging(place), None)
        _update(home, SILENT_KEY, silences)


def note_silence(home: Home, place: Place, adapter: bool) -> None:
    if place.identity and not _stored(home, KNOWN_KEY).get(place.identity):
        silences, plugging = _stored(home, SILENT_KEY), _plugging(place)
        count = TRIES if adapter else min(silences.get(plugging, 0) + 1, TRIES)
        _update(home, SILENT_KEY, silences | {plugging: count})


def note_present(home: Home, places: list[Place]) -> None:
    """Forgets the silence of whatever has been unplugged."""
    present = set(map(_plugging, places))
    _update(home, SILENT_KEY, {key: n for key, n in _stored(home, SILENT_KEY).items() if key in present})


def has_answered(home: Home, place: Place) -> bool:
    return place.identity in _stored(home, KNOWN_KEY)


def is_given_up(home: Home, place: Place) -> bool:
    return _stored(home, SILENT_KEY).get(_plugging(place)) == TRIES


def forget_ports(home: Home) -> None:
    home.vault.remove(KNOWN_KEY)
    home.vault.remove(SILENT_KEY)


def _plugging(place: Place) -> str:
    """Differs, as far as the system shows, each time that a device is plugged in."""
    node = 0
    if sys.platform != "win32":  # where looking at a port opens it
        with suppress(OSError):
            node = os.stat(place.name).st_ino
    return f"{place.identity} {node or place.name}"


def _stored(home: Home, key: str) -> dict[str, int]:
    return dict(home.vault.get(key) or {})


def _update(home: Home, key: str, value: dict[str, int]) -> None:
    if value != _stored(home, key):
        home.vault.put(key, value)
