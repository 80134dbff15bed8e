"""What a daemon does for friend games besides running them: it shows challenges, and tidies up."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from pawnbridge.errors import PawnbridgeError
from pawnbridge.opponents.base import IncomingChallenge, Opponent, Transports
from pawnbridge.opponents.friend.challenges import ChallengeListener, FriendChallenge
from pawnbridge.opponents.friend.channel import MessageType, derive
from pawnbridge.opponents.friend.invitation_mailbox import tidy
from pawnbridge.opponents.friend.new_game import guest_invitation
from pawnbridge.opponents.friend.opponent import FriendOpponent, RunningGames
from pawnbridge.opponents.kinds import ShowChallenges
from pawnbridge.store.invitations import new_invitation_id
from pawnbridge.store.mailboxes import Mailboxes
from pawnbridge.store.signed import SignedGames
from pawnbridge.support.tasks import race

POLL_S = 1
RETRY_S = 600


async def listen(transports: Transports, show: ShowChallenges) -> None:
    """Until cancelled."""
    await race(_show_challenges(transports, show), _tidy_invitations(transports), _pass_on_chat(transports))


async def _show_challenges(transports: Transports, show: ShowChallenges) -> None:
    home, listener = transports.home, transports.get(ChallengeListener)

    def accept(challenge: FriendChallenge) -> Opponent:
        listener.answer(challenge, accepted=True)
        return FriendOpponent(home, lambda game: game.accept(challenge), invitation=new_invitation_id())

    def decline(challenge: FriendChallenge) -> None:
        listener.answer(challenge, accepted=False)
        stored = guest_invitation(home, new_invitation_id(), challenge.invitation, challenge)
        home.invitations.put(replace(stored, ending="declined", last_word=MessageType.DECLINE.message()))

    def offer(challenge: FriendChallenge) -> IncomingChallenge:
        return IncomingChallenge(
            derive(challenge.invitation.secret, b"id", challenge.terms.encode())[:8].hex(),
            challenge.friend.name,
            challenge.color,
            challenge.terms.time_control,
            partial(accept, challenge),
            partial(decline, challenge),
            start=challenge.start,
        )

    is_stored = SignedGames(home).with_secret
    await listener.run(lambda heard: show([offer(c) for c in heard if not is_stored(c.invitation.secret)]))


async def _tidy_invitations(transports: Transports) -> None:
    tried: dict[bytes, float] = {}
    while True:
        now, due = time.monotonic(), transports.home.invitations.to_tidy()
        tried = {each.secret: tried.get(each.secret, now - RETRY_S) for each in due}
        for invitation in due:
            if tried[invitation.secret] <= now - RETRY_S:
                tried[invitation.secret] = now
                with suppress(PawnbridgeError):  # one damaged entry must not stop the rest
                    await tidy(transports, invitation)
        await asyncio.sleep(POLL_S)


async def _pass_on_chat(transports: Transports) -> None:
    """A line that is said after the end is only stored, maybe by another process."""
    store, running = Mailboxes(transports.home.database), transports.get(RunningGames).games
    while True:
        for game_id in running.keys() & store.games_with_unsent_chat():
            running[game_id].mail.take_unsent_chat()
        await asyncio.sleep(POLL_S)
