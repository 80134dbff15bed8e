"""The backup as a download. It holds the device key and the page is plain HTTP, so only on loopback."""

import asyncio
import tempfile
import time
from pathlib import Path

from aiohttp import web

from pawnbridge.store.backup import write_backup
from pawnbridge.store.home import Home
from pawnbridge.support.addresses import is_loopback

CHUNK_BYTES = 1 << 18


def backup_routes(home: Home) -> list[web.RouteDef]:
    def write(path: Path) -> None:
        with home.for_another_thread() as own:
            write_backup(own, path)

    async def download(request: web.Request) -> web.StreamResponse:
        if not is_loopback(request.remote or ""):
            raise web.HTTPForbidden(
                text="A backup can be downloaded only on the computer that holds the games."
            )
        name = time.strftime("pawnbridge-%Y-%m-%d.backup")
        headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            path = Path(folder) / name
            await asyncio.to_thread(write, path)  # so that no clock waits for it
            response = web.StreamResponse(headers=headers)
            response.content_type, response.content_length = "application/octet-stream", path.stat().st_size
            await response.prepare(request)
            with path.open("rb") as file:
                while chunk := file.read(CHUNK_BYTES):
                    await response.write(chunk)
        return response

    return [web.get("/api/backup", download, allow_head=False)]
