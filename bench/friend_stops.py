"""One game, stopped at every store write and every send of either side, by a kill and by a full disk.

It has a handshake, a takeback, chat and a mate, and is played live, and by turns through a real mosquitto.
A run that does not end final and equal on both sides stops the script, and names its point.
"""

import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from tests.rig.brokers import Mosquitto, make_certificate
from tests.rig.stops import WAYS, Stop, play

AT_ONCE = 10  # the runs mostly wait


def stop_everywhere(first: Stop, relay: str | None) -> int:
    """Goes from point to point until a game ends before reaching it. Returns how many were reached."""
    stop = first
    while play(stop, relay)[stop.color, stop.place] >= stop.number:
        stop = replace(stop, number=stop.number + 1)
    return stop.number - 1


def measure(title: str, relay: str | None) -> None:
    firsts = [Stop(color, how, place, 1) for color in (True, False) for how, place in WAYS]
    counts: Counter[str] = Counter()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        for first, count in zip(
            firsts, pool.map(lambda each: stop_everywhere(each, relay), firsts), strict=True
        ):
            counts[f"{first.how} {first.place}"] += count
    print(f"{title}: {counts.total()} points, each final and equal on both sides (target: all)", flush=True)
    for what, count in counts.items():
        print(f"  {count:5} {what}", flush=True)


def main() -> None:
    measure("Live", None)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Mosquitto(folder / "mosquitto", make_certificate(folder / "tls")) as broker:
            measure("Through the mailbox", broker.urls["mqtt"])


if __name__ == "__main__":
    main()
