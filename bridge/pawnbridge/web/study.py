"""The Study and Review views: the folder of studies, and the engine's look at a finished game."""

import asyncio
import base64
from urllib.parse import quote

from aiohttp import web

from pawnbridge.errors import Refused
from pawnbridge.opponents.study.files import MAX_UPLOAD_BYTES, keep_file, kept_file, kept_names, too_large
from pawnbridge.opponents.study.review import Review
from pawnbridge.store.home import Home
from pawnbridge.web.server import fields_of

ANSWER_S = 0.5  # a review that takes longer answers with what it has so far


class StudyRoutes:
    """One game is reviewed at a time, and only the last review is kept."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._current: tuple[Review, asyncio.Task[None]] | None = None

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/studies", self._listing),
            web.post("/api/studies", self._add),
            web.post("/api/studies/remove", self._remove),
            web.post("/api/games/{id}/review", self._review),
            web.get("/api/games/{id}/annotated", self._annotated),
        ]

    async def _listing(self, _: web.Request) -> web.Response:
        limit = {"max_bytes": MAX_UPLOAD_BYTES, "too_large": str(too_large(self._home))}
        return web.json_response({"studies": kept_names(self._home), **limit})

    async def _add(self, request: web.Request) -> web.Response:
        try:
            form = await fields_of(request.clone(client_max_size=MAX_UPLOAD_BYTES * 3 // 2))
            content = base64.b64decode(form.exact("base64"), validate=True)
        except web.HTTPRequestEntityTooLarge:
            raise too_large(self._home) from None
        except ValueError:
            raise web.HTTPBadRequest(text="A file is sent in base64.") from None
        return web.json_response({"name": keep_file(self._home, form.text("name"), content)})

    async def _remove(self, request: web.Request) -> web.Response:
        kept_file(self._home, (await fields_of(request)).exact("name")).unlink()
        return web.json_response({})

    async def _review(self, request: web.Request) -> web.Response:
        review, task = await self._reviewed(request, ANSWER_S)
        return web.json_response(
            {
                "done": task.done(),
                "evaluations": [
                    {"score": str(each), "white_share": each.white_share} for each in review.evaluations
                ],
                "turning_points": [
                    {"ply": each.ply, "move": each.move, "blunder": each.is_blunder, "text": each.words}
                    for each in review.turning_points()
                ],
            }
        )

    async def _annotated(self, request: web.Request) -> web.Response:
        review, _ = await self._reviewed(request, None)
        name = f"game-{quote(review.entry.id[:8], safe='')}-annotated.pgn"
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return web.Response(text=review.annotated_pgn(), headers=headers)

    async def _reviewed(
        self, request: web.Request, wait_s: float | None
    ) -> tuple[Review, asyncio.Task[None]]:
        """Raises what has stopped the review. Asking again then begins it anew."""
        entry = self._home.games.find(request.match_info["id"])
        if not self._current or self._current[0].entry != entry:
            review = Review(self._home, entry)
            if self._current:
                self._current[1].cancel()
            self._current = review, asyncio.create_task(review.run())
            # The page may have left by the time that it fails.
            self._current[1].add_done_callback(lambda task: task.cancelled() or task.exception())
        review, task = self._current
        await asyncio.wait([task], timeout=wait_s)
        if task.cancelled():
            raise Refused("Another game is being reviewed now. Try again when that is done.")
        if task.done() and (error := task.exception()):
            self._current = None
            raise error
        review.require_fair()
        return review, task
