"""Ten thousand seeded games by turns, with relays that forget or serve stale mailboxes, and restored backups.

A disagreement, a fork, or a lost move or chat line stops the run with an AssertionError that names the seed.
"""

from collections import Counter

from tests.rig.mailbox_simulation import Conditions, MailboxWorld

GAMES = 10_000
LONG_GAMES = 10
ORDINARY = Conditions(plies=200)


def main() -> None:
    counts: Counter[str] = Counter()
    largest = 0
    for seed in range(GAMES):
        world = MailboxWorld(seed)
        try:
            world.play()
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise
        counts, largest = counts + world.counts, max(largest, world.largest)
    print(f"{GAMES:,} games by turns: no disagreement, no fork, no move or chat line lost (target: none)")
    for what, count in counts.most_common():
        print(f"  {count:8,} {what}")
    worlds = [MailboxWorld(seed, ORDINARY) for seed in range(LONG_GAMES)]
    plies = max(world.play().state.position.ply_count for world in worlds)
    ordinary = max(world.largest for world in worlds)
    print(f"largest mailbox in ordinary play of up to {plies} plies: {ordinary:,} bytes (target: under 2 KB)")
    print(f"largest mailbox of all, when a restored home catches up: {largest:,} bytes")


if __name__ == "__main__":
    main()
