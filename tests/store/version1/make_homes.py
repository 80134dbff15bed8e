"""Made closed.* and killed.* here, with version 1's program. Never make them anew with a later one.

    python -m tests.store.version1.make_homes PATH/TO/VERSION/1/pawnbridge

Each archive holds Ann's home and Ben's. Every command was left by Ctrl-C in one, and by SIGKILL in the
other. The JSON file names the games, and has what the program printed from Ann's home. Its keys and its
Lichess token were made for this, and open nothing.
"""

import asyncio
import json
import os
import signal
import sys
import tarfile
import tempfile
from asyncio.subprocess import PIPE
from pathlib import Path

import pytest

from tests.rig.lichess import local_lichess

HERE = Path(__file__).parent
SETTINGS = '# Typed by hand\nversion = 1\nname = "{}"\npatience = 1.5\npublic_relays = false\n'


async def start(home, *arguments):
    environment = {**os.environ, "PAWNBRIDGE_HOME": str(home), "TZ": "UTC", "PYTHONPATH": ""}
    return await asyncio.create_subprocess_exec(
        sys.argv[1], *arguments, env=environment, stdin=PIPE, stdout=PIPE
    )


async def output(home, line, typed=b""):
    process = await start(home, *line.split())
    printed, _ = await process.communicate(typed)
    assert process.returncode == 0
    return printed.decode()


async def play(home, line, board="screen"):
    return await start(home, *line.split(), "--board", board, "--json")


async def expect(process, event, **fields):
    async with asyncio.timeout(60):
        while True:
            found = json.loads(await process.stdout.readline())
            if {"event": event, **fields}.items() <= found.items():
                return found


async def enter(process, line, ply):
    process.stdin.write(f"{line}\n".encode())
    await expect(process, "move", ply=ply)


async def make_games(ann, ben, lichess, stop):
    games = {}

    async def leave(*processes):
        await asyncio.sleep(1)
        for process in processes:
            if process.returncode is None:
                process.send_signal(stop)
            await process.wait()

    async def against_ben(name, command, link, answer, moves):
        white = await play(ann, f"{command} --listen 127.0.0.1:0 --color white", board="virtual")
        black = await play(ben, answer.format(**await expect(white, link)).replace("tcp://", ""))
        games[name] = (await expect(white, "start"))["game"]
        await expect(black, "start")
        for ply, move in enumerate(moves.split(), 1):
            mover, other = (white, black) if ply % 2 else (black, white)
            await enter(mover, move, ply)
            await expect(other, "move", ply=ply)
        return white, black

    joining, dialling = (
        ("invite", "join {invite}"),
        ("listening", "chessserver --connect {url} --color black"),
    )
    for process in await against_ben("finished", "host --time 5+3", *joining, "f3 e5 g4 Qh4"):
        assert await process.wait() == 0
    white, black = await against_ben("untimed", "host", *joining, "f3 e5")
    white.stdin.write(b"aside\n")
    await leave(white, black)
    await leave(*await against_ben("timed", "host --time 90+30", *joining, "f3 e5"))
    await leave(*await against_ben("chessserver", "chessserver", *dialling, "f3 e5"))

    process = await play(ann, "engine --elo 1500 --time 15+10")
    games["engine"] = (await expect(process, "start"))["game"]
    await enter(process, "f3", 2)
    await leave(process)

    await output(ann, "lichess login --token", lichess.token.encode())
    game = lichess.start_game(clock=(900, 10))
    process = await play(ann, f"lichess play {game.id}")
    games["lichess"] = (await expect(process, "start"))["game"]
    await enter(process, "f3", 1)
    game.play("e7e5")
    await expect(process, "move", ply=2)
    await leave(process)

    process = await play(ann, "record --white Zoë --black Cy")
    games["record"] = (await expect(process, "start"))["game"]
    await enter(process, "f3", 1)
    await leave(process)
    process = await play(ann, "serve --listen 127.0.0.1:0", board="virtual")
    await expect(process, "start", game=games["record"])
    await enter(process, "e5", 2)
    await leave(process)
    return games


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


async def make(name, stop, folder):
    ann, ben = folder / "ann", folder / "ben"
    for home in (ann, ben):
        home.mkdir(mode=0o700)
        (home / "settings.toml").write_text(SETTINGS.format(home.name.title()))
    with pytest.MonkeyPatch.context() as monkeypatch:
        async with local_lichess(monkeypatch) as lichess:
            lichess.token = "made_up_token"
            games = await make_games(ann, ben, lichess, stop)
    with tarfile.open(HERE / f"{name}.tar.xz", "w:xz") as archive:
        for home in (ann, ben):
            archive.add(home, home.name, filter=anonymous)
    lines = ["friends list", "games list --json", "games export --all"]
    lines += [f"games export {games[each]} --signed" for each in ("finished", "untimed", "timed")]
    printed = {line: await output(ann, line) for line in lines}
    facts = {"games": games, "site": lichess.url, "printed": printed}
    (HERE / f"{name}.json").write_text(json.dumps(facts, indent=1) + "\n")


if __name__ == "__main__":
    for name, stop in [("closed", signal.SIGINT), ("killed", signal.SIGKILL)]:
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(make(name, stop, Path(folder)))
