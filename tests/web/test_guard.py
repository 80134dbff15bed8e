import socket
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request
from yarl import URL

from pawnbridge.support.addresses import Address
from pawnbridge.web.guard import guard
from pawnbridge.web.server import Feed, serving
from tests.rig.bridges import run
from tests.web.daemons import client_of, daemon, new_home


@pytest.fixture
async def client():
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as session:
        yield session


async def test_the_daemon_answers_only_its_own_page_and_survives_bad_commands(tmp_path):
    async with daemon(new_home(tmp_path / "ann", "Ann")) as url, client_of(url) as client:
        port = URL(url).port

        async def status(path="", method="GET", **options):
            async with client.request(method, f"/{path}", **options) as response:
                return response.status

        for host in ("evil.example", f"evil.example:{port}", f"127.0.0.1.evil.example:{port}", "[", ""):
            assert await status(headers={"Host": host}) == 403
        for origin in ("http://evil.example", "null", "http://127.0.0.1:1"):
            assert await status("api/leave", "POST", json={}, headers={"Origin": origin}) == 403
            with pytest.raises(aiohttp.WSServerHandshakeError):
                await client.ws_connect("/live", origin=origin)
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
        assert await status("api/games/nothing") == 404
        assert await status(headers={"Host": f"localhost:{port}"}) == 200


async def test_every_request_needs_the_token(client):
    async def secret(_):
        return web.Response(text="games")

    routes, address = [web.get("/api/games", secret)], Address("127.0.0.1", 0)
    async with serving("index.html", Feed(dict), routes, address, "s3cret") as bound:
        paths = ("/", "/api/games", "/static/main.js", "/pieces/K.svg", "/live")
        for path in (*paths, "/?token=wrong", "/?token=", "/?token=é"):
            assert (await client.get(f"http://{bound}{path}")).status == 403
        scanned = await client.get(f"http://{bound}/?token=s3cret", headers={"Accept": "text/html"})
        assert (scanned.status, scanned.url.query_string) == (200, "")
        for name in ("127.0.0.1", "localhost"):
            assert (await client.get(f"http://{bound}/api/games", headers={"Host": name})).status == 200
        assert (await client.get(f"http://{bound}/", headers={"Host": "evil.example"})).status == 403


async def test_beyond_loopback_the_machines_own_name_is_accepted():
    async def handler(_):
        return web.Response()

    request = make_mocked_request("GET", "/live?token=s3cret", {"Host": socket.gethostname()})
    request.transport.get_extra_info.side_effect = lambda name, default=None: default
    assert (await guard("0.0.0.0", "s3cret", "", True)(request, handler)).status == 200


async def test_another_account_is_refused_and_the_owner_gets_the_address_again(tmp_path, client, monkeypatch):
    folder, browser = new_home(tmp_path / "ann", "Ann"), tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    async with daemon(folder) as url:
        bare, token = URL(url).origin(), URL(url).query["token"]
        for path in ("", "api/games", "api/options", "api/events", "live", "qr/invite.svg", "qr/page.svg"):
            refused = await client.get(bare / path)
            assert refused.status == 403 and "pawnbridge page" in await refused.text()
        assert (await client.post(bare / "api/act", json={"action": "resign"})).status == 403
        assert run(folder, "page", "--open").stdout == f"{url}\n"
    opened = (tmp_path / "opened").read_text().strip()
    assert token not in opened and url in Path(URL(opened).path).read_text()
    holders = [path for path in folder.rglob("*") if path.is_file() and token.encode() in path.read_bytes()]
    assert {path.stat().st_mode & 0o777 for path in holders} == {0o600}
    assert "not running" in run(folder, "page").stderr
    async with daemon(folder) as again:
        assert URL(again).query["token"] == token


async def test_two_daemons_do_not_log_each_other_out(client):
    address = Address("127.0.0.1", 0)
    async with (
        serving("index.html", Feed(dict), [], address, "anns") as anns,
        serving("index.html", Feed(dict), [], address, "bens") as bens,
    ):
        await client.get(f"http://{anns}/?token=anns", headers={"Accept": "text/html"})
        assert (await client.get(f"http://{bens}/")).status == 403
        await client.get(f"http://{bens}/?token=bens", headers={"Accept": "text/html"})
        assert [(await client.get(f"http://{each}/")).status for each in (anns, bens)] == [200, 200]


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
