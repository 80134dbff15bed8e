"""Invitations, and strangers on the port."""

import asyncio
import random
import socket
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawnbridge.errors import PawnbridgeError
from pawnbridge.events import Invite, Notice
from pawnbridge.opponents import friend
from pawnbridge.opponents.friend import handshake as opening
from pawnbridge.opponents.friend import open_invitation
from pawnbridge.opponents.friend.endpoints import Endpoints, Relay
from pawnbridge.opponents.friend.invitation import Invitation
from pawnbridge.opponents.friend.opponent import FriendOpponent
from pawnbridge.opponents.friend.transport import tcp
from pawnbridge.pawnshake.genesis import GameTerms
from pawnbridge.pawnshake.keys import public_key
from pawnbridge.support import addresses
from pawnbridge.support.addresses import Address
from tests.rig.friends import LOOPBACK, invitation_of, key_of, met, play_moves, playing, resumed
from tests.rig.games import FOOLS_MATE
from tests.rig.seat import seated, until

KEY_OF_ANOTHER = public_key(key_of("Dan"))
SAMPLE = Invitation(b"s" * 16, KEY_OF_ANOTHER, Endpoints(Address("::1", 7), (Relay.parse("wss://u:p@h/x"),)))


async def fails(opponent, complaint):
    with pytest.raises(PawnbridgeError, match=complaint):
        async with seated(opponent) as seat:
            await seat.ended()


def test_an_invitation_survives_being_pasted():
    text = str(SAMPLE)
    assert text.isalnum()
    start, rest = text[:50], text[50:]
    for pasted in (
        text.upper(),
        f' "{text}".\r\n',
        f"pawnbridge join {start}\n{rest}",
        f"Try “pawnbridge 1” tonight? {text} --board screen. See you at 8",
        f"> {start}\r\n> {rest}",
        f"{start}\N{ZERO WIDTH SPACE}\N{SOFT HYPHEN}{rest}",
    ):
        assert Invitation.parse(pasted) == SAMPLE


def test_any_slip_in_an_invitation_is_noticed():
    text = str(SAMPLE)
    for at, char in enumerate(text):
        for slipped in (text[:at], text[:at] + ("b" if char == "a" else "a") + text[at + 1 :]):
            with pytest.raises(PawnbridgeError, match="mistyped"):
                Invitation.parse(slipped)
    with pytest.raises(PawnbridgeError, match="version"):
        Invitation.parse(text.replace("pawnbridge1", "pawnbridge2"))


@pytest.mark.parametrize("typed", ["tcp:// a.b:1", "a b:1", "a\x1bb:1"])
def test_an_address_with_a_blank_or_a_control_code_is_refused(typed):
    with pytest.raises(PawnbridgeError, match="not an address"):
        Address.parse(typed)


@given(st.sampled_from(["", "mqtt://", "WSS://u:p@", "ws://[", "pawnbridge1"]), st.text(max_size=30))
def test_any_text_is_a_relay_or_an_invitation_or_gets_one_line(start, rest):
    with suppress(PawnbridgeError):
        Invitation.parse(start + rest)
    with suppress(PawnbridgeError):
        invitation = replace(SAMPLE, endpoints=Endpoints(relays=(Relay.parse(start + rest),)))
        assert Invitation.parse(str(invitation)) == invitation


async def test_a_plain_host_invites_to_its_lan_address_and_says_how_far_that_reaches(ann, monkeypatch):
    asked, bound = [], addresses.listening_socket
    monkeypatch.setattr(friend, "ANY_PORT", "0.0.0.0:0")
    monkeypatch.setattr(addresses, "lan_address", lambda: "192.168.1.20")
    monkeypatch.setattr(
        addresses, "listening_socket", lambda at: asked.append(at) or bound(Address("127.0.0.1", 0))
    )
    async with seated(friend.host(ann)) as seat:
        address = Invitation.parse(await invitation_of(seat)).endpoints.address
    assert asked == [Address("0.0.0.0", 0)] and address.host == "192.168.1.20" and address.port
    assert "this network or VPN only" in seat.all(Invite)[0].note and not seat.all(Notice)


async def test_the_first_to_join_binds_an_invitation_for_good(ann, ben, cat):
    async with playing(ann, ben) as (white, black):
        invite = await invitation_of(white)
        await fails(friend.join(cat, invite), "already used")
        await play_moves(white, black, FOOLS_MATE[:2])
    async with resumed(ann) as white:
        await fails(friend.join(cat, invite), "already used")
        async with seated(friend.join(ben, invite)) as black:
            await met(white, black)
            await play_moves(white, black, FOOLS_MATE[2:])
            await black.ended()
    await fails(friend.join(ben, invite), "used up")
    assert not list(cat.games.entries())


async def test_a_guest_who_lost_the_whole_game_gets_it_back_with_the_invitation(ann, ben):
    async with playing(ann, ben) as (white, black):
        invite = await invitation_of(white)
        await play_moves(white, black, FOOLS_MATE[:3])
    for table in ("records", "signed_games", "moves", "games"):
        ben.database.query(f"DELETE FROM {table}")
    async with resumed(ann) as white, seated(friend.join(ben, invite)) as black:
        await met(white, black)
        await play_moves(white, black, FOOLS_MATE[3:])


