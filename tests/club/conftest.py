from contextlib import AsyncExitStack

import pytest

from tests.rig.club import LiveFile, Seat


@pytest.fixture
async def seat(tmp_path):
    """Plugs a board in."""
    async with AsyncExitStack() as stack:

        async def seat(kind, device, port):
            return await stack.enter_async_context(Seat(kind, device, tmp_path / port))

        yield seat


@pytest.fixture
def live(tmp_path):
    return LiveFile(tmp_path / "round.pgn")
