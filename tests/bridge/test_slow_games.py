"""Open invitations and late chat under a daemon."""

import pytest

from pawnbridge.errors import Refused
from pawnbridge.events import Chat, Ended, Started
from pawnbridge.game import Action
from pawnbridge.opponents.friend import daemon_work
from tests.rig.friends import LOOPBACK, home_of
from tests.table.seating import begin
from tests.web.daemons import client_of, daemon, new_home


async def invite(seat):
    session = await seat.start("friend", listen=LOOPBACK)
    await seat.until(lambda: session.invite.invite)
    return session


async def test_two_invitations_outlast_each_other_and_a_restart(running, tmp_path):
    for name in ("Ann", "Ben", "Cy"):
        home_of(tmp_path / name, name).close()
    async with running(tmp_path / "Ann", screen=True) as ann:
        lines = [(await invite(ann)).invite.invite for _ in range(3)]
        async with running(tmp_path / "Ben", screen=True) as ben:
            await ben.start("friend", mode="join", invite=lines[0])
            await ben.until(lambda: ben.plies == [])
        assert ann.table.view().invite == lines[2] and len(ann.home.invitations.open()) == 2
        await ann.bridge.stop_waiting(ann.table)
    async with running(tmp_path / "Ann", screen=True) as ann, running(tmp_path / "Cy", screen=True) as cy:
        assert [each.line for each in ann.home.invitations.open()] == [lines[1]]
        await cy.start("friend", mode="join", invite=lines[1])
        await ann.until(lambda: len({each.game_id for each in ann.of(Started)}) == 2)
        assert not ann.home.invitations.open()


async def test_an_invitation_off_the_table_is_put_back_or_withdrawn(running, tmp_path):
    async with running(tmp_path, screen=True) as ann:
        first, second = await invite(ann), await invite(ann)
        assert await ann.bridge.play(ann.table, first.invitation[:8]) is first
        assert ann.table.view().invite == first.invite.invite
        for session in (second, first):
            await ann.bridge.withdraw(session.invitation[:8])
            assert session.done.is_set()
        assert not ann.table.session and not ann.bridge.connected
        with pytest.raises(Refused):
            await ann.bridge.play(ann.table, first.invitation)


async def test_good_game_is_said_after_the_end_and_the_end_is_told_once(people, monkeypatch):
    monkeypatch.setattr(daemon_work, "POLL_S", 0.05)
    ann, ben, _ = people
    await begin(ann, ben, "e4 e5")
    ben.table.act(Action.RESIGN)
    await ann.until(lambda: ann.table.session.done.is_set() and ben.table.session.done.is_set())
    for speaker, hearer, text in ((ben, ann, "good game"), (ann, ben, "thanks")):
        assert speaker.table.view().chats
        speaker.table.say(text)
        await ann.until(lambda hearer=hearer: hearer.of(Chat))
        assert [each.text for each in hearer.of(Chat)] == [text] and len(hearer.of(Ended)) == 1


async def test_the_api_lists_and_withdraws_invitations(tmp_path):
    async with daemon(new_home(tmp_path, "Ann")) as url, client_of(url) as client:

        async def post(name, **fields):
            async with client.post(f"/api/{name}", json=fields) as response:
                return response.ok

        async with client.ws_connect("/live") as live:

            async def invitations(count):
                while len(listed := (await live.receive_json())["invitations"]) != count:
                    pass
                return listed

            assert await post("start", kind="friend") and await post("start", kind="friend")
            newer, older = await invitations(2)
            assert (newer["on_table"], older["on_table"], older["role"]) == (True, False, "host")
            assert await post("withdraw", id=older["invitation"]) and not await post("withdraw", id="")
            assert [each["invite"] for each in await invitations(1)] == [newer["invite"]]
