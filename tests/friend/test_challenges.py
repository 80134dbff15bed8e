"""Later games between people who have met, with and without a daemon's lobby."""

import asyncio
from contextlib import asynccontextmanager

import chess
import pytest

from pawnbridge.errors import PawnbridgeError, Refused
from pawnbridge.events import Invite, Notice
from pawnbridge.game import Action, TimeControl
from pawnbridge.opponents import friend
from pawnbridge.opponents.friend import lobby as lobby_module
from pawnbridge.opponents.friend import opponent
from pawnbridge.opponents.friend.lobby import Lobby
from pawnbridge.store.friends import Friends
from pawnbridge.store.home import Home
from pawnbridge.store.signed import SignedGames
from tests.rig.friends import LOOPBACK, home_of, is_here, met, play_moves, playing, resumed
from tests.rig.games import FOOLS_MATE
from tests.rig.seat import seated, until

CLOCK = TimeControl(900_000, 10_000)


@pytest.fixture(autouse=True)
def _quick_lobby(monkeypatch):
    monkeypatch.setattr(lobby_module, "POLL_S", 0.05)


@pytest.fixture(params=["direct", "relay"])
def where(request):
    if request.param == "direct":
        return {}
    return {"relays": [request.getfixturevalue("mosquitto").urls["mqtt"]], "share_password": True}


async def befriend(host, guest, **where):
    async with playing(host, guest, **where) as (white, black):
        await finish(white, black)
    return white


async def finish(white, black):
    await met(white, black)
    await play_moves(white, black, FOOLS_MATE)
    assert await white.ended() == await black.ended()


@asynccontextmanager
async def daemon(home):
    """A lobby on a Home of its own, as another process would have."""
    with Home(home.folder) as own:
        lobby = Lobby(own, lambda: lobby.told.append(lobby.calls))
        lobby.told, lobby.home, lobby.task = [], own, asyncio.create_task(lobby.run())
        try:
            yield lobby
        finally:
            lobby.task.cancel()
            await asyncio.wait([lobby.task])
        assert lobby.task.cancelled()


async def call_at(lobby):
    return (await until(lambda: lobby.calls, lobby.task))[0]


async def test_either_friend_can_challenge_with_no_invitation(ann, ben, where):
    await befriend(ann, ben, **where)
    for caller, callee in ((ann, ben), (ben, ann)):
        async with (
            seated(friend.join(callee, caller.player_name.upper())) as black,
            seated(friend.host(caller, chess.WHITE, CLOCK, friend=callee.player_name)) as white,
        ):
            await finish(white, black)
        assert not white.all(Invite) and black.game.time_control == CLOCK
    assert len(list(ann.games.entries())) == 3 and len(Friends(ann).all()) == 1


async def test_challenges_that_cross_make_one_game_that_suits_both(ann, ben, where):
    await befriend(ann, ben, **where)
    for anns, bens in ((chess.WHITE, chess.BLACK), (None, chess.WHITE), (chess.WHITE, None)):
        async with (
            seated(friend.host(ann, anns, CLOCK, friend="Ben")) as one,
            seated(friend.host(ben, bens, CLOCK, friend="Ann")) as other,
        ):
            await finish(*((other, one) if bens else (one, other)))
    assert len(list(ann.games.entries())) == len(list(ben.games.entries())) == 4


async def test_challenges_that_cross_on_other_terms_are_pointed_out_to_both(ann, ben):
    await befriend(ann, ben)
    async with seated(friend.host(ann, chess.WHITE, CLOCK, friend="Ben")) as white:
        async with seated(friend.host(ben, friend="Ann")) as seat:
            advice = (await seat.until(lambda: seat.all(Notice)))[0].text
            assert "15+10, you as Black" in advice
            assert "no clock" in (await white.until(lambda: white.all(Notice)))[0].text
        async with seated(friend.join(ben, advice.split()[-1].strip("`."))) as black:
            await finish(white, black)


def test_nobody_can_pass_for_a_friend_by_taking_their_fingerprint_for_a_name(ann):
    Friends(ann).remember(b"b" * 32, "Ben", {})
    fingerprint = Friends(ann).find("Ben").fingerprint
    Friends(ann).remember(b"c" * 32, fingerprint, {})
    with pytest.raises(PawnbridgeError, match="Several"):
        Friends(ann).find(fingerprint)


