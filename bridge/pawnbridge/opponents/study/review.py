"""A finished game, looked through by the engine: how it stood after each move, and where it turned."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import chess
import chess.pgn
from chess.engine import PovScore

from pawnbridge.errors import Refused
from pawnbridge.moves import legal_part
from pawnbridge.opponents.fair_play import FairPlay
from pawnbridge.opponents.study.evaluation import Evaluation, Evaluator, with_evaluator
from pawnbridge.opponents.study.exercises import MAX_PLIES
from pawnbridge.opponents.study.trees import stored_tree
from pawnbridge.pgn_trees import tree_text
from pawnbridge.store.games import StoredGame
from pawnbridge.store.home import Home

NODES = 100_000  # a position
MISTAKE, BLUNDER = 0.1, 0.2  # of a point that the mover could expect, thrown away
BETTER_PLIES = 6


@dataclass(frozen=True)
class TurningPoint:
    ply: int  # the first is 1
    is_blunder: bool
    move: str  # as in a book: 12... Nf6??
    words: str


class Review:
    def __init__(self, home: Home, entry: StoredGame) -> None:
        if not entry.heading.outcome:
            raise Refused("A game can be reviewed once it is over.")
        if entry.ply_count > MAX_PLIES:
            raise Refused(f"This game is too long to review. The limit is {MAX_PLIES:,} plies.")
        self.entry, self._home = entry, home
        self.evaluations: list[Evaluation] = []  # of the start, and after each ply, as far as it has come
        self._line = legal_part(home.games.replayed(entry))
        if len(self._line.move_stack) < entry.ply_count:
            raise Refused("This game went on after an illegal move, so an engine cannot review it.")
        self._positions: list[chess.Board] = []
        self.require_fair()

    def require_fair(self) -> None:
        FairPlay(self._home).require(self._line)

    async def run(self, report: Callable[[int], None] = lambda _: None) -> None:
        """`report` gets the number of positions that are done."""
        await with_evaluator(self._home, partial(self._evaluate, report))

    async def _evaluate(self, report: Callable[[int], None], evaluator: Evaluator) -> None:
        board = self._line.root()
        for move in [*self._line.move_stack, None]:
            self._positions.append(board.copy(stack=False))
            self.evaluations.append(await evaluator.evaluate(board, NODES))
            report(len(self.evaluations))
            if move:
                board.push(move)

    def turning_points(self) -> list[TurningPoint]:
        points = []
        for ply, after in enumerate(self.evaluations[1:], 1):
            before, board, move = (
                self.evaluations[ply - 1],
                self._positions[ply - 1],
                self._line.move_stack[ply - 1],
            )
            loss = (before.white_share - after.white_share) * (1 if board.turn else -1)
            if loss >= MISTAKE and before.line and before.line[0] != move:
                is_blunder = loss >= BLUNDER
                words = (
                    f"{'A blunder' if is_blunder else 'A mistake'}. {board.san(before.line[0])} was better."
                )
                points.append(
                    TurningPoint(ply, is_blunder, board.variation_san([move]) + "?" * (1 + is_blunder), words)
                )
        return points

    def annotated_pgn(self) -> str:
        """Any comments and variations that the game came with are kept."""
        tree = stored_tree(self._home, self.entry)
        nodes = list(tree.mainline())
        for node, evaluation in zip(nodes, self.evaluations[1:], strict=True):
            node.set_eval(PovScore(evaluation.score, chess.WHITE))
        for point in self.turning_points():
            node, better = nodes[point.ply - 1], self.evaluations[point.ply - 1].line[:BETTER_PLIES]
            if not node.nags.intersection(range(chess.pgn.NAG_GOOD_MOVE, chess.pgn.NAG_DUBIOUS_MOVE + 1)):
                node.nags.add(chess.pgn.NAG_BLUNDER if point.is_blunder else chess.pgn.NAG_MISTAKE)
            node.comments.append(point.words)
            if not node.parent.has_variation(better[0]):
                node.parent.add_line(better)
        return tree_text(tree)
