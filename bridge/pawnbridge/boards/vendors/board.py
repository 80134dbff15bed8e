"""A commercial board: a driver and its scheduler, run over a link."""

import asyncio
import time
from contextlib import suppress

from pawnbridge.boards.base import Board, EmitBoardEvent, stay_connected
from pawnbridge.boards.links.base import Link, LinkError
from pawnbridge.boards.links.traffic import OPENED, RECEIVED, SENT
from pawnbridge.boards.vendors.driver import Driver
from pawnbridge.boards.vendors.scheduler import DriverScheduler

SHUTDOWN_S = 2.0


def _now_ms() -> int:
    return round(time.monotonic() * 1000)


class VendorBoard(Board):
    def __init__(self, driver: Driver, link: Link) -> None:
        self.driver = driver
        self.link = link
        self.target = driver.target
        self._scheduler = DriverScheduler(driver, _now_ms())
        self._wake = asyncio.Event()

    async def run(self, emit: EmitBoardEvent) -> None:
        await stay_connected(self.link, self._run_connection, emit)

    def _target_changed(self) -> None:
        self._wake.set()

    async def _run_connection(self, emit: EmitBoardEvent) -> None:
        self.link.traffic.note(OPENED)
        self._scheduler.begin(_now_ms())
        stopping = asyncio.Event()
        reading = asyncio.create_task(self._read_loop(emit))
        writing = asyncio.create_task(self._write_loop(stopping))
        try:
            done, _ = await asyncio.wait([reading, writing], return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        except asyncio.CancelledError:
            # Writing ends between messages: half of one would swallow the command that turns the LEDs off.
            reading.cancel()
            stopping.set()
            self._wake.set()
            with suppress(LinkError, TimeoutError):
                async with asyncio.timeout(SHUTDOWN_S):
                    await writing
            raise
        finally:
            reading.cancel()
            writing.cancel()
            await asyncio.gather(reading, writing, return_exceptions=True)

    async def _read_loop(self, emit: EmitBoardEvent) -> None:
        while True:
            data = await self.link.read()
            self.link.traffic.note(RECEIVED, data)
            self._wake.set()
            for event in self._scheduler.receive(data, _now_ms()):
                emit(event)

    async def _write_loop(self, stopping: asyncio.Event) -> None:
        scheduler = self._scheduler
        while not stopping.is_set():
            self._wake.clear()
            if message := scheduler.next_message(_now_ms()):
                await self._write(message)
            with suppress(TimeoutError):
                async with asyncio.timeout(scheduler.idle_ms(_now_ms()) / 1000):
                    await self._wake.wait()
        for message in scheduler.last_messages(_now_ms()):
            await asyncio.sleep(scheduler.pause_ms(_now_ms()) / 1000)
            await self._write(message)

    async def _write(self, message: bytes) -> None:
        self.link.traffic.note(SENT, self.driver.without_secrets(message))
        await self.link.write(message)
        self._scheduler.written(_now_ms())
