import pytest

from pawnbridge.opponents.study import analysis, lesson, review
from tests.rig.tools import need


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    for name in ("WRONG_S", "REPLY_S", "NEXT_S"):
        monkeypatch.setattr(lesson, name, 0.01)


@pytest.fixture
def stockfish(monkeypatch):
    monkeypatch.setattr(analysis, "NODES", (5000,))
    monkeypatch.setattr(review, "NODES", 10_000)
    return need("stockfish")
