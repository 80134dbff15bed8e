"""A game with its comments and variations, as python-chess's tree of moves.

The reader gives them as a flat list, the movetext, which is cheap to make, to compare and to store. Each item
is a move in UCI, a glyph such as `$2`, a comment after a `{`, or the `(` or `)` of a variation.
"""

from collections.abc import Iterable, Mapping

import chess
import chess.pgn

from pawnbridge.support.text import printable


def main_line(movetext: Iterable[str]) -> list[str]:
    moves, depth = [], 0
    for item in movetext:
        if item in ("(", ")"):
            depth += 1 if item == "(" else -1
        elif not depth and item[0] not in "{$":
            moves.append(item)
    return moves


def game_tree(tags: Mapping[str, str], start: chess.Board, movetext: Iterable[str]) -> chess.pgn.Game:
    tree = chess.pgn.Game()
    tree.setup(start)
    for name, value in tags.items():
        if name not in ("FEN", "SetUp", "Variant"):
            tree.headers[name] = printable(value, len(value))
    node: chess.pgn.GameNode = tree
    outer: list[chess.pgn.GameNode] = []
    opening: list[str] | None = None  # the comments before a variation's first move
    for item in movetext:
        if item == "(":
            outer.append(node)
            node, opening = node.parent or node, []
        elif item == ")":
            node, opening = outer.pop(), None
        elif item[0] == "{":
            (node.comments if opening is None else opening).append(printable(item[1:], len(item)))
        elif item[0] != "$":
            node, opening = (
                node.add_variation(chess.Move.from_uci(item), starting_comment=opening or ""),
                None,
            )
        elif opening is None:
            node.nags.add(int(item[1:]))
    return tree


def tree_text(tree: chess.pgn.Game) -> str:
    """One game, ending in a line break."""
    return tree.accept(chess.pgn.StringExporter()) + "\n"
