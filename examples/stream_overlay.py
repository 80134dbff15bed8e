"""Keeps the players and the last moves in a text file, for a text source in a streaming program.

python examples/stream_overlay.py overlay.txt [the page's address, if `serve` runs on another computer]
"""

import asyncio
import subprocess
import sys
from pathlib import Path
from typing import Any

import aiohttp
from yarl import URL


def caption(game: dict[str, Any] | None) -> str:
    if game is None:
        return "No game yet"
    moves = [
        san if half % 2 else f"{half // 2 + 1}. {san}"
        for half, san in enumerate(game["moves"], game["first_half"])
    ]
    return f"{game['white']} - {game['black']}\n{' '.join(moves[-6:])}\n{game['verdict'] or ''}"


async def main(file: str = "overlay.txt", page: str = "") -> None:
    page = page or subprocess.check_output([sys.executable, "-m", "pawnbridge", "page"], text=True).strip()
    live = URL(page).with_path("/live").with_query(URL(page).query)  # the query holds the token
    draft = Path(f"{file}.part")
    async with aiohttp.ClientSession() as http, http.ws_connect(live) as socket:
        async for message in socket:
            draft.write_text(caption(message.json()["table"]["game"]), encoding="utf-8")
            draft.replace(file)  # so that half a caption is never on the air


if __name__ == "__main__":
    try:
        asyncio.run(main(*sys.argv[1:3]))
    except aiohttp.ClientError as error:
        sys.exit(f"{error}. Is `pawnbridge serve` running at that address?")
    except subprocess.CalledProcessError:
        sys.exit(1)  # the command has said why
    except KeyboardInterrupt:
        pass
