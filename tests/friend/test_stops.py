"""A sample of bench/friend_stops.py."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rig.stops import play, stops_of

SAMPLE = 8


@pytest.mark.parametrize("by_turns", [False, True])
def test_a_game_ends_final_and_equal_wherever_a_side_is_stopped(mosquitto, by_turns):
    relay = mosquitto.urls["mqtt"] if by_turns else None
    counts = play(None, relay)
    stops = stops_of(counts, every=len(stops_of(counts)) // SAMPLE)
    with ThreadPoolExecutor(4) as pool:
        passed = list(pool.map(lambda stop: play(stop, relay), stops))
    reached = [
        stop for stop, each in zip(stops, passed, strict=True) if each[stop.color, stop.place] >= stop.number
    ]
    assert len({(stop.color, stop.how) for stop in reached}) == 4
