from contextlib import AsyncExitStack

import pytest

from pawnbridge.boards.links import ble
from tests.rig.bluez import private_bluez
from tests.rig.usb_ports import Desk


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    async with AsyncExitStack() as stack:
        yield Desk(tmp_path, stack, monkeypatch)


@pytest.fixture
async def bluez(monkeypatch):
    monkeypatch.setattr(ble, "SCAN_S", 1.5)
    async with private_bluez(monkeypatch) as bluez:
        yield bluez
