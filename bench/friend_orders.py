"""Every order of playing, delivery, loss and restart, for two players with a few records each.

A disagreement, a fork, or a state from which the sides cannot come level stops the run.
"""

from tests.rig.orders import SCENARIOS, Search

SEARCHES = {
    "Live, with up to two restarts": {"by_mailbox": False, "restarts": 2},
    "Through the mailbox, with up to two restarts": {"by_mailbox": True, "restarts": 2},
    "Through a relay that serves old mail": {"by_mailbox": True, "restarts": 0, "serves_old_mail": True},
}


def main() -> None:
    for title, options in SEARCHES.items():
        counts = {scenario.name: Search(scenario, **options).run() for scenario in SCENARIOS}
        print(f"{title}: {sum(counts.values()):,} states, no disagreement and no fork (target: none)")
        for name, count in counts.items():
            print(f"  {count:9,} {name}", flush=True)


if __name__ == "__main__":
    main()
