"""`calibrate` and `doctor` in a terminal."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict

from prompt_toolkit import PromptSession
from rich.console import Console
from rich.live import Live

from pawnbridge.boards.base import Board
from pawnbridge.boards.discovery import open_board
from pawnbridge.boards.links.base import LinkError
from pawnbridge.boards.pawnboard.board import FirmwareBoard
from pawnbridge.boards.vendors import certabo_chips as chips
from pawnbridge.cli.playing import ask_which
from pawnbridge.cli.streams import is_terminal
from pawnbridge.cli.terminal.lines import print_json
from pawnbridge.cli.workshop.person import ShownPerson, TerminalPerson, draw_finding
from pawnbridge.errors import PawnbridgeError
from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.simulation.faulty.netlist import Fault
from pawnbridge.simulation.faulty.tiles import practice_board
from pawnbridge.simulation.people import SimulatedPerson
from pawnbridge.store.home import Home
from pawnbridge.store.serving import refuse_if_held
from pawnbridge.support.text import printable
from pawnbridge.workshop.calibration import Calibrating
from pawnbridge.workshop.computer import Computer
from pawnbridge.workshop.doctor import checks as hands_free
from pawnbridge.workshop.doctor import guided
from pawnbridge.workshop.doctor.checks import unreachable, visiting
from pawnbridge.workshop.findings import Finding, Verdict
from pawnbridge.workshop.person import Person
from pawnbridge.workshop.probe import OwnProbe, Probe, probing


class Bench:
    def __init__(
        self, home: Home, spec: str | None, faults: Sequence[Fault] = (), mirrored: bool = False
    ) -> None:
        """`faults` and `mirrored` are for the virtual board."""
        self.console = Console(markup=False, highlight=False)
        self.has_terminal = is_terminal(sys.stdout) and is_terminal(sys.stdin)
        self.spec = (spec or home.settings.board).strip()
        self.virtual: VirtualBoard | None = None
        if self.spec.casefold() == "virtual":
            self.virtual = practice_board(faults, mirrored)
        self.home = home

    async def find_board(self) -> Board:
        refuse_if_held(self.home, self.spec)
        ask = ask_which if self.has_terminal else None
        return self.virtual or await open_board(self.spec, self.home, ask, wait=False)

    @contextmanager
    def person(self, probe: Probe) -> Iterator[Person]:
        if not self.virtual:
            yield TerminalPerson(probe, self.console)
        elif self.has_terminal:
            with Live(console=self.console, transient=True, auto_refresh=False) as live:
                yield ShownPerson(SimulatedPerson(self.virtual), probe, live)
        else:
            probe.pause_s = 0
            yield SimulatedPerson(self.virtual)


async def run_calibration(bench: Bench, yes: bool) -> None:
    board, say = await bench.find_board(), bench.console.print

    async def ready(instruction: str) -> None:
        say(instruction)
        if not yes:
            _require_terminal(bench, " With the pieces set up already, add --yes.")
            await PromptSession[str](eof_exception=KeyboardInterrupt).prompt_async("Enter when it is done: ")

    if chips.is_certabo(board):
        say(await chips.learn_chips(board, bench.home, ready))
    elif isinstance(board, FirmwareBoard):
        async with board.workshop() as client:
            await _calibrate_own(bench, await OwnProbe.over(client), yes)
    else:
        async with probing(board) as probe:
            say(f"{printable(probe.title)} needs no calibration. To test it, run pawnbridge doctor.")


async def _calibrate_own(bench: Bench, probe: OwnProbe, yes: bool) -> None:
    say = bench.console.print
    if bench.virtual:
        say("The virtual board is wired mirrored, so that there is something to learn.", style="dim")
    else:
        _require_terminal(bench)
    say(f"Calibrating {probe.title}. Nothing changes until the end.")
    with bench.person(probe) as person:
        calibration = await Calibrating(probe, person).learn()
    say(*calibration.summary, sep="\n")
    if (
        yes
        or not bench.has_terminal
        or await TerminalPerson(probe, bench.console).wants("Store this on the board?")
    ):
        await probe.client.set_calibration(calibration.values)
        say("Stored on the board.", style="bold green")
    else:
        say("The old calibration is kept.")


def _require_terminal(bench: Bench, otherwise: str = "") -> None:
    if not bench.has_terminal:
        raise PawnbridgeError(f"Calibrating asks you to place pieces, so run it in a terminal.{otherwise}")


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
