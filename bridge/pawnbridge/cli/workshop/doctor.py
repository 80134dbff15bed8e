"""Runs the doctor's checks, and prints each finding as it comes."""

from dataclasses import asdict

from pawnbridge.boards.links.base import LinkError
from pawnbridge.cli.terminal.lines import print_json
from pawnbridge.cli.workshop.bench import Bench
from pawnbridge.cli.workshop.drawing import draw_finding
from pawnbridge.cli.workshop.people import TerminalPerson
from pawnbridge.workshop.computer import Computer
from pawnbridge.workshop.doctor import guided, hands_free
from pawnbridge.workshop.doctor.visit import unreachable, visiting
from pawnbridge.workshop.findings import Finding, Verdict
from pawnbridge.workshop.probe import Probe


class Examination:
    def __init__(self, bench: Bench, as_json: bool, yes: bool) -> None:
        self._bench, self._as_json, self._yes = bench, as_json, yes
        self._findings: list[Finding] = []

    def count(self, verdict: Verdict) -> int:
        return sum(finding.verdict is verdict for finding in self._findings)

    async def run(self) -> None:
        bench = self._bench
        async with visiting(
            Computer.this_one(), bench.home, bench.spec, bench.find_board, self._report
        ) as probe:
            try:
                if probe:
                    await self._examine(probe)
            except LinkError as error:
                self._report(unreachable(error))
        counts = {verdict.value: self.count(verdict) for verdict in Verdict}
        if self._as_json:
            print_json({"event": "summary", **counts})
        else:
            bench.console.print(f"\n{_summary(**counts)}", style="bold red" if counts["fault"] else "bold")

    async def _examine(self, probe: Probe) -> None:
        for finding in (
            *hands_free.firmware_findings(probe),
            await hands_free.link_finding(probe),
            *await hands_free.sensor_findings(probe),
        ):
            self._report(finding)
        if self._as_json and (levels := hands_free.levels_by_name(probe)):
            print_json({"event": "levels", "levels": levels})
        if await self._has_hands(probe):
            with self._bench.person(probe) as person:
                await guided.GuidedTests(probe, person).run(self._report)
        else:
            for test in guided.tests_for(probe):
                self._report(guided.untested(test, "it takes the guided tests, in a terminal"))

    async def _has_hands(self, probe: Probe) -> bool:
        bench = self._bench
        if self._as_json or not bench.has_terminal:
            return bool(bench.virtual) and not self._as_json
        question = "These are the sensors, live. Go on to the guided tests of the LEDs, squares and magnets?"
        return self._yes or await TerminalPerson(probe, bench.console).wants(question)

    def _report(self, finding: Finding) -> None:
        if finding in self._findings:
            return
        self._findings.append(finding)
        if self._as_json:
            print_json({"event": "finding", **asdict(finding)})
        else:
            self._bench.console.print(draw_finding(finding))


def _summary(ok: int, warning: int, fault: int, untested: int) -> str:
    parts = [f"{fault or 'No'} fault{'s' * (fault > 1)} found", f"{ok} checks passed"]
    parts += [f"{warning} warning{'s' * (warning > 1)}"] * bool(warning)
    parts += [f"{untested} not tested"] * bool(untested)
    return f"{', '.join(parts)}."
