"""Shows the demo: live in a terminal, as lines, or in the page."""

import asyncio
import sys
from contextlib import AsyncExitStack

import chess
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from pawnbridge import wording
from pawnbridge.cli.terminal.drawing import draw_board, side_by_side
from pawnbridge.console import lines
from pawnbridge.events import Ended, Event, Listening, Moved, Started
from pawnbridge.game import Game
from pawnbridge.shapes import event_shape
from pawnbridge.simulation.demo import Demo, Script
from pawnbridge.support.tasks import in_background

FRAME_S = 0.05
RECENT_BYTES = 4
KEY = "( ) from   [ ] to   × × take off   ! ! check"


async def show_demo(script: Script, fast: bool, web: bool, as_json: bool) -> None:
    console = Console(highlight=False)
    is_live = console.is_terminal and not as_json

    def emit(color: chess.Color, event: Event) -> None:
        if color == chess.WHITE and not is_live and isinstance(event, Started | Moved | Ended):
            lines.print_json(event_shape(event)) if as_json else print(_line(event), flush=True)

    async with Demo(script, fast, emit).set_up() as demo, AsyncExitStack() as stack:
        if web:
            from pawnbridge.web.demo_site import demo_site

            url, visited = await stack.enter_async_context(demo_site(demo))
            if as_json:
                lines.print_json(event_shape(Listening(url)))
            else:
                print(f"Open {url} to start the game.", flush=True)
            await visited.wait()
        playing = await stack.enter_async_context(in_background(demo.play()))
        if is_live:
            with Live(console=console, auto_refresh=False) as live:
                while not playing.done():
                    await asyncio.wait([playing], timeout=FRAME_S * (4 if fast else 1))
                    live.update(_drawn(demo), refresh=True)
        await playing
        if not is_live and not as_json:
            console.print(_boards(demo))
        if web and not as_json:
            print("The page stays until you press Ctrl-C.", file=sys.stderr)
            await asyncio.Event().wait()


def _line(event: Event) -> str | None:
    return _signed_byte(event.game, event.number) if isinstance(event, Moved) else lines.as_text(event)


def _signed_byte(game: Game, number: int) -> str:
    ply = game.plies[number - 1]
    return (
        f"{wording.numbered(game, number):<14} byte 0x{ply.code:02x}   (code {ply.code}, {ply.legal} legal)"
    )


def _boards(demo: Demo) -> RenderableType:
    return side_by_side(
        *(
            Group(
                Text(f"  {chess.COLOR_NAMES[side.color].title()}'s board", "bold"),
                draw_board(side.board.pieces, side.board.lit, side.color),
            )
            for side in demo.sides
        )
    )


def _drawn(demo: Demo) -> RenderableType:
    game = demo.game
    count = len(game.plies) if game else 0
    numbers = range(count - RECENT_BYTES + 1, count + 1)
    moves = [
        Text(
            f"  {_signed_byte(game, number)}" if game and number > 0 else "",
            "bold" if number == count else "dim",
        )
        for number in numbers
    ]
    outcome = game.outcome if game else None
    verdict = f"  {outcome.result}  {wording.verdict(outcome)}." if outcome else ""
    return Group(Text(), _boards(demo), Text(f"  {KEY}", "dim"), Text(), *moves, Text(verdict, "bold"))
