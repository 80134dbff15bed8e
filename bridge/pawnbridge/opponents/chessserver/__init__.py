"""Playing over the two-byte ChessServer protocol."""

from pawnbridge.opponents.chessserver.opponent import KIND, ChessServerOpponent, resume

__all__ = ["KIND", "ChessServerOpponent", "resume"]
