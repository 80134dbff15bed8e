"""Matches between neighbouring engine levels. Each level must beat the one below.

The searches are limited by depth and the dice are seeded, so the load on the machine changes nothing.
Two more matches place the ends of the scale.
"""

import asyncio
import math
import random
import sys

import chess
from chess.engine import Limit

from pawnbridge.game import forced_outcome
from pawnbridge.opponents.engine import DEFAULT_PROGRAM, started_engine
from pawnbridge.opponents.levels import LEVELS, play_at_level

GAMES = 20
MAX_PLIES = 400
CLUB_ELO = 2000
CLUB_DEPTH = 9  # at this rating, Stockfish has chosen its move by then
VALUES = {None: 0, chess.PAWN: 1, chess.KNIGHT: 3, chess.BISHOP: 3, chess.ROOK: 5, chess.QUEEN: 9}


def at_level(engine, number):
    async def choose(board, dice):
        return (await play_at_level(engine, board, LEVELS[number], dice, game=dice)).move

    return choose


def at_rating(engine):
    async def choose(board, dice):
        return (await engine.play(board, Limit(depth=CLUB_DEPTH), game=dice)).move

    return choose


async def novice(board, dice):
    """Sees a mate in one, takes the biggest piece that it can, and looks no further."""

    def worth(move):
        board.push(move)
        mates, stalemates = board.is_checkmate(), board.is_stalemate()
        board.pop()
        gain = VALUES[board.piece_type_at(move.to_square)] + VALUES[move.promotion]
        return 100 * (mates - stalemates) + gain + dice.random()

    return max(board.legal_moves, key=worth)


async def match(title, first, second):
    """Prints the first player's wins, draws and losses, and gives how likely luck alone is to do as well."""
    points = []
    for number in range(GAMES):
        board, dice, color = chess.Board(), random.Random(f"{title} {number}"), number % 2 == 0
        while not (outcome := forced_outcome(board)) and board.ply() < MAX_PLIES:
            board.push(await (first if board.turn == color else second)(board, dice))
        white = {"1-0": 1, "0-1": 0}.get(outcome and outcome.result, 0.5)
        points.append(white if color else 1 - white)
    wins, draws, losses = map(points.count, (1, 0.5, 0))
    luck = sum(math.comb(wins + losses, k) for k in range(wins, wins + losses + 1)) / 2 ** (wins + losses)
    print(f"{title:42} +{wins} ={draws} -{losses}  {sum(points) / GAMES:.0%}  p = {luck:.4f}", flush=True)
    return luck


async def main():
    async with started_engine(DEFAULT_PROGRAM) as one, started_engine(DEFAULT_PROGRAM) as other:
        print(one.id["name"])
        lucks = [await match("a one-move novice against level 1", novice, at_level(other, 1))]
        for number in list(LEVELS)[1:]:
            title = f"level {number} against level {number - 1}"
            lucks.append(await match(title, at_level(one, number), at_level(other, number - 1)))
    async with started_engine(DEFAULT_PROGRAM) as one, started_engine(DEFAULT_PROGRAM, CLUB_ELO) as rated:
        await match(f"level 8 against Stockfish at {CLUB_ELO} Elo", at_level(one, 8), at_rating(rated))
    return max(lucks) < 0.05


if __name__ == "__main__":
    sys.exit(0 if asyncio.run(main()) else "A level did not clearly beat the one below.")
