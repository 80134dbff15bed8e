"""What the games of one Bridge share, and how its sockets behave."""

import asyncio
import os
import socket
import ssl
import subprocess
import sys
from contextlib import AsyncExitStack, suppress

import pytest

from pawnbridge.errors import PawnbridgeError
from pawnbridge.opponents import friend
from pawnbridge.opponents.friend.channel import ChannelHandler
from pawnbridge.opponents.friend.endpoints import Endpoints, Relay
from pawnbridge.opponents.friend.invitation import Invitation
from pawnbridge.opponents.friend.transport import mqtt, tcp
from pawnbridge.opponents.friend.transport.peer import PeerConnection
from pawnbridge.opponents.friend.transport.pool import TransportPool
from pawnbridge.store.home import Home
from pawnbridge.support.addresses import Address
from tests.rig.brokers import free_ports
from tests.rig.friends import KEYS, invitation_of, met, play_moves, playing, resumed
from tests.rig.games import FOOLS_MATE
from tests.rig.seat import PATIENCE_S, seated, until


def connections_on(port):
    """A copy of each socket of this process that has the port at one end."""
    for name in os.listdir("/dev/fd"):
        with suppress(OSError), socket.fromfd(int(name), socket.AF_INET, socket.SOCK_STREAM) as copy:
            if ("127.0.0.1", port) in (copy.getpeername(), copy.getsockname()):
                yield copy


def idle_peer(number, hosting=False):
    secret = number.to_bytes(16)
    peer = PeerConnection(secret, hosting, KEYS[hosting], None, ChannelHandler(), pytest.fail)
    peer.set_idle(True)
    return peer


@pytest.mark.parametrize("scheme", ["tcp", "mqtt", "mqtts", "ws", "wss"])
async def test_no_transport_holds_small_packets_back(ann, ben, mosquitto, scheme):
    where = {} if scheme == "tcp" else {"relays": [mosquitto.urls[scheme]], "share_password": True}
    async with playing(ann, ben, **where) as (white, _):
        endpoints = Invitation.parse(await invitation_of(white)).endpoints
        port = (endpoints.address or endpoints.relays[0].address).port
        options = [each.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY) for each in connections_on(port)]
    assert len(options) >= 2 and all(options)


async def test_games_share_one_connection_to_a_relay(ann, ben, cat, mosquitto):
    where = {"relays": [mosquitto.urls["mqtt"]], "share_password": True}
    async with playing(ann, ben, **where) as first:
        async with playing(ann, cat, **where) as second:
            await play_moves(*second, FOOLS_MATE[:2])
        await play_moves(*first, FOOLS_MATE)
    assert mosquitto.log.read_text().count("New client connected") == 3


async def test_games_share_a_port_until_the_last_one_stops(ann, ben, cat):
    async with playing(ann, ben) as first:
        async with playing(ann, cat) as second:
            [address] = {
                Invitation.parse(await invitation_of(w)).endpoints.address for w, _ in (first, second)
            }
        await play_moves(*first, FOOLS_MATE[:2])
    socket.create_server((address.host, address.port)).close()


async def test_a_busy_port_stops_a_player_and_is_tried_again_for_a_game_off_the_table(ann, ben, monkeypatch):
    monkeypatch.setattr(tcp, "REBIND_S", 0.05)
    async with playing(ann, ben) as (white, _):
        address = Invitation.parse(await invitation_of(white)).endpoints.address
    async with AsyncExitStack() as stack:
        with Home(ann.folder) as other:
            async with seated(friend.host(other, listen=str(address))) as holder:
                await invitation_of(holder)
                with pytest.raises(PawnbridgeError, match="already in use"):
                    async with resumed(ann) as seat:
                        await seat.ended()
                white = await stack.enter_async_context(resumed(ann, on_table=False))
                await white.until(lambda: "already in use" in white.presence.text)
        async with resumed(ben) as black:
            await met(white, black)


