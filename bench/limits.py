"""How soon each input past its limit is refused, by the whole command and with 1 GB of memory."""

import sys
import tempfile
from pathlib import Path

from tests.rig.oversized import CASES, attempt


def main() -> int:
    missed = 0
    for name, case in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            refusal = attempt(case, Path(folder))
        assert refusal.status == case.status and case.says in refusal.errors, (name, refusal)
        target_s = 5 if case.name.endswith(".gz") else 1
        missed += refusal.cpu_seconds >= target_s
        print(f"{name}: {refusal.seconds:.2f} s, {refusal.cpu_seconds:.2f} s of CPU (target: {target_s} s)")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
