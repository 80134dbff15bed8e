"""A calendar that a test can set under a running process, with libfaketime. The uptime is left alone."""

import subprocess

from tests.rig.tools import need


class Calendar:
    def __init__(self, path):
        self._path = path
        self.set(0)
        show_library = [need("faketime"), "-m", "-f", "+0", "printenv", "LD_PRELOAD"]
        self.environment = {
            "LD_PRELOAD": subprocess.run(
                show_library, check=True, capture_output=True, text=True
            ).stdout.strip(),
            "FAKETIME_TIMESTAMP_FILE": str(path),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        }

    def set(self, error_s):
        draft = self._path.with_suffix(".new")
        draft.write_text(f"{error_s:+}\n")
        draft.replace(self._path)
