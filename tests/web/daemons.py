"""Real `pawnbridge serve` processes, for a browser or a plain client to visit."""

import asyncio
import json
from contextlib import asynccontextmanager

import aiohttp
from yarl import URL

from tests.rig.bridges import environment
from tests.rig.seat import PATIENCE_S, until
from tests.rig.tools import PAWNBRIDGE


def client_of(url, **options):
    """An HTTP client that sends the token of `url` with each request. Give it paths, such as /api/games."""
    headers = {"Authorization": f"Bearer {URL(url).query['token']}"}
    return aiohttp.ClientSession(URL(url).origin(), headers=headers, **options)


def new_home(folder, name):
    folder.mkdir(parents=True, exist_ok=True)
    settings = f"name = {json.dumps(name)}\nlisten = '127.0.0.1:0'\n"
    (folder / "settings.toml").write_text(settings)
    return folder


@asynccontextmanager
async def listening(folder, *arguments):
    """Runs a command that has a page, and yields its process and the page's URL."""
    pipes = {"stdin": asyncio.subprocess.DEVNULL, "stdout": asyncio.subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(
        *PAWNBRIDGE, *arguments, "--json", env=environment(folder), **pipes
    )
    try:
        async with asyncio.timeout(PATIENCE_S):
            while (event := json.loads(await process.stdout.readline()))["event"] != "listening":
                pass
        drained = asyncio.create_task(process.stdout.read())
        yield process, event["url"]
    finally:
        if process.returncode is None:
            process.terminate()
        await asyncio.wait_for(process.wait(), PATIENCE_S)
    await drained
    assert process.returncode == 0


def daemon_process(folder, board):
    return listening(folder, "serve", "--listen", "127.0.0.1:0", "--board", board)


@asynccontextmanager
async def daemon(folder, board="screen"):
    async with daemon_process(folder, board) as (_, url):
        yield url


class Follower:
    """A program that follows a daemon's state, and commands it."""

    def __init__(self, session):
        self.session, self.state = session, None

    async def ask(self, path, **fields):
        """The status and the text of the answer."""
        async with self.session.post(f"/api/{path}", json=fields) as response:
            return response.status, await response.text()

    async def post(self, path, **fields):
        assert (answer := await self.ask(path, **fields))[0] == 200, answer

    async def get(self, path):
        async with self.session.get(f"/api/{path}") as response:
            return await response.json()

    async def start(self, kind, **options):
        before = self.state["on_table"]
        await self.post("start", kind=kind, **options)
        await until(lambda: self.game and self.game["id"] != before)

    async def play(self, moves):
        for move in moves.split():
            await until(lambda: self.table["legal"])
            before = self.game
            await self.post("move", move=move, ply=len(before["moves"]) + 1)
            await until(lambda before=before: self.game and self.game["moves"] != before["moves"])

    @property
    def table(self):
        return self.state["table"]

    @property
    def game(self):
        return self.table["game"]


@asynccontextmanager
async def following(url):
    async with client_of(url) as session, session.ws_connect("/live") as socket:
        follower = Follower(session)

        async def follow():
            async for message in socket:
                follower.state = json.loads(message.data)

        task = asyncio.create_task(follow())
        try:
            await until(lambda: follower.state)
            yield follower
        finally:
            task.cancel()
