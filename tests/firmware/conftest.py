import pytest

from pawnbridge.boards import base
from pawnbridge.boards.pawnboard import connection


@pytest.fixture
def quick_link(monkeypatch):
    """Resends and redials come sooner. For virtual boards only, which answer within the same beat."""
    monkeypatch.setattr(base, "REDIAL_S", 0.01)
    monkeypatch.setattr(connection, "BEAT_S", 0.03)
    monkeypatch.setattr(connection, "SILENT_BEATS", 40)
