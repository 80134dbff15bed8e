"""What calibrate and doctor both need: a board, and somebody at it."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live

from pawnbridge.boards.base import Board
from pawnbridge.boards.discovery import open_board
from pawnbridge.cli.playing import ask_which
from pawnbridge.cli.streams import is_terminal
from pawnbridge.cli.workshop.people import ShownPerson, TerminalPerson
from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.simulation.faulty.netlist import Fault
from pawnbridge.simulation.faulty.tiles import practice_board
from pawnbridge.store.home import Home
from pawnbridge.store.serving import refuse_if_held
from pawnbridge.workshop.person import Person
from pawnbridge.workshop.probe import Probe
from pawnbridge.workshop.simulated_person import SimulatedPerson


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
