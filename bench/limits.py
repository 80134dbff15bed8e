"""How soon each input past its limit is refused, by the whole command and with 1 GB of memory."""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

from tests.rig.commands import commands
from tests.rig.oversized import CASES, attempt
from tests.web.daemons import client_of, daemon


async def while_playing(folder: Path) -> float:
    """The slowest refusal by a program that is already running."""
    waits = []
    async with commands(folder) as start, daemon(folder / "ben") as url, client_of(url) as http:
        ann = await start("ann", "host", "--listen", "127.0.0.1:0")
        invite = (await ann.next("invite"))["invite"]
        await http.post("/api/start", json={"kind": "friend", "mode": "join", "invite": invite})
        await ann.has("link", up=True)
        for name, size, says in (("a chat line", 501, b"500 characters"), ("a typed line", 10**6, b"4,096")):
            began = time.perf_counter()
            ann.type("say " + "x" * size)
            assert says in await ann.process.stderr.readline()
            waits.append((name, time.perf_counter() - began))
        began = time.perf_counter()
        assert (await http.post("/api/say", json={"text": "x" * 10**6})).status == 413
        waits.append(("a command from the page", time.perf_counter() - began))
    for name, seconds in waits:
        print(f"{name}: {seconds:.2f} s (target: 1 s)")
    return max(seconds for _, seconds in waits)


def main() -> int:
    missed = 0
    for name, case in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            refusal = attempt(case, Path(folder))
        assert refusal.status == case.status and case.says in refusal.errors, (name, refusal)
        target_s = 5 if case.name.endswith(".gz") else 1
        missed += refusal.cpu_seconds >= target_s
        print(f"{name}: {refusal.seconds:.2f} s, {refusal.cpu_seconds:.2f} s of CPU (target: {target_s} s)")
    with tempfile.TemporaryDirectory() as folder:
        missed += asyncio.run(while_playing(Path(folder))) >= 1
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
