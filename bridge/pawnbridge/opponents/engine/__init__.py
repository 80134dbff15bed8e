"""Playing a UCI engine."""

from pawnbridge.opponents.engine.opponent import KIND, EngineOpponent, resume
from pawnbridge.opponents.engine.program import find_program

__all__ = ["KIND", "EngineOpponent", "find_program", "resume"]
