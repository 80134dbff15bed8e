"""Keeps any board connected."""

from collections.abc import Awaitable, Callable

from pawnbridge.boards.base import BoardEvent, Connected, Disconnected, EmitBoardEvent
from pawnbridge.boards.links.base import Link, LinkError
from pawnbridge.support.backoff import Backoff

REDIAL_S = 0.5
MAX_REDIAL_S = 4


def redial_pauses() -> Backoff:
    """Short while a cable is being put back. A board that is off for days must not keep the radio busy."""
    return Backoff(REDIAL_S, MAX_REDIAL_S, growth=1.15)


async def stay_connected(
    link: Link, run_connection: Callable[[EmitBoardEvent], Awaitable[None]], emit: EmitBoardEvent
) -> None:
    """Opens the link and runs `run_connection` on it, afresh after every LinkError, until cancelled."""
    pauses = redial_pauses()

    def pass_on(event: BoardEvent) -> None:
        if isinstance(event, Connected):
            link.confirm()
        emit(event)

    while True:
        try:
            await link.open()
            pauses.reset()
            await run_connection(pass_on)
        except LinkError as error:
            emit(Disconnected(str(error)))
        finally:
            await link.close()
        await pauses.pause()
