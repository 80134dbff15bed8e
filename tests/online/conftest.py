import pytest

from pawnbridge.opponents import engine
from pawnbridge.opponents.lichess import api, event_stream, game_stream, login_with_token, new_game, opponent
from tests.rig.lichess import local_lichess
from tests.rig.tools import need


@pytest.fixture
async def site(monkeypatch):
    """The local Lichess, with the client's long waits cut short."""
    for module, name, seconds in [
        (api, "MIN_PAUSE_S", 0.5),
        (api, "CAUTIOUS_GAP_S", 0.02),
        (game_stream, "FIRST_REOPEN_S", 0.02),
        (opponent, "ECHO_S", 0.3),
        (event_stream, "REDIAL_S", 0.05),
        (event_stream, "SHARE_S", 0.02),
        (new_game, "BROKEN_SEEK_S", 0.3),
        (new_game, "RESEEK_S", 0.3),
    ]:
        monkeypatch.setattr(module, name, seconds)
    async with local_lichess(monkeypatch) as site:
        yield site


@pytest.fixture
async def server(site, home):
    """The same, logged in to."""
    await login_with_token(home, site.token)
    site.requests.clear()
    return site


@pytest.fixture
def stockfish(monkeypatch):
    monkeypatch.setattr(engine, "THINK_S", 0.02)
    return need("stockfish")
