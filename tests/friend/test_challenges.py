"""Later games between people who have met, with and without a daemon."""

import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace

import chess
import pytest

from pawnbridge.errors import PawnbridgeError, Refused
from pawnbridge.events import Invite, Notice
from pawnbridge.game import Action, TimeControl
from pawnbridge.opponents import friend
from pawnbridge.opponents.friend import challenges
from pawnbridge.opponents.kinds import Options
from pawnbridge.store.friends import Friends
from pawnbridge.store.home import Home
from pawnbridge.store.signed import SignedGames
from tests.rig.friends import LOOPBACK, home_of, met, play_moves, playing, resumed
from tests.rig.games import FOOLS_MATE
from tests.rig.seat import seated, transports_of, until

CLOCK = TimeControl(900_000, 10_000)


@pytest.fixture(autouse=True)
def _quick_polling(monkeypatch):
    monkeypatch.setattr(challenges, "POLL_S", 0.05)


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
    """Listens on a Home of its own, as another process would. Its clients play on that `home`."""
    with Home(home.folder) as own:
        served = SimpleNamespace(home=own, shown=[[]])
        served.task = asyncio.create_task(friend.KIND.listen(transports_of(own), served.shown.append))
        await asyncio.sleep(0)
        try:
            yield served
        finally:
            served.task.cancel()
            await asyncio.wait([served.task])
        assert served.task.cancelled()


async def shown_by(served):
    return (await until(lambda: served.shown[-1], served.task))[0]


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
    Friends(ann).remember(b"b" * 32, "Ben", friend.Endpoints().to_json())
    fingerprint = Friends(ann).find("Ben").fingerprint
    Friends(ann).remember(b"c" * 32, fingerprint, friend.Endpoints().to_json())
    with pytest.raises(PawnbridgeError, match="Several"):
        Friends(ann).find(fingerprint)


async def test_daemons_hear_each_others_challenges(ann, ben, where):
    await befriend(ann, ben, **where)
    async with daemon(ann) as anns, daemon(ben) as bens:
        for sender, receiver in ((anns, bens), (bens, anns)) * 2:
            hosted = friend.host(sender.home, chess.WHITE, CLOCK, friend=receiver.home.player_name)
            async with seated(hosted) as white:
                challenge = await shown_by(receiver)
                assert (challenge.name, challenge.color, challenge.time_control) == (
                    sender.home.player_name,
                    chess.BLACK,
                    CLOCK,
                )
                async with seated(challenge.accept()) as black:
                    await finish(white, black)
            assert receiver.shown[-2:] == [[challenge], []]


async def test_a_challenge_that_a_waiting_player_takes_is_not_shown_too(ann, ben, where):
    await befriend(ann, ben, **where)
    async with daemon(ann) as anns, daemon(ben) as bens:
        async with (
            seated(friend.join(anns.home, "Ben")) as black,
            seated(friend.host(bens.home, chess.WHITE, friend="Ann")) as white,
        ):
            await finish(white, black)
        assert not any(anns.shown)
        async with (
            seated(friend.host(anns.home, chess.WHITE, friend="Ben")) as white,
            seated(friend.host(bens.home, friend="Ann")) as black,
        ):
            await finish(white, black)
        assert not any(bens.shown) and len(list(ann.games.entries())) == 3


async def test_join_takes_a_challenge_that_is_being_shown(ann, ben):
    await befriend(ann, ben)
    async with daemon(ann) as served, seated(friend.host(ben, chess.WHITE, friend="Ann")) as white:
        await shown_by(served)
        async with seated(friend.join(served.home, "Ben")) as black:
            await finish(white, black)
        assert served.shown[-1] == []


async def test_the_first_process_to_listen_for_a_friend_keeps_doing_so(ann, ben):
    await befriend(ann, ben)
    async with seated(friend.join(ann, "Ben")) as black:
        await black.until(lambda: black.events)
        async with daemon(ann) as served:
            async with seated(friend.host(ben, chess.WHITE, friend="Ann")) as white:
                await finish(white, black)
            assert not any(served.shown)
            async with seated(friend.host(ben, friend="Ann")):
                await shown_by(served)
            with pytest.raises(PawnbridgeError, match="already waiting for Ben"):
                async with seated(friend.join(ann, "Ben")) as second:
                    await second.ended()


async def test_a_challenge_can_be_declined_or_withdrawn(ann, ben):
    await befriend(ann, ben)
    async with daemon(ann) as served:
        with pytest.raises(PawnbridgeError, match="Ann declined"):
            async with seated(friend.host(ben, friend="Ann")) as seat:
                (await shown_by(served)).decline()
                await seat.ended()
        async with seated(friend.host(ben, friend="Ann")):
            challenge = await shown_by(served)
        await until(lambda: not served.shown[-1])
        with pytest.raises(Refused, match="withdrawn"):
            challenge.accept()


async def test_a_challenge_is_heard_on_the_port_of_the_daemons_own_game(ann, ben):
    async with playing(ann, ben):
        pass
    async with daemon(ann) as served, resumed(served.home) as white:
        async with seated(friend.host(ben, friend="Ann")):
            assert (await shown_by(served)).color is None
        async with resumed(ben) as black:
            await met(white, black)


async def test_a_new_challenge_does_not_give_way_to_that_of_a_stored_game(ann, ben):
    async with playing(ann, ben):
        pass
    ann.database.query("DELETE FROM mailboxes")  # so she cannot tell whether Ben has the game
    async with seated(friend.host(ben, friend="Ann")) as seat:
        heard = []
        listening = asyncio.create_task(
            transports_of(ben).get(challenges.ChallengeListener).run(heard.extend)
        )
        async with resumed(ann):
            await seat.until(lambda: heard or seat.game)
        listening.cancel()
        assert not seat.game and not seat.all(Notice)


async def test_a_daemon_listens_for_a_friend_met_after_it_started(ann, ben):
    async with daemon(ben) as served:
        await befriend(ann, served.home)
        async with seated(friend.host(ann, friend="Ben")):
            assert (await shown_by(served)).name == "Ann"


async def test_a_rematch_swaps_the_colours_and_keeps_the_clock(ann, ben):
    await befriend(ann, ben, time_control=CLOCK)
    async with (
        seated(friend.KIND.rematch(ann, ann.games.find(None))) as black,
        seated(friend.KIND.new(ben, Options({"mode": "join", "invite": "Ann"}))) as white,
    ):
        await finish(white, black)
    assert (white.game.white, white.game.time_control) == ("Ben", CLOCK)


async def test_a_challenge_can_move_the_meeting_place(ann, ben):
    await befriend(ann, ben)
    async with (
        seated(friend.host(ben, chess.WHITE, listen=LOOPBACK, friend="Ann")) as white,
        seated(friend.join(ann, "Ben")) as black,
    ):
        await finish(white, black)
    assert Friends(ben).find("Ann").endpoints["bind"] and not Friends(ann).find("Ben").endpoints["bind"]


async def test_the_missing_end_is_collected_with_no_table(ann, ben, where):
    async with playing(ann, ben, **where) as (white, black):
        black.task.cancel()
        await asyncio.wait([black.task])
        white.opponent.act(Action.RESIGN)
    assert friend.KIND.connected_games(ann) == friend.KIND.connected_games(ben) == [white.game.id]
    async with resumed(ann, on_table=False) as white, resumed(ben, on_table=False) as black:
        assert (await white.ended()).reason == (await black.ended()).reason == "resignation"
    assert SignedGames(ann).load(white.game.id).state.final
    assert friend.KIND.connected_games(ann) == friend.KIND.connected_games(ben) == []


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
