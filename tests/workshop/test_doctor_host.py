import os

import pytest

from pawnbridge.boards.links import ble
from pawnbridge.workshop.computer import INSTALLED_RULE, RULE
from pawnbridge.workshop.doctor import host
from pawnbridge.workshop.findings import CheckResult
from tests.rig.bluez import ADAPTER, ADAPTER_PATH, private_bluez


@pytest.fixture
def port(scratch):
    scratch.write(INSTALLED_RULE, RULE.read_text())
    return str(scratch.write("dev/ttyACM0", ""))


def troubles(scratch, *ports):
    findings = [
        each for each in host.host_findings(scratch.computer, ports) if each.verdict is not CheckResult.OK
    ]
    assert all(finding.remedy for finding in findings)
    return {finding.check: f"{finding.summary} {finding.remedy}" for finding in findings}


def test_a_computer_that_is_set_up_has_none(scratch, port):
    scratch.process(400, "ModemManager")
    assert troubles(scratch, port) == {}


def test_modem_manager_matters_without_the_rule(scratch):
    assert troubles(scratch).keys() == {"udev-rule"}
    scratch.process(400, "ModemManager")
    scratch.write(INSTALLED_RULE, "# from an older version\n")
    assert troubles(scratch).keys() == {"udev-rule", "modem-manager"}


def test_brltty_is_blamed_only_for_an_adapter_without_a_port(scratch, port):
    scratch.write("sys/bus/usb/devices/1-1/idVendor", "1a86\n")
    assert troubles(scratch) == {}
    scratch.process(500, "brltty")
    assert "CH340" in troubles(scratch)["brltty"]
    scratch.write("sys/bus/usb/devices/1-1/1-1:1.0/ttyUSB0/uevent", "")
    assert troubles(scratch) == {}


def test_a_forbidden_port(scratch, port, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # no file mode would stop root
    assert "pawnbridge setup" in troubles(scratch, port)["permissions"]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["thonny\x1b[2J"], "thonny [2J (process 77) holds"),
        (["python", "-m", "pawnbridge", "serve"], "systemctl --user stop pawnbridge"),
    ],
)
def test_whoever_holds_a_port_is_named(scratch, port, command, words):
    scratch.process(77, *command, holding=port)
    (scratch.root / "by-id").symlink_to(port)
    assert words in troubles(scratch, str(scratch.root / "by-id"))["busy-port"]


@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_other_platforms_hear_nothing_of_linux(scratch, platform):
    scratch.change(platform=platform)
    (words,) = troubles(scratch, "COM4").values()
    assert "udev" not in words


async def test_no_bluetooth_service(scratch):
    assert "systemctl enable --now bluetooth" in (await host.bluetooth_finding(scratch.computer)).remedy


@pytest.mark.parametrize(
    ("platform", "adapter", "words"),
    [
        ("linux", {}, "Bluetooth is on."),
        ("linux", {"Powered": False}, "bluetoothctl power on"),
        ("linux", {"Roles": ["peripheral"]}, "has no Bluetooth LE"),
        ("darwin", {"Powered": False}, "System Settings"),
        ("win32", {"Powered": False}, "Bluetooth & devices"),
    ],
)
async def test_bluetooth_on_off_or_missing(scratch, monkeypatch, platform, adapter, words):
    monkeypatch.setattr(ble, "SCAN_S", 0.05)
    scratch.change(platform=platform)
    async with private_bluez(monkeypatch) as bluez:
        bluez.change(ADAPTER_PATH, ADAPTER, **adapter)
        finding = await host.bluetooth_finding(scratch.computer)
    assert words in finding.summary + finding.remedy
