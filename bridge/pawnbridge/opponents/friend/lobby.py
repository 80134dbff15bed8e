"""What a daemon does for friends with no game at the table: hears their challenges, and collects ENDs."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial

from pawnbridge.errors import PawnbridgeError, Refused
from pawnbridge.opponents.base import IncomingChallenge, Opponent
from pawnbridge.opponents.friend.challenges import ChallengeReceiver, FriendChallenge, answering_claim
from pawnbridge.opponents.friend.channel import derive
from pawnbridge.opponents.friend.endpoints import Endpoints
from pawnbridge.opponents.friend.starting import JoinedGame
from pawnbridge.opponents.friend.transport.pool import TransportPool
from pawnbridge.store.friends import Friend, Friends
from pawnbridge.store.home import Home
from pawnbridge.store.identity import device_key
from pawnbridge.store.signed import SignedGames

POLL_S = 1
RETRY_S = 30

_Errand = Callable[[], Coroutine[None, None, None]]


class Lobby:
    """`changed` is told when `calls` differs, or when a stored game has changed.

    It follows the store, so it needs no word of new friends or games, and it gives way to any player.
    """

    def __init__(self, home: Home, changed: Callable[[], None]) -> None:
        self._home, self._changed = home, changed
        self._callees: dict[bytes, ChallengeReceiver] = {}
        self._tasks: dict[object, asyncio.Task[None]] = {}

    @property
    def calls(self) -> list[FriendChallenge]:
        """The challenges that are open now."""
        calls = [callee.call for callee in self._callees.values() if callee.call]
        return [call for call in calls if not SignedGames(self._home).with_secret(call.invitation.secret)]

    @property
    def challenges(self) -> list[IncomingChallenge]:
        return [
            IncomingChallenge(
                derive(call.invitation.secret, b"id", call.terms.encode())[:8].hex(),
                call.friend.name,
                call.color,
                call.time_control,
                partial(self.accept, call),
                partial(self.decline, call),
            )
            for call in self.calls
        ]

    def accept(self, call: FriendChallenge) -> Opponent:
        self._answer(call, accepted=True)
        return JoinedGame(self._home, call.invitation, call.terms)

    def decline(self, call: FriendChallenge) -> None:
        self._answer(call, accepted=False)

    def _answer(self, call: FriendChallenge, *, accepted: bool) -> None:
        if call not in self.calls:
            raise Refused(f"{call.friend.name} has withdrawn that challenge.")
        self._callees[call.friend.key].answer(call, accepted=accepted)

    async def run(self) -> None:
        """Until cancelled."""
        try:
            while True:
                await self._keep_up(self._errands())
                await asyncio.sleep(POLL_S)
        finally:
            await self._keep_up({})

    def _errands(self) -> dict[object, _Errand]:
        errands: dict[object, _Errand] = {}
        for friend in Friends(self._home).all():
            if not answering_claim(self._home, friend).held_elsewhere():
                errands[friend.key, friend.name, repr(friend.endpoints)] = partial(self._listen_for, friend)
        return errands

    async def _keep_up(self, errands: dict[object, _Errand]) -> None:
        ended = [name for name, task in self._tasks.items() if name not in errands or task.done()]
        tasks = [self._tasks.pop(name) for name in ended]
        for task in tasks:
            task.cancel()
        for result in await asyncio.gather(*tasks, return_exceptions=True):
            if isinstance(result, Exception):
                raise result
        for name, errand in errands.items():
            if name not in self._tasks:
                self._tasks[name] = asyncio.create_task(_patiently(errand))

    async def _listen_for(self, friend: Friend) -> None:
        callee = self._callees[friend.key] = ChallengeReceiver(device_key(self._home), friend, self._changed)
        try:
            async with TransportPool(
                self._home, Endpoints.from_json(friend.endpoints), urgent=False
            ) as venue:
                await venue.attend(callee.connection)
        finally:
            del self._callees[friend.key]
            callee.unlinked()


async def _patiently(errand: _Errand) -> None:
    """One damaged game, or a disk that is full for a while, must not stop the rest."""
    try:
        await errand()
    except (PawnbridgeError, OSError):
        await asyncio.sleep(RETRY_S)
