"""Finding, starting and stopping a UCI program."""

import asyncio
import logging
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from chess.engine import EngineError, UciProtocol, popen_uci

from pawnbridge.errors import PawnbridgeError
from pawnbridge.support.text import MAX_NAME_CHARS, printable

DEFAULT_PROGRAM = "stockfish"
DEBIAN_GAMES = "/usr/games"
START_TIMEOUT_S = 20
EXIT_TIMEOUT_S = 2

# python-chess would otherwise copy an engine's stray output onto the player's screen.
logging.getLogger("chess.engine").addHandler(logging.NullHandler())


def find_program(program: str) -> str:
    search = os.pathsep.join([*os.get_exec_path(), DEBIAN_GAMES])
    found = shutil.which(os.path.expanduser(program), path=search)
    if found:
        return os.path.abspath(found)
    if program == DEFAULT_PROGRAM:
        raise PawnbridgeError(
            "Stockfish was not found. Install it (on Debian: sudo apt install stockfish), "
            "or name another UCI engine: pawnbridge engine PROGRAM."
        )
    raise PawnbridgeError(f"The engine {program} was not found, or is not executable. Check its path.")


@asynccontextmanager
async def started(program: str, elo: int | None) -> AsyncIterator[UciProtocol]:
    path = find_program(program)
    try:
        async with asyncio.timeout(START_TIMEOUT_S):
            # In a process group of its own, so that Ctrl-C does not look like its crash.
            transport, engine = await popen_uci(path, setpgrp=True)
    except (OSError, EngineError) as error:
        why = str(error) or f"no answer in {START_TIMEOUT_S} s"
        raise PawnbridgeError(f"The engine {path} did not start ({why}). Is it a UCI engine?") from error
    try:
        if elo is not None:
            await _limit_strength(engine, elo)
        yield engine
    finally:
        transport.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(exited(engine), EXIT_TIMEOUT_S)


async def exited(engine: UciProtocol) -> int:
    return await asyncio.shield(engine.returncode)


def name_of(engine: UciProtocol) -> str:
    return printable(engine.id.get("name", ""), MAX_NAME_CHARS) or "Engine"


async def _limit_strength(engine: UciProtocol, elo: int) -> None:
    option = engine.options.get("UCI_Elo")
    if option is None or "UCI_LimitStrength" not in engine.options:
        raise PawnbridgeError(f"{name_of(engine)} cannot play at a set rating. Leave out --elo.")
    if not (option.min or 0) <= elo <= (option.max or elo):
        raise PawnbridgeError(
            f"{name_of(engine)} plays from {option.min} to {option.max} Elo. Give --elo in that range."
        )
    await engine.configure({"UCI_LimitStrength": True, "UCI_Elo": elo})
