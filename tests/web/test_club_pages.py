"""The organiser's view and the spectators' page, in real Chromium."""

import chess
from playwright.async_api import expect

from pawnbridge.club.scores import ShownGame, Snapshot
from pawnbridge.support.addresses import Address
from pawnbridge.web.spectators import SpectatorSite
from tests.rig.club import ClubDgt, Seat, pairings
from tests.rig.games import game_of, generated_game
from tests.web.daemons import daemon, new_home
from tests.web.pages import DESKTOP, MARKUP, PHONE, look

PROJECTOR = {"viewport": {"width": 1920, "height": 1080}}


def upload(text):
    return {"name": "round.pgn", "mimeType": "text/plain", "buffer": text.encode()}


async def test_an_organiser_runs_the_evening_from_the_page(visit, tmp_path):
    folder = new_home(tmp_path / "club", "Ann")
    async with Seat("dgt", ClubDgt(), tmp_path / "a") as seat:
        async with daemon(folder) as url:
            page = await visit(url.replace("/?", "/club?"), DESKTOP)
            start = page.locator("#club-start")
            await start.get_by_label("Boards, one on each line").fill(f"{seat.name}\ndgt:{tmp_path}/none")
            await start.get_by_label("Pairings").set_input_files(upload("Ann against Ben"))
            await start.get_by_role("button", name="Start").click()
            await expect(page.locator("#toast")).to_contain_text("round.pgn holds no pairing")
            players = [("Müller, Ann", MARKUP), ("Cy", "Di"), ("Ed", "bye", "1-0")]
            await start.get_by_label("Pairings").set_input_files(upload(pairings(*players) + " " * 20_000))
            await look(page, "club-start")
            await start.get_by_role("button", name="Start").click()
            await expect(page.locator("#club-alerts")).to_have_text("Board 2 is silent.")

            watching = await visit(await page.locator("#club-spectators").inner_text(), PHONE)
            first = watching.locator(".game").first
            await expect(first).to_contain_text(MARKUP)
            await seat.move("e4")
            await expect(first).to_contain_text("1. e4")
            await expect(first.locator("i").nth(36)).to_have_attribute("data-piece", "P")
            seat.device.put(chess.A4, seat.device.lift(chess.H8))
            await expect(page.locator("#club-alerts")).to_contain_text("Board 1 is out of step.")
            await look(page, "club")
            await page.set_viewport_size(PHONE["viewport"])
            await look(page, "club")

        async with daemon(folder) as url:  # it takes the evening up again
            await page.goto(url.replace("/?", "/club?"))
            await page.get_by_role("button", name="Correct").nth(1).click()
            await page.get_by_label("White").fill("Cyril")
            await page.get_by_label("Result").select_option("1/2-1/2")
            await page.get_by_role("button", name="Save").click()
            await expect(page.locator("#club-games li").nth(1)).to_contain_text("½–½Cyril – Di")
            await page.locator("#club-round [type=file]").set_input_files(
                upload(pairings(("Di", "Ed"), round_=2))
            )
            await page.get_by_role("button", name="Begin the next round").click()
            await page.get_by_role("button", name="Begin anyway").click()
            await expect(page.locator("h1")).to_have_text("Club Cup, round 2")
            await page.get_by_role("button", name="End the club night").click()
            await page.locator("#dialog").get_by_role("button", name="End the club night").click()
            await expect(start).to_be_visible()


async def test_the_boards_fill_a_projector_and_fit_a_phone(visit):
    tags = {
        "Event": "Club Cup",
        "Round": "3.1",
        "White": "Müller-Lüdenscheidt, Ann",
        "Black": "Okafor, Ben",
        "BlackElo": "1712",
    }
    games = [ShownGame(board, game_of(generated_game(board, 9)), tags) for board in range(1, 65)]
    shown = Snapshot(1, tuple(games[:12]))
    async with SpectatorSite(lambda: shown, 900).listening(Address("127.0.0.1", 0)) as address:
        wall, phone = await visit(f"http://{address}/", PROJECTOR), await visit(f"http://{address}/", PHONE)
        for page in (wall, phone):
            await expect(page.locator(".game")).to_have_count(12)
            await expect(page.get_by_role("status")).to_have_text("Delayed by 15 min")
            await look(page, "spectators")
        assert await wall.evaluate("document.documentElement.scrollHeight <= innerHeight")
        assert (await wall.locator(".diagram").first.bounding_box())["width"] > 280
        await phone.locator(".game").nth(4).tap()
        await expect(phone.locator(".game:visible")).to_have_count(1)
        await look(phone, "spectators-one")
        shown = Snapshot(2, tuple(games))
        await expect(wall.locator(".game")).to_have_count(64)
        await look(wall, "spectators-64")