async def test_daemons_hear_challenges_and_give_way_to_players(ann, ben, where):
    await befriend(ann, ben, **where)
    for caller, callee in ((ann, ben), (ben, ann)):
        async with (
            daemon(caller),
            daemon(callee) as lobby,
            seated(friend.host(caller, chess.WHITE, CLOCK, friend=callee.player_name)) as white,
        ):
            call = await call_at(lobby)
            assert (call.friend.name, call.color, call.time_control) == (
                caller.player_name,
                chess.BLACK,
                CLOCK,
            )
            async with seated(lobby.accept(call)) as black:
                await finish(white, black)
            assert lobby.told[0] == [call] and lobby.told[-1] == lobby.calls == []


async def test_join_gets_the_challenge_though_a_daemon_listens(ann, ben, where):
    await befriend(ann, ben, **where)
    async with (
        daemon(ann),
        seated(friend.join(ann, "Ben")) as black,
        seated(friend.host(ben, chess.WHITE, friend="Ann")) as white,
    ):
        await finish(white, black)


async def test_a_challenge_can_be_declined_or_withdrawn(ann, ben):
    await befriend(ann, ben)
    async with daemon(ann) as lobby:
        with pytest.raises(PawnbridgeError, match="Ann declined"):
            async with seated(friend.host(ben, friend="Ann")) as seat:
                lobby.decline(await call_at(lobby))
                await seat.ended()
        async with seated(friend.host(ben, friend="Ann")):
            call = await call_at(lobby)
        await until(lambda: not lobby.calls)
        with pytest.raises(Refused, match="withdrawn"):
            lobby.accept(call)


async def test_a_challenge_is_heard_on_the_port_of_the_daemons_own_game(ann, ben):
    async with playing(ann, ben):
        pass
    async with daemon(ann) as lobby, resumed(lobby.home), seated(friend.host(ben, friend="Ann")):
        assert (await call_at(lobby)).color is None


async def test_a_challenge_can_move_the_meeting_place(ann, ben):
    await befriend(ann, ben)
    async with (
        seated(friend.host(ben, chess.WHITE, listen=LOOPBACK, friend="Ann")) as white,
        seated(friend.join(ann, "Ben")) as black,
    ):
        await finish(white, black)
    assert Friends(ben).find("Ann").endpoints["bind"] and not Friends(ann).find("Ben").endpoints["bind"]


async def test_daemons_collect_the_missing_end_with_no_table(ann, ben, where, monkeypatch):
    monkeypatch.setattr(opponent, "END_WAIT_S", 0.05)
    monkeypatch.setattr(opponent, "CONFIRM_S", 0)
    async with playing(ann, ben, **where) as (white, black):
        black.task.cancel()
        await asyncio.wait([black.task])
        white.opponent.act(Action.RESIGN)
        await white.ended()
    async with daemon(ann) as lobby:
        async with resumed(ben) as black:
            assert (await black.ended()).reason == "resignation"
        async with daemon(ben):
            await until(lambda: ann.games.find(None).closed and ben.games.find(None).closed, lobby.task)
            await until(lambda: lobby.told)


async def test_resume_takes_a_game_over_from_the_daemon(ann, ben, monkeypatch):
    async with playing(ann, ben) as (white, black):
        black.task.cancel()
        await white.until(lambda: not is_here(white))
        white.opponent.act(Action.RESIGN)
    async with daemon(ann):
        await until(lambda: list((ann.folder / "claims").glob("signing-*")))
        async with resumed(ann) as white:
            await white.until(lambda: white.game)
            async with resumed(ben) as black:
                assert await white.ended() == await black.ended()
    assert ann.games.find(None).closed and SignedGames(ann).load(white.game.id).state.final


async def test_a_known_name_with_a_new_key_is_pointed_out_and_both_are_kept(ann, ben, tmp_path):
    def warnings(seat):
        return [notice.text for notice in seat.all(Notice) if "new key" in notice.text]

    assert not warnings(await befriend(ann, ben)) and not warnings(await befriend(ann, ben))
    with home_of(tmp_path / "other", "ben") as other:
        [warning] = warnings(await befriend(ann, other))
    newer, older = Friends(ann).all()
    assert newer.fingerprint in warning and older.fingerprint in warning
    with pytest.raises(PawnbridgeError, match=older.fingerprint):
        friend.host(ann, friend="Ben")
    Friends(ann).remove(Friends(ann).find(newer.fingerprint[:9].upper()))
    assert Friends(ann).find("Ben") == older
