"""Calibrates whichever kind of board is there."""

from prompt_toolkit import PromptSession

from pawnbridge.boards.pawnboard.board import FirmwareBoard
from pawnbridge.boards.vendors import certabo_chips as chips
from pawnbridge.cli.workshop.bench import Bench
from pawnbridge.cli.workshop.people import TerminalPerson
from pawnbridge.errors import PawnbridgeError
from pawnbridge.support.text import printable
from pawnbridge.workshop.calibrate.session import Calibrating
from pawnbridge.workshop.probe import OwnProbe, probing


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
