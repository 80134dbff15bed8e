"""The page in Chromium: how soon the first view opens with many games, and how soon a move shows."""

import asyncio
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import chess
from playwright.async_api import async_playwright

from bench.daemon import cpu_seconds
from pawnbridge.game import Outcome
from pawnbridge.store.games import new_game_id
from pawnbridge.store.home import Home
from tests.rig.games import game_of, generated_game
from tests.rig.tools import need
from tests.web.daemons import daemon_process, following, new_home
from tests.web.pages import DESKTOP, chromium_process, open_page

UNFINISHED, STORED, OPENINGS, PLIES = 50, 10_000, 5, 40
# Each time is taken in the frame that shows it.
TIMES = f"""window.changes = [];
new MutationObserver(() => {{
  const isOpen = document.querySelectorAll(".tile").length >= {UNFINISHED};
  if (isOpen) requestAnimationFrame(() => window.openedAt ??= performance.now());
  const count = document.querySelectorAll("#play-moves li > :not(:first-child)").length;
  requestAnimationFrame(() => changes[count] ??= Date.now());
}}).observe(document, {{ subtree: true, childList: true }})"""


def fill(folder):
    games = [game_of(generated_game(seed)) for seed in range(20)]
    with Home(folder) as home, home.database.transaction():
        for index in range(STORED + UNFINISHED):
            outcome = Outcome("1-0", "resignation") if index < STORED else None
            game = replace(games[index % len(games)], id=new_game_id(), color=chess.WHITE, outcome=outcome)
            home.games.add(game, "engine", {"program": "stockfish", "elo": None})
            home.resume_states.mark_never_on_a_table(game.id)


async def browser_cpu_ms(session):
    metrics = (await session.send("Performance.getMetrics"))["metrics"]
    return next(each["value"] for each in metrics if each["name"] == "ThreadTime") * 1000


async def measure(folder, chromium):
    async with async_playwright() as playwright, daemon_process(folder, "screen") as (process, url):
        browser, openings = await playwright.chromium.connect_over_cdp(chromium), []
        for _ in range(OPENINGS):
            page = await open_page(browser, "about:blank", DESKTOP, [])
            await page.add_init_script(TIMES)
            session, before = await page.context.new_cdp_session(page), cpu_seconds(process)
            await session.send("Performance.enable")
            await page.goto(url)
            while not (opened := await page.evaluate("window.openedAt")):
                await asyncio.sleep(0.1)
            openings.append((opened, (cpu_seconds(process) - before) * 1000, await browser_cpu_ms(session)))
            if len(openings) < OPENINGS:
                await page.close()
        for label, (wall, ours, theirs) in (
            ("first after a start", openings[0]),
            (f"median of {OPENINGS}", map(statistics.median, zip(*openings, strict=True))),
        ):
            print(f"first view, {label}: {wall:.0f} ms (target: 1,000); ", end="")
            print(f"CPU {ours:.0f} ms in serve, {theirs:.0f} ms in the page")

        async with following(url) as ann:
            await page.evaluate("location.hash = 'play'")
            await ann.start("record")
            before, sent = (cpu_seconds(process) * 1000, await browser_cpu_ms(session)), []
            for move in list(generated_game(1))[:PLIES]:
                await asyncio.sleep(0.2)
                sent.append(time.time() * 1000)
                await ann.play(move.uci())
            while len(shown := await page.evaluate("changes")) <= PLIES:
                await asyncio.sleep(0.1)
            ours, theirs = cpu_seconds(process) * 1000 - before[0], await browser_cpu_ms(session) - before[1]
        delays = [at - since for at, since in zip(shown[1:], sent, strict=True) if at]
        print(f"a move shows after {statistics.median(delays):.0f} ms, at worst {max(delays):.0f} ", end="")
        print(f"(target: 100); CPU {ours / PLIES:.0f} ms in serve, {theirs / PLIES:.0f} ms in the page")


def main():
    with tempfile.TemporaryDirectory() as name, chromium_process(need("chromium")) as chromium:
        fill(folder := new_home(Path(name), "Ann"))
        asyncio.run(measure(folder, chromium))


if __name__ == "__main__":
    main()
