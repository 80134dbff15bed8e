"""Checks of the computer, each with its remedy. Nothing is changed, and no port is opened."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pawnbridge.boards.base import Board
from pawnbridge.boards.discovery import media_for
from pawnbridge.boards.discovery.devices import wired_devices
from pawnbridge.boards.discovery.kinds import all_kinds
from pawnbridge.boards.links import ble
from pawnbridge.boards.links.hid import HidLink
from pawnbridge.boards.links.serial import SerialLink
from pawnbridge.boards.links.spec import Medium
from pawnbridge.store.home import Home
from pawnbridge.support.text import printable
from pawnbridge.workshop.computer import Computer
from pawnbridge.workshop.findings import Finding, fault, ok, untested, warning

# USB vendors of the serial chips that brltty takes for braille displays.
BRLTTY_VENDORS = {"10c4": "CP210x", "1a86": "CH340", "0403": "FTDI"}

_SWITCH_ON = {
    "linux": "Run `rfkill unblock bluetooth` and `bluetoothctl power on`.",
    "darwin": "Turn it on in System Settings > Bluetooth.",
    "win32": "Turn it on in Settings > Bluetooth & devices.",
}
_ALLOW = {
    "linux": "Join the group: `sudo usermod -aG bluetooth $USER`, then log in again.",
    "darwin": "Allow your terminal in System Settings > Privacy & Security > Bluetooth.",
    "win32": "Allow it in Settings > Privacy & security > Radios.",
}


async def check_computer(home: Home, spec: str) -> list[Finding]:
    """Whatever may keep this computer from the board that `spec` names, as --board takes it."""
    computer, media, findings = Computer.this_one(), media_for(spec), []
    if media - {Medium.BLE}:
        is_serial = Medium.SERIAL in media
        findings = await asyncio.to_thread(
            lambda: list(host_findings(computer, _likely_ports(home, spec), is_serial))
        )
    return [*findings, await bluetooth_finding(computer)] if Medium.BLE in media else findings


async def check_way_to(board: Board) -> list[Finding]:
    """For a board that has answered: only what could still disturb its own cable."""
    link, computer = getattr(board, "link", None), Computer.this_one()
    if not isinstance(link, SerialLink | HidLink) or computer.platform != "linux":
        return []
    findings = await asyncio.to_thread(
        lambda: list(host_findings(computer, [link.name], isinstance(link, SerialLink)))
    )
    return [finding for finding in findings if finding.check != "brltty"]


def _likely_ports(home: Home, spec: str) -> list[str]:
    named = next((port for port in (spec, spec.partition(":")[2]) if os.path.isabs(port)), None)
    if named:
        return [named]
    kind = all_kinds().get(spec.partition(":")[0].strip().casefold())
    return [
        found.address.name for found in wired_devices(home) if (kind in found.kinds if kind else found.kinds)
    ]


def host_findings(computer: Computer, ports: Sequence[str], is_serial: bool = True) -> Iterator[Finding]:
    if computer.platform != "linux":
        summary = "Access to ports, and who holds them: this system tells only when a port is opened."
        yield untested("permissions", summary, computer.platform_advice()[0])
        return
    running = {computer.read(comm).strip() for comm in computer.root.glob("proc/[0-9]*/comm")}
    has_rule = computer.rule_is_current()
    if has_rule:
        yield ok("udev-rule", "The udev rule is installed.")
    else:
        yield warning("udev-rule", "The udev rule is missing or old.", "Run pawnbridge setup.")
    if is_serial:
        yield _modem_manager("ModemManager" in running and not has_rule)
        yield _brltty(computer, "brltty" in running)
    for port in ports:
        if os.path.exists(port):
            yield _permission(port)
            yield _holder(computer, port)


def _modem_manager(is_probing: bool) -> Finding:
    if not is_probing:
        return ok("modem-manager", "ModemManager leaves boards alone.")
    summary = "ModemManager probes each new serial port, which garbles a board's first seconds."
    return warning("modem-manager", summary, "Run pawnbridge setup: its rule keeps it off.")


def _brltty(computer: Computer, is_running: bool) -> Finding:
    adapters = [
        (BRLTTY_VENDORS[vendor], file.parent)
        for file in sorted(computer.root.glob("sys/bus/usb/devices/*/idVendor"))
        if (vendor := computer.read(file).strip()) in BRLTTY_VENDORS
    ]
    portless = [chip for chip, device in adapters if not any(device.glob("*:*/tty*"))]
    if not (is_running and portless):
        return ok("brltty", "brltty has taken no serial adapter.")
    return fault(
        "brltty",
        f"A {portless[0]} adapter has no port: brltty takes such chips for braille displays.",
        "If nobody here uses a braille display, remove brltty (`sudo apt remove brltty`) and plug the "
        "board in again. Otherwise take this adapter's line out of brltty's udev rules.",
    )


def _permission(port: str) -> Finding:
    if os.access(port, os.R_OK | os.W_OK):
        return ok("permissions", f"You may open {port}.")
    remedy = (
        "Run pawnbridge setup and plug the board in again. Over SSH you also need the port's group: "
        "`sudo usermod -aG dialout $USER` (uucp on some systems), then log in again."
    )
    return fault("permissions", f"You have no permission to open {port}.", remedy)


def _holder(computer: Computer, port: str) -> Finding:
    device = os.path.realpath(port)
    for process in computer.root.glob("proc/[0-9]*"):
        if process.name != str(os.getpid()) and device in _open_files(process):
            words = computer.read(process / "cmdline").split("\0")
            is_daemon = "serve" in words and any("pawnbridge" in word for word in words)
            name = "The pawnbridge daemon" if is_daemon else printable(computer.read(process / "comm"))
            stop = "Run `systemctl --user stop pawnbridge`, or use the Sensors view of its page."
            summary = f"{name} (process {process.name}) holds {port}."
            return fault("busy-port", summary, stop if is_daemon else "Close that program.")
    return ok("busy-port", f"No other program of yours holds {port}.")


def _open_files(process: Path) -> Iterator[str]:
    with suppress(OSError):  # another user's, or just ended
        for descriptor in (process / "fd").iterdir():
            with suppress(OSError):
                yield os.readlink(descriptor)


async def bluetooth_finding(computer: Computer) -> Finding:
    from bleak.exc import BleakBluetoothNotAvailableReason as Reason

    try:
        await ble.scan((), enough=lambda _: True)
    except ble.BluetoothUnavailable as error:
        reason = getattr(error.__cause__, "reason", None)
    else:
        return ok("bluetooth", "Bluetooth is on.")
    if reason in (Reason.NO_BLUETOOTH, Reason.NO_BLE_CENTRAL_ROLE):
        summary, remedy = "This computer has no Bluetooth LE.", "Plug in a Bluetooth adapter, or use a cable."
    elif reason in (Reason.DENIED_BY_USER, Reason.DENIED_BY_SYSTEM, Reason.DENIED_BY_UNKNOWN):
        summary, remedy = "pawnbridge is not allowed to use Bluetooth.", _ALLOW.get(computer.platform, "")
    elif reason is Reason.POWERED_OFF or computer.platform != "linux":
        summary, remedy = "Bluetooth is off.", _SWITCH_ON.get(computer.platform, "")
    else:
        summary = "The Bluetooth service is not running."
        remedy = "Install bluez, and run `sudo systemctl enable --now bluetooth`."
    return warning("bluetooth", f"{summary} Boards on a cable do not need it.", remedy)
