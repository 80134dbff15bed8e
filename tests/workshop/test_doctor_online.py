"""`doctor --online` against real mosquitto and the Lichess stand-in, all on loopback."""

import asyncio
import json

import pytest

from pawnbridge.opponents import friend
from pawnbridge.opponents.friend.endpoints import Endpoints, Relay
from pawnbridge.opponents.friend.transport import mqtt
from pawnbridge.opponents.lichess import login_with_token
from pawnbridge.store.friends import Friends
from pawnbridge.workshop.doctor import online
from tests.rig.bridges import environment
from tests.rig.brokers import LOGIN, Mosquitto, free_ports, make_certificate, retained_at
from tests.rig.lichess import local_lichess
from tests.rig.tools import PAWNBRIDGE


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def broker(tmp_path, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with Mosquitto(tmp_path / "mosquitto", certificate) as broker:
        monkeypatch.setattr(friend, "PUBLIC_RELAYS", (broker.urls["wss"],))
        yield broker


async def faults_at(url):
    findings = await online.relay_findings(Relay.parse(url))
    assert "cret" not in repr(findings)
    return {each.check: f"{each.summary} {each.remedy}" for each in findings if each.verdict != "ok"}


async def test_the_command_passes_a_good_relay_and_login_and_leaves_nothing(home, broker, monkeypatch):
    home.change_settings(relays=(broker.urls["mqtts"],))
    async with local_lichess(monkeypatch) as site:
        await login_with_token(home, site.token)
        process = await asyncio.create_subprocess_exec(
            *PAWNBRIDGE,
            "doctor",
            "--online",
            "--json",
            env=environment(home.folder),
            stdout=asyncio.subprocess.PIPE,
        )
        output, _ = await process.communicate()
    *findings, _ = map(json.loads, output.splitlines())
    checks = ["relay", "relay-tls", "relay-retained", "lichess"]
    assert [(each["check"], each["verdict"]) for each in findings] == [(check, "ok") for check in checks]
    assert process.returncode == 0
    assert b"cret" not in output and site.token.encode() not in output
    assert await retained_at(broker.urls["mqtt"]) == {}


async def test_each_trouble_gets_its_own_remedy(broker, monkeypatch):
    assert "USER:PASSWORD" in (await faults_at(broker.urls["mqtts"].replace(LOGIN, "chess:no@")))["relay"]
    assert "is running" in (await faults_at(f"mqtt://127.0.0.1:{free_ports(1)[0]}"))["relay"]
    assert "TLS" in (await faults_at(broker.urls["mqtt"].replace("mqtt:", "mqtts:")))["relay"]
    monkeypatch.setattr(online, "is_loopback", lambda host: False)
    assert "your login" in (await faults_at(broker.urls["mqtt"]))["relay-tls"]
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "SSL_CERT_FILE" in (await faults_at(broker.urls["mqtts"]))["relay"]


async def test_a_relay_that_keeps_nothing_or_bars_our_topics(tmp_path, certificate, monkeypatch):
    with Mosquitto(tmp_path / "forgetful", certificate, more="retain_available false") as broker:
        assert "allow retained" in (await faults_at(broker.urls["mqtt"]))["relay-retained"]
    monkeypatch.setattr(mqtt, "ECHO_S", 0.2)
    with Mosquitto(tmp_path / "strict", certificate, topics="lights/#") as broker:
        assert "read and write pawnbridge/1/#" in (await faults_at(broker.urls["mqtt"]))["relay"]


async def test_nothing_is_contacted_that_the_user_has_not_agreed_to(home, broker, monkeypatch):
    public, theirs = (Relay.parse(broker.urls[scheme]) for scheme in ("wss", "mqtts"))
    async with local_lichess(monkeypatch) as site:
        assert [each.verdict for each in await online.check_online(home)] == ["untested"] * 2
        assert not site.requests
    Friends(home).remember(bytes(32), "Ben", Endpoints(relays=(public, theirs)).to_json())
    for answer, expected in [(False, [theirs]), (True, [public, theirs])]:
        home.change_settings(public_relays=answer)
        assert online.agreed_relays(home) == expected


async def test_a_revoked_login_says_how_to_log_in_again(home, monkeypatch):
    async with local_lichess(monkeypatch) as site:
        await login_with_token(home, site.token)
        site.token = "lip_another"
        finding = await online.lichess_finding(home)
    assert finding.verdict == "fault"
    assert "pawnbridge lichess login" in finding.summary
