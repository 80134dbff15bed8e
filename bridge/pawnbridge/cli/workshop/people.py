"""The person at the terminal, and a simulated one who is shown there."""

import asyncio
import re
import time
from collections.abc import Awaitable, Collection
from typing import TypeVar

import chess
from prompt_toolkit import ANSI, PromptSession
from prompt_toolkit.validation import Validator
from rich.console import Console
from rich.live import Live

from pawnbridge.cli.workshop.drawing import draw_request
from pawnbridge.lights import Light, Picture
from pawnbridge.workshop.findings import block
from pawnbridge.workshop.person import Person, Reply, Watch, pawns_on
from pawnbridge.workshop.probe import Probe

T = TypeVar("T")
REDRAW_S = 0.15
READING_TIME_S = 0.6
MAX_TYPED_CHARS = 400
_BLOCK = r"([a-h][1-8])(?:\s*-\s*([a-h][1-8]))?"
_SQUARES = rf"all|none|no?|(?:{_BLOCK}[\s,;]*)*"


def typed_squares(typed: str) -> set[chess.Square]:
    """From such as "e4, a5-h8", or "all"."""
    blocks = re.findall(_BLOCK, typed.replace("all", "a1-h8"))
    return set().union(*(block(*map(chess.parse_square, (one, other or one))) for one, other in blocks))


def _marked(pieces: chess.BaseBoard) -> Picture:
    """A lone piece is easy to overlook."""
    return dict.fromkeys(pieces.piece_map(), Light.TO) if pieces.occupied.bit_count() == 1 else {}


class TerminalPerson:
    def __init__(self, probe: Probe, console: Console) -> None:
        self._probe, self._console = probe, console

    async def wants(self, words: str) -> bool:
        """Shows the live sensors for as long as the person likes."""
        return await self._ask(words, None, {}, "Enter for yes, n for no", "|y|yes|n|no|q") in (
            "",
            "y",
            "yes",
        )

    async def arrange(self, words: str, pieces: chess.BaseBoard, watch: Watch | None = None) -> Reply:
        keys = (
            "Enter if it does not go on by itself, or q to end this test"
            if watch
            else "Enter when it is done"
        )
        typed = await self._ask(words, pieces, _marked(pieces), keys, "q?" if watch else "", watch)
        return Reply.NOTICED if typed is None else Reply.SKIP if typed else Reply.DONE

    async def cover_lit(self, words: str) -> None:
        await self._ask(words, None, {}, "Enter when it is done", "")

    async def slide(self, words: str, square: chess.Square, watch: Watch) -> None:
        await self._ask(words, None, {}, "Enter when it is done", "", watch)

    async def sees_lit(self, words: str, squares: Collection[chess.Square]) -> bool:
        lights = dict.fromkeys(squares, Light.TO)
        return await self._ask(words, pawns_on(()), lights, "y or n", "y|yes|n|no") in ("y", "yes")

    async def dark_among(self, words: str, squares: Collection[chess.Square]) -> set[chess.Square]:
        keys = "Enter if none, or such as e4, a5-h8 or all"
        typed = await self._ask(words, pawns_on(()), dict.fromkeys(squares, Light.TO), keys, _SQUARES)
        return typed_squares(typed or "") & set(squares)

    async def _ask(
        self,
        words: str,
        pieces: chess.BaseBoard | None,
        lights: Picture,
        keys: str,
        answers: str,
        watch: Watch | None = None,
    ) -> str | None:
        """The typed line, which matches `answers`, or None if `watch` was satisfied first."""

        def picture() -> ANSI:
            with self._console.capture() as drawn:
                self._console.print(draw_request(self._probe, words, pieces, lights))
                self._console.print(f"{keys}: ", style="dim", end="")
            return ANSI(drawn.get())

        def is_answer(typed: str) -> bool:
            return len(typed) <= MAX_TYPED_CHARS and bool(re.fullmatch(answers, typed.strip().lower()))

        session: PromptSession[str] = PromptSession(
            picture(),
            validator=Validator.from_callable(is_answer, keys, move_cursor_to_end=True),
            validate_while_typing=False,
            erase_when_done=True,
            interrupt_exception=EOFError,  # a KeyboardInterrupt would tear the loop down with the LEDs on
        )
        typing = asyncio.create_task(session.prompt_async())
        drawn_at = time.monotonic()
        try:
            while not typing.done():
                if time.monotonic() - drawn_at > REDRAW_S:
                    session.message, drawn_at = picture(), time.monotonic()
                    session.app.invalidate()
                if not watch:
                    await self._probe.scan()
                elif await watch():
                    return None
            return typing.result().strip().lower()
        except EOFError:
            raise KeyboardInterrupt from None
        finally:
            typing.cancel()
            await asyncio.gather(typing, return_exceptions=True)


class ShownPerson:
    """Shows what a simulated person is asked, slowly enough to follow."""

    def __init__(self, person: Person, probe: Probe, live: Live) -> None:
        self._person, self._probe, self._live = person, probe, live

    async def arrange(self, words: str, pieces: chess.BaseBoard, watch: Watch | None = None) -> Reply:
        linger = pieces.occupied.bit_count() != 1
        return await self._show(
            self._person.arrange(words, pieces, watch), words, pieces, _marked(pieces), linger
        )

    async def cover_lit(self, words: str) -> None:
        await self._show(self._person.cover_lit(words), words, None, {})

    async def slide(self, words: str, square: chess.Square, watch: Watch) -> None:
        await self._show(self._person.slide(words, square, watch), words, None, {})

    async def sees_lit(self, words: str, squares: Collection[chess.Square]) -> bool:
        lights = dict.fromkeys(squares, Light.TO)
        return await self._show(self._person.sees_lit(words, squares), words, pawns_on(()), lights)

    async def dark_among(self, words: str, squares: Collection[chess.Square]) -> set[chess.Square]:
        lights = dict.fromkeys(squares, Light.TO)
        return await self._show(self._person.dark_among(words, squares), words, pawns_on(()), lights)

    async def _show(
        self,
        doing: Awaitable[T],
        words: str,
        pieces: chess.BaseBoard | None,
        lights: Picture,
        linger: bool = True,
    ) -> T:
        result = await doing
        await self._probe.scan()
        self._live.update(
            draw_request(self._probe, f"Simulated hands: {words}", pieces, lights), refresh=True
        )
        await asyncio.sleep(READING_TIME_S * linger)
        return result