@pytest.mark.parametrize("way", ["direct", "relay"])
async def test_hundreds_of_peers_meet_on_one_transport(mosquitto, way):
    address, relays = Address("127.0.0.1", free_ports(1)[0]), (Relay.parse(mosquitto.urls["mqtt"]),)
    peers = []
    for hosting in (False, True):
        pool = TransportPool(None)
        endpoints = Endpoints(address, bind=address.host if hosting else None)
        for number in range(250):
            peers.append(idle_peer(number, hosting))
            pool.connect(peers[-1], endpoints if way == "direct" else Endpoints(relays=relays))
    await until(lambda: all(peer.channel.peer_is_idle for peer in peers))
    for peer in peers:
        peer.close()


async def test_one_dial_stands_for_all_the_games_at_a_closed_port(monkeypatch):
    loop, dials = asyncio.get_running_loop(), []
    connect = loop.create_connection
    monkeypatch.setattr(loop, "create_connection", lambda *to: dials.append(to) or connect(*to))
    monkeypatch.setattr(tcp, "LONGEST_PAUSE_S", 1e9)
    monkeypatch.setattr(tcp, "LONGEST_IDLE_PAUSE_S", 1e9)
    pool, peers = TransportPool(None), [idle_peer(number) for number in range(20)]
    endpoints = Endpoints(Address("127.0.0.1", free_ports(1)[0]))
    for peer in peers:
        pool.connect(peer, endpoints)
    await until(lambda: peers[0].transports[0].trouble)
    assert len(dials) == 1
    peers[7].set_idle(False)
    await until(lambda: len(dials) > 1)
    for peer in peers:
        peer.close()


async def test_every_packet_of_one_tls_record_is_read_at_once(trusted, monkeypatch):
    """A broker, as MQTT 3.1.1 lays out its packets, that writes thirty messages together."""
    monkeypatch.setattr(mqtt, "UPKEEP_S", 10 * PATIENCE_S)
    peer, heard = idle_peer(0), []
    peer.deliver = heard.append
    topic = (mqtt.TOPIC_ROOT + peer.channel.topic_in.hex()).encode()

    async def broker(reader, writer):
        with suppress(asyncio.IncompleteReadError, OSError):
            while True:
                kind, size = await reader.readexactly(2)
                body = await reader.readexactly(size)
                if kind == 0x10:
                    writer.write(b"\x20\x02\0\0")
                elif kind == 0x82:
                    burst = (bytes([0x30, len(topic) + 3, 0, len(topic), *topic, n]) for n in range(30))
                    writer.write(b"\x90\x03" + body[:2] + b"\0" + b"".join(burst if topic in body else ()))
                elif kind == 0x30 and not heard:
                    writer.write(bytes([kind, size]) + body)
        writer.close()

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(trusted, trusted.with_name("privkey.pem"))
    async with await asyncio.start_server(broker, "127.0.0.1", 0, ssl=context) as server:
        relay = Relay.parse(f"mqtts://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        TransportPool(None).connect(peer, Endpoints(relays=(relay,)))
        await until(lambda: len(heard) == 30)
        peer.close()
    assert heard == [bytes([n]) for n in range(30)]


def test_a_relay_that_never_answers_does_not_hold_up_the_exit():
    script = """
import asyncio, sys
from pawnbridge.opponents.friend.endpoints import Relay
from pawnbridge.opponents.friend.transport import mqtt

async def main():
    mqtt.ANSWER_S = 100_000
    relay = mqtt.RelayConnection(Relay.parse(sys.argv[1]))
    await asyncio.to_thread(input)
    relay.close()

asyncio.run(main())
"""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE_S)
        command = [sys.executable, "-c", script, f"wss://127.0.0.1:{server.getsockname()[1]}"]
        with (
            subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as child,
            server.accept()[0],
        ):
            assert child.communicate(b"\n", PATIENCE_S)[1] == b"" and child.returncode == 0
