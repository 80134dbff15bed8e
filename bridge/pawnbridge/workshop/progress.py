"""The steps of a calibration that are done, kept so that an interrupted one can be carried on."""

import time
from collections.abc import Sequence

from pawnbridge.store.vault import Vault
from pawnbridge.workshop.probe import BoardProbe
from pawnbridge.workshop.sensors import Scan

KEPT_S = 24 * 3600  # sensors drift, and boards get worked on


class CalibrationProgress:
    """Each step's scans, by the step's name. With no vault, nothing outlasts the run."""

    def __init__(self, probe: BoardProbe, vault: Vault | None = None) -> None:
        self._vault, self._key = vault, f"calibrating-{probe.title}"
        layout = probe.layout
        self._wiring = [layout.analog, layout.width, list(layout.squares), list(layout.led_squares)]
        stored = vault.get(self._key) if vault else None
        is_usable = stored and stored["wiring"] == self._wiring and time.time() - stored["at"] < KEPT_S
        self.steps: dict[str, Sequence[Scan]] = stored["steps"] if stored and is_usable else {}

    def keep(self, step: str, scans: Sequence[Scan]) -> None:
        self.steps[step] = scans
        self._save()

    def drop(self, *steps: str) -> None:
        for step in steps:
            self.steps.pop(step, None)
        self._save()

    def clear(self) -> None:
        self.drop(*self.steps)

    def _save(self) -> None:
        if self._vault and self.steps:
            self._vault.put(self._key, {"wiring": self._wiring, "at": time.time(), "steps": self.steps})
        elif self._vault:
            self._vault.remove(self._key)
