import socket

import aiohttp
import pytest
from aiohttp import web

from pawnbridge.support.addresses import Address
from pawnbridge.web.server import Feed, serving
from tests.rig.bridges import run
from tests.web.daemons import daemon, new_home


@pytest.fixture
async def client():
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as session:
        yield session


async def test_the_daemon_answers_only_its_own_page_and_survives_bad_commands(tmp_path, client):
    async with daemon(new_home(tmp_path / "ann", "Ann")) as url:
        port = url.rstrip("/").rpartition(":")[2]

        async def status(path="", method="GET", **options):
            async with client.request(method, url + path, **options) as response:
                return response.status

        for host in ("evil.example", f"evil.example:{port}", f"127.0.0.1.evil.example:{port}", "[", ""):
            assert await status(headers={"Host": host}) == 403
        for origin in ("http://evil.example", "null", "http://127.0.0.1:1"):
            assert await status("api/leave", "POST", json={}, headers={"Origin": origin}) == 403
            with pytest.raises(aiohttp.WSServerHandshakeError):
                await client.ws_connect(url + "live", origin=origin)
        assert await status("api/leave", "POST", data="{}") == 415
        assert await status("api/say", "POST", json={"text": "x" * 20_000}) == 413
        assert await status("api/move", "POST", json=[]) == 400
        for path, body in (
            ("move", {"move": {"a": 1}, "ply": "x"}),
            ("act", {"action": "win"}),
            ("challenge", {"id": 1}),
            ("start", {"kind": "join", "invite": "hello"}),
            ("start", {"kind": "engine", "time": "soon"}),
            ("start", {"kind": "lichess-seek", "time": "15+10"}),
            ("start", {"kind": "rematch"}),
        ):
            assert await status(f"api/{path}", "POST", json=body) == 409
        assert await status("api/games/nothing") == 409
        assert await status(headers={"Host": f"localhost:{port}"}) == 200


async def test_with_a_token_every_request_needs_it(client):
    async def secret(_):
        return web.Response(text="games")

    routes, address = [web.get("/api/games", secret)], Address("127.0.0.1", 0)
    async with serving("index.html", Feed(dict), routes, address, "s3cret") as bound:
        paths = ("/", "/api/games", "/static/app.js", "/pieces/K.svg", "/live")
        for path in (*paths, "/?token=wrong", "/?token=", "/?token=é"):
            assert (await client.get(f"http://{bound}{path}")).status == 403
        scanned = await client.get(f"http://{bound}/?token=s3cret", headers={"Accept": "text/html"})
        assert (scanned.status, scanned.url.query_string) == (200, "")
        for name in ("127.0.0.1", socket.gethostname()):
            assert (await client.get(f"http://{bound}/api/games", headers={"Host": name})).status == 200
        assert (await client.get(f"http://{bound}/", headers={"Host": "evil.example"})).status == 403


async def test_the_daemon_waits_for_its_board_and_commands_that_need_it_alone_are_sent_to_its_page(tmp_path):
    folder, port = new_home(tmp_path / "ann", "Ann"), str(tmp_path / "ttyACM0")
    async with daemon(folder, port) as url:
        for arguments in (
            ("calibrate", "--board", port),
            ("calibrate", "--board", f"dgt:{port}"),
            ("serve",),
        ):
            done = run(folder, *arguments)
            assert done.returncode == 1
            assert url in done.stderr
    assert url not in run(folder, "calibrate", "--board", port).stderr
