"""Which board to flash: a serial port, or a Pico's BOOTSEL drive."""

import time
from collections.abc import Iterator
from pathlib import Path

from serial.tools import list_ports

from pawnbridge.boards.discovery.kinds import PAWNBOARD, USB_IDS
from pawnbridge.boards.links.spec import UsbId
from pawnbridge.errors import PawnbridgeError
from pawnbridge.workshop.computer import Computer
from pawnbridge.workshop.flash.bootsel import Drive, find_drives, unmounted_drive
from pawnbridge.workshop.flash.maker import Maker

RESTART_S = 30
_POLL_S = 0.25


def usb_ports() -> dict[str, UsbId]:
    """The ports behind which there may be a chip of ours."""
    likely = (*PAWNBOARD.link_spec.usb, *(usb for usb in USB_IDS if usb.adapter))
    return {
        port.device: usb for port in list_ports.comports() for usb in likely if usb.fits(port.vid, port.pid)
    }


def find_target(named: str | None, computer: Computer, maker: Maker) -> str | Drive:
    named = named or _search(computer, maker)
    # On Windows, looking at a port as a path would open it.
    if named.upper().startswith("COM") or not Path(named).is_dir():
        return named
    if drive := Drive.at(Path(named)):
        return drive
    raise PawnbridgeError(
        f"{named} is not a Pico's BOOTSEL drive. Give --board that drive, or a serial port."
    )


def _search(computer: Computer, maker: Maker) -> str:
    ports = usb_ports()
    sure = {str(drive.folder): f"{drive.processor} in BOOTSEL mode" for drive in find_drives(computer)}
    if not sure and (device := unmounted_drive(computer)):
        raise PawnbridgeError(
            f"A Pico is in BOOTSEL mode, but its drive is not mounted. Run `udisksctl mount -b {device}`, "
            "then pawnbridge flash again."
        )
    sure |= {port: usb.what for port, usb in ports.items() if not usb.adapter}
    if len(sure) == 1:
        return next(iter(sure))
    # An adapter may belong to anything, so even a lone one is never taken unasked.
    if found := sure | {port: usb.what for port, usb in ports.items()}:
        return maker.choose("Which of these is the board?", found, "--board")
    raise PawnbridgeError(
        "No board was found on USB. Plug it in with a cable that carries data. For a Pico without "
        "MicroPython, hold its BOOTSEL button meanwhile. Or name its port with --board."
    )


def ports_after_restart(others: set[str], former: str | None) -> Iterator[str]:
    """For a while, again and again: each port that a board may have come back on, under any name."""
    deadline = time.monotonic() + RESTART_S
    while time.monotonic() < deadline:
        time.sleep(_POLL_S)
        yield from sorted(usb_ports().keys() - others) or ([former] if former else [])
