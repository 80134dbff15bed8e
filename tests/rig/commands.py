"""Real `pawnbridge` processes beside an event loop, so that a test can move a board's pieces meanwhile."""

import asyncio
import json
from asyncio.subprocess import PIPE
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from tests.rig.bridges import environment
from tests.rig.seat import PATIENCE_S
from tests.rig.tools import PAWNBRIDGE


class Command:
    def __init__(self, process):
        self.process, self.events = process, []

    async def next(self, name, **fields):
        async with asyncio.timeout(PATIENCE_S):
            async for line in self.process.stdout:
                self.events.append(json.loads(line))
                if {"event": name, **fields}.items() <= self.events[-1].items():
                    return self.events[-1]
        pytest.fail(f"no {name} {fields} after {self.events}: {await self.process.stderr.read()}")

    async def has(self, name, **fields):
        """The first such event, whether it has come already or not."""
        found = (event for event in self.events if {"event": name, **fields}.items() <= event.items())
        return next(found, None) or await self.next(name, **fields)

    def type(self, line):
        self.process.stdin.write(f"{line}\n".encode())

    async def exit(self):
        rest, errors = await asyncio.wait_for(self.process.communicate(), PATIENCE_S)
        self.events += map(json.loads, rest.splitlines())
        return self.process.returncode, errors.decode()

    async def kill(self):
        if self.process.returncode is None:
            self.process.kill()
        await self.process.communicate()


@asynccontextmanager
async def commands(tmp_path):
    async def start(player, *arguments, board="screen", stdout=PIPE, env=()):
        line = [*PAWNBRIDGE, *map(str, arguments), *["--board", board] * bool(board), "--json"]
        pipes = {"stdin": PIPE, "stdout": stdout, "stderr": PIPE}
        command = Command(
            await asyncio.create_subprocess_exec(
                *line, env=environment(tmp_path / player) | dict(env), **pipes
            )
        )
        stack.push_async_callback(command.kill)
        return command

    async with AsyncExitStack() as stack:
        yield start
