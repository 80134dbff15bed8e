"""An engine's best lines, in a search that may be cancelled at any moment."""

import asyncio

import chess
from chess.engine import INFO_PV, INFO_SCORE, InfoDict, Limit, UciProtocol


async def best_lines(
    engine: UciProtocol, board: chess.Board, limit: Limit, *, count: int = 1, game: object
) -> list[InfoDict]:
    """Up to `count`, the best first. Each has a `score`."""
    multipv = count if "MultiPV" in engine.options else 1
    with await engine.analysis(board, limit, multipv=multipv, game=game, info=INFO_SCORE | INFO_PV) as search:
        # `engine.analyse` leaves an error for asyncio to print, if it is cancelled and the engine then ends.
        waiting = asyncio.create_task(search.wait())
        waiting.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.wait([waiting])
    waiting.result()
    return [line for line in search.multipv if "score" in line]
