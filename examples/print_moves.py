"""Prints each move that is made on a board.

python examples/print_moves.py [BOARD]
"""

import asyncio
import sys

import chess

import pawnbridge


async def main(name: str | None = None) -> None:
    position = chess.Board()
    async with pawnbridge.connect_board(name) as board:
        print(f"Connected to {board.name}.", flush=True)
        async for move in board.moves():
            print(position.san_and_push(move), flush=True)
    print(position.result())


if __name__ == "__main__":
    try:
        asyncio.run(main(*sys.argv[1:2]))
    except pawnbridge.PawnbridgeError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass
