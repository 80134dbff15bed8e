from collections import Counter

from pawnbridge.game import TimeControl
from tests.rig.simulation import Conditions, World

SLOW_PLAY = Conditions(TimeControl(5 * 3_600_000, 0), plies=80, think_s=170, jitter_s=0.3, drift_ppm=100)


def test_both_sides_agree_whatever_the_network_and_the_computers_do():
    counts = Counter()
    for seed in range(60):
        world = World(seed)
        assert world.play().state.final
        counts += world.counts
    wanted = ("restored backups", "crossings", "outages", "takebacks", "time", "stays off the table")
    assert all(counts[met] for met in wanted)


def test_three_hours_of_slow_play_with_drift_and_jitter_cancel_nothing():
    world = World(1, SLOW_PLAY)
    log = world.play()
    assert world.now > 3 * 3600 and log.outcome.reason == "resignation"
    assert not world.counts["outages"] and log.state.transit.paused_ms < 10_000
