"""A commercial board: a driver's dialogue, held over a link."""

import asyncio
import time
from contextlib import suppress

from pawnbridge.boards.base import Board, EmitBoardEvent
from pawnbridge.boards.links.base import Link, LinkError
from pawnbridge.boards.links.redial import stay_connected
from pawnbridge.boards.vendors.driver import Driver
from pawnbridge.boards.vendors.scheduler import Dialogue
from pawnbridge.game import Game
from pawnbridge.lights import Picture

FAREWELL_S = 2.0


def _now_ms() -> int:
    return round(time.monotonic() * 1000)


class DrivenBoard(Board):
    def __init__(self, driver: Driver, link: Link) -> None:
        self.driver = driver
        self.link = link
        self._dialogue = Dialogue(driver, _now_ms())
        self._stirred = asyncio.Event()

    async def run(self, emit: EmitBoardEvent) -> None:
        await stay_connected(self.link, self._converse, emit)

    def read_at(self, t_ms: int) -> None:
        self._dialogue.timeline.wanted_ms = t_ms
        self._stirred.set()

    def show(self, picture: Picture) -> None:
        self._dialogue.show(picture, _now_ms())
        self._stirred.set()

    def follow(self, game: Game | None, turned: bool = False) -> None:
        self._dialogue.follow(game, turned)
        self._stirred.set()

    async def _converse(self, emit: EmitBoardEvent) -> None:
        self._dialogue.begin(_now_ms())
        stopping = asyncio.Event()
        listening = asyncio.create_task(self._listen(emit))
        speaking = asyncio.create_task(self._speak(stopping))
        try:
            done, _ = await asyncio.wait([listening, speaking], return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        except asyncio.CancelledError:
            # Speaking ends between messages: half of one would swallow the command that turns the LEDs off.
            listening.cancel()
            stopping.set()
            self._stirred.set()
            with suppress(LinkError, TimeoutError):
                await asyncio.wait_for(speaking, FAREWELL_S)
            raise
        finally:
            listening.cancel()
            speaking.cancel()
            await asyncio.gather(listening, speaking, return_exceptions=True)

    async def _listen(self, emit: EmitBoardEvent) -> None:
        while True:
            data = await self.link.read()
            self._stirred.set()
            for event in self._dialogue.receive(data, _now_ms()):
                emit(event)

    async def _speak(self, stopping: asyncio.Event) -> None:
        dialogue = self._dialogue
        while not stopping.is_set():
            self._stirred.clear()
            if message := dialogue.next_message(_now_ms()):
                await self._say(message)
            with suppress(TimeoutError):
                async with asyncio.timeout(dialogue.idle_ms(_now_ms()) / 1000):
                    await self._stirred.wait()
        for message in dialogue.farewell(_now_ms()):
            await asyncio.sleep(dialogue.pause_ms(_now_ms()) / 1000)
            await self._say(message)

    async def _say(self, message: bytes) -> None:
        await self.link.write(message)
        self._dialogue.written(_now_ms())