async def is_told_nobody_answers(opponent):
    async with seated(opponent) as seat:
        [notice] = await seat.until(lambda: seat.all(Notice))
    return "Could not join yet" in notice.text and not seat.game


async def test_a_wrong_secret_a_wrong_host_or_no_host_gets_one_line(ann, ben, monkeypatch):
    monkeypatch.setattr(open_invitation, "JOIN_WAIT_S", 0.3)
    monkeypatch.setattr(open_invitation, "POLL_S", 0.05)
    async with seated(friend.host(ann)) as seat:
        invitation = Invitation.parse(await invitation_of(seat))
        for wrong in (replace(invitation, secret=bytes(16)), replace(invitation, host_key=KEY_OF_ANOTHER)):
            assert await is_told_nobody_answers(friend.join(ben, str(wrong)))
        with pytest.raises(PawnbridgeError, match="mistyped"):
            friend.join(ben, str(replace(invitation, host_key=bytes(32))))
        with pytest.raises(PawnbridgeError, match="your own"):
            friend.join(ann, str(invitation))
    assert await is_told_nobody_answers(friend.join(ben, str(invitation)))
    with pytest.raises(PawnbridgeError, match="not an invitation"):
        friend.join(ben, "nonsense")


async def test_a_busy_port_gets_one_line(ann):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        await fails(friend.host(ann, listen=f"127.0.0.1:{taken.getsockname()[1]}"), "already in use")


async def declined(hosted, guest, why):
    with pytest.raises(PawnbridgeError, match=why):
        async with seated(hosted) as seat:
            await fails(friend.join(guest, await invitation_of(seat)), why)
            await seat.ended()
    assert not list(guest.games.entries())


async def test_both_sides_hear_why_a_game_is_declined(ann, ben, monkeypatch):
    endpoints = Endpoints(Address.parse(LOOPBACK), bind="127.0.0.1")
    await declined(
        FriendOpponent(ann, lambda game: game.host(GameTerms(rated=True), endpoints, None)), ben, "rated"
    )
    own = opening.Certificate.own
    monkeypatch.setattr(
        opening.Certificate, "own", lambda key, name, now: own(key, name, now * (name == "Ann"))
    )
    await declined(friend.host(ann), ben, "wrong date")


async def test_strangers_on_the_port_are_bounded_and_block_nobody(ann, ben):
    chance = random.Random(1)
    noises = [b"", b"\x10", b"GET / HTTP/1.1\r\n\r\n", b"\x00\x10" + bytes(16), chance.randbytes(9000)]

    async def crowd(port):
        strangers = []
        for number in range(3 * tcp.MAX_STRANGERS):
            strangers.append(await asyncio.open_connection("127.0.0.1", port))
            strangers[-1][1].write(noises[number % len(noises)])
        still_in = lambda: [each for each, _ in strangers if not each.at_eof() and not each.exception()]  # noqa: E731
        await until(lambda: len(still_in()) <= tcp.MAX_STRANGERS)
        assert still_in()
        return strangers

    async with seated(friend.host(ann, color=True)) as white:
        invite = await invitation_of(white)
        port = Invitation.parse(invite).endpoints.address.port
        strangers = await crowd(port)
        async with seated(friend.join(ben, invite)) as black:
            await met(white, black)
            strangers += await crowd(port)
            await play_moves(white, black, FOOLS_MATE)
    for _, writer in strangers:
        writer.close()


async def test_a_game_survives_the_hosts_new_address(ann, ben, monkeypatch):
    listening_at, bound = ["127.0.0.1"], addresses.listening_socket
    monkeypatch.setattr(addresses, "lan_address", lambda: listening_at[0])
    monkeypatch.setattr(addresses, "listening_socket", lambda at: bound(Address(listening_at[0], at.port)))
    async with playing(ann, ben, listen="0.0.0.0:0") as (white, black):
        await play_moves(white, black, FOOLS_MATE[:1])
    listening_at[0] = "127.0.0.2"
    async with resumed(ann) as white:
        [notice] = await white.until(lambda: white.all(Notice))
        async with seated(friend.join(ben, notice.text.split()[-1])) as black:
            await met(white, black)
        async with resumed(ben) as black:
            await met(white, black)
            await play_moves(white, black, FOOLS_MATE[1:])


async def test_a_port_that_accepts_and_then_says_nothing_is_dialled_again(ben, monkeypatch):
    monkeypatch.setattr(tcp, "CONNECT_S", 0.2)
    callers = []
    async with await asyncio.start_server(lambda _, writer: callers.append(writer), "127.0.0.1", 0) as server:
        silent = Endpoints(Address(*server.sockets[0].getsockname()))
        async with seated(friend.join(ben, str(replace(SAMPLE, endpoints=silent)))) as seat:
            assert await seat.until(lambda: len(callers) >= 3)
        for writer in callers:
            writer.close()
