"""Files and stored games as trees of moves."""

from collections.abc import Iterator
from pathlib import Path

import chess.pgn

from pawnbridge.errors import Refused
from pawnbridge.opponents.kinds import kind_title
from pawnbridge.pgn import parse_annotated, read_annotated, stored_pgn
from pawnbridge.pgn_trees import game_tree
from pawnbridge.store.games import StoredGame
from pawnbridge.store.home import Home


def read_trees(path: Path) -> Iterator[chess.pgn.Game | Refused]:
    """A Refused stands for a bad game."""
    for game in read_annotated(path):
        yield (
            game
            if isinstance(game, Refused)
            else game_tree(game.written_tags, game.board.root(), game.movetext)
        )


def stored_tree(home: Home, entry: StoredGame) -> chess.pgn.Game:
    """With all that an export would have."""
    game = parse_annotated(stored_pgn(home.games, entry, kind_title(entry.kind)), f"Game {entry.id[:8]}")
    return game_tree(game.written_tags, game.board.root(), game.movetext)
