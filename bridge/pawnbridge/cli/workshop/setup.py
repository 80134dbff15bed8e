"""Shows each of setup's changes, asks, and makes it."""

import shlex

import typer
from rich.console import Console
from rich.panel import Panel
from rich.text import Text

from pawnbridge.cli.qr import print_qr
from pawnbridge.store.home import Home
from pawnbridge.support.addresses import LOOPBACK
from pawnbridge.workshop.computer import Computer
from pawnbridge.workshop.page_address import DEFAULT_PORT, lan_url, lasting_token
from pawnbridge.workshop.setup import steps


def set_up(headless: bool | None, yes: bool) -> None:
    console = Console(markup=False, highlight=False, soft_wrap=True)
    computer = Computer.this_one()
    if headless is None:
        headless = steps.is_headless(computer)
    plan = steps.plan(computer, headless)
    in_place = [_offer(step, computer, console, yes) for step in plan]
    console.print()
    if not plan:
        console.print(*steps.platform_advice(computer), sep="\n")
    elif not steps.has_systemd(computer):
        console.print("This system does not run systemd, so start `pawnbridge serve` in its own way.")
    elif not all(in_place):
        console.print("Run `pawnbridge setup` again for the steps that you skipped.")
    elif headless:
        with Home() as home:
            url = lan_url(DEFAULT_PORT, lasting_token(home))
        print_qr(url, console)
        console.print(f"Scan this on the same network, or open {url}")
        console.print("Anyone with that address can play as you, so keep it to yourself.")
    else:
        console.print(f"The page is at http://{LOOPBACK}:{DEFAULT_PORT}/")


def _offer(step: steps.Step, computer: Computer, console: Console, yes: bool) -> bool:
    if step.done:
        console.print(Text.assemble(("✓ ", "green"), step.title, (" (already done)", "dim")))
        return True
    console.print(f"\n{step.title}", style="bold")
    if step.file_text:
        title = Text(str(step.user_file or steps.RULE.name))
        console.print(Panel(Text(step.file_text.rstrip()), title=title, border_style="dim"), soft_wrap=False)
    for command in step.commands:
        console.print(f"  $ {shlex.join(command)}", style="cyan")
    if not (yes or typer.confirm("Go ahead?", default=True)):
        return False
    step.carry_out(computer)
    console.print(Text.assemble(("✓ ", "green"), f"Done. {step.afterwards}"))
    return True
