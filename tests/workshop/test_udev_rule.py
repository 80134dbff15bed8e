"""The real udevadm applies the rule to devices that umockdev makes up, in a private /sys, /dev and /run."""

import subprocess

import pytest

from pawnbridge.boards.discovery.kinds import DRIVERS, USB_IDS
from tests.rig.tools import ROOT, missing, need

HID_IDS = [driver.link_spec.hid for driver in DRIVERS if driver.link_spec.hid]
USB = "/devices/pci0000:00/usb1/1-1"
NODES = {"tty": "ttyACM0", "hidraw": "hidraw0", "input": "event0"}
# udevadm reads rules from /run/udev and remembers tags there, so each case mounts an empty /run of its own.
APPLY = 'mount -t tmpfs none /run && install -D -t /run/udev/rules.d "$0" && exec "$@"'


def isolated(*command):
    unshare = [need("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        missing("permission to make a mount namespace")
    rule = ROOT / "udev/70-pawnbridge.rules"
    return subprocess.run([*unshare, "sh", "-c", APPLY, rule, *command], capture_output=True, text=True)


def properties(tmp_path, usb_id, subsystem):
    vendor, product = usb_id.split(":")
    path = USB
    description = (
        f"P: {USB}\nN: bus/usb/001/002\nE: SUBSYSTEM=usb\nE: DEVTYPE=usb_device\n"
        f"E: DEVNAME=/dev/bus/usb/001/002\nA: idVendor={vendor}\nA: idProduct={product}\n"
    )
    if node := NODES.get(subsystem):
        path = f"{USB}/1-1:1.0/{subsystem}/{node}"
        description = (
            f"P: {path}\nN: {node}\nE: SUBSYSTEM={subsystem}\nE: DEVNAME=/dev/{node}\n\n{description}"
        )
    (tmp_path / "device").write_text(description)
    done = isolated(
        need("umockdev-run"), "-d", tmp_path / "device", "--", need("udevadm"), "test", f"/sys{path}"
    )
    # udevadm exits 0 on a broken rule.
    remarks = [line for line in done.stderr.splitlines() if "70-pawnbridge.rules" in line]
    assert remarks, done.stderr
    assert not [line for line in remarks if "nvalid" in line or "ignoring" in line]
    return dict(line.strip().split("=", 1) for line in done.stdout.splitlines() if "=" in line)


@pytest.mark.parametrize(
    ("usb_id", "subsystem"),
    [
        *((f"{usb.vendor:04x}:{usb.product or 0x8111:04x}", "tty") for usb in USB_IDS),
        *((f"{hid.vendor:04x}:{hid.products[end]:04x}", "hidraw") for hid in HID_IDS for end in (0, -1)),
        ("1a86:7523", "tty"),
        ("2e8a:0003", "usb"),
        ("2e8a:000f", "usb"),
        ("2d80:8501", "usb"),
    ],
)
def test_boards_and_boot_loaders_are_opened_up(tmp_path, usb_id, subsystem):
    found = properties(tmp_path, usb_id, subsystem)
    assert ":uaccess:" in found["TAGS"]
    assert found["ID_MM_DEVICE_IGNORE"] == "1"


@pytest.mark.parametrize(
    ("usb_id", "subsystem"),
    [("12d1:1506", "tty"), ("2e8a:000a", "tty"), ("2d80:9000", "hidraw"), ("2d80:8002", "input")],
)
def test_other_devices_are_left_alone(tmp_path, usb_id, subsystem):
    found = properties(tmp_path, usb_id, subsystem)
    assert "uaccess" not in found.get("TAGS", "")
    assert "ID_MM_DEVICE_IGNORE" not in found
