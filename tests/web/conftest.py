"""One real Chromium for all the tests, in which each page has a profile of its own."""

import pytest
from playwright.async_api import async_playwright

from tests.rig.tools import need
from tests.web.pages import chromium_process, open_page


@pytest.fixture(scope="session")
def chromium():
    with chromium_process(need("chromium")) as address:
        yield address


@pytest.fixture
async def visit(chromium):
    """Opens a page. No page may report an error, or load anything from another host."""
    faults = []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.connect_over_cdp(chromium)
        yield lambda url, device: open_page(browser, url, device, faults)
        await browser.close()
    assert not faults, "\n".join(map(str, faults))
