"""All of `pawnbridge flash`: MicroPython if it is missing, the firmware, the wiring, the Bluetooth secret."""

import asyncio
import json
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from serial.tools import list_ports

from pawnboard import protocol
from pawnboard.wiring import Wiring
from pawnbridge.boards.discovery.devices import remember_port
from pawnbridge.boards.discovery.kinds import PAWNBOARD, USB_IDS
from pawnbridge.boards.links.base import LinkError
from pawnbridge.boards.links.serial import SerialLink, describe_port
from pawnbridge.boards.links.spec import UsbId
from pawnbridge.boards.pawnboard.client import Identity, connect, pair, unwired
from pawnbridge.boards.pawnboard.wiring import Document, load_wiring, profiles
from pawnbridge.errors import PawnbridgeError
from pawnbridge.store.home import Home
from pawnbridge.store.serving import refuse_if_held
from pawnbridge.workshop.computer import Computer
from pawnbridge.workshop.flash.firmware import compile_release, install
from pawnbridge.workshop.flash.micropython import (
    HOW_TO_ENTER,
    MODELS,
    BootselDrive,
    FlashUi,
    find_drives,
    get_image,
    unmounted_drive,
    write_esp32,
)
from pawnbridge.workshop.flash.repl import NoRepl, Repl, open_repl

OLDEST_MICROPYTHON = (1, 23)
_RASPBERRY_PI_VENDOR = 0x2E8A

RESTART_S = 30
_POLL_S = 0.25


@dataclass(frozen=True)
class FlashResult:
    port: str
    identity: Identity  # as the running firmware gives it
    has_bluetooth: bool


def flash(
    home: Home, ui: FlashUi, board: str | None, wiring: Document | None, micropython: str | None = None
) -> FlashResult:
    """`board` is a port or a BOOTSEL drive; `micropython` is a model, a file or a web address."""
    release = compile_release()
    target = find_target(board, Computer.this_one(), ui)
    if isinstance(target, str):
        refuse_if_held(home, target)
    with ExitStack() as closing:
        repl = _reach_micropython(target, micropython, ui, closing)
        runtime = repl.runtime()
        ui.tell(f"{repl.port}: {runtime.machine}, MicroPython {_dotted(runtime.version)}")
        wiring = _choose_wiring(wiring, repl, runtime.chip, ui)
        install(repl, release, home.folder / "replaced", ui)
    identity = asyncio.run(_wire_and_pair(repl.port, wiring, home))
    remember_port(home, repl.port)
    if not identity.wiring:  # only the chip itself knows, say, which pins its module's memory takes
        raise unwired(identity)
    return FlashResult(repl.port, identity, runtime.has_bluetooth)


def _reach_micropython(
    target: str | BootselDrive, wanted: str | None, ui: FlashUi, closing: ExitStack
) -> Repl:
    others = set(usb_ports())
    if isinstance(target, BootselDrive):
        image = get_image(wanted, target.processor, ui)
        if not ui.confirm(f"Put MicroPython on the {target.processor}, in place of any program on it?"):
            raise PawnbridgeError("Nothing was changed. The firmware needs MicroPython.")
        target.write(image)
        return _await_micropython(others, None, ui, closing)

    try:
        with ExitStack() as attempt:
            repl = attempt.enter_context(open_repl(target))
            runtime = repl.runtime()
            if runtime.version >= OLDEST_MICROPYTHON:
                if wanted:
                    ui.tell("The board has MicroPython already, and keeps it.")
                closing.push(attempt.pop_all())
                return repl
        state = f"The MicroPython on {target} is older than {_dotted(OLDEST_MICROPYTHON)}."
        is_pico = runtime.chip == "rp2"
    except NoRepl as silence:
        port = describe_port(target)
        state, is_pico = str(silence), bool(port and port.vid == _RASPBERRY_PI_VENDOR)
    if is_pico:
        raise PawnbridgeError(f"{state} {HOW_TO_ENTER}")
    if not ui.confirm(f"{state} If this is an ESP32, put MicroPython on it, in place of its program?"):
        raise PawnbridgeError(f"Nothing was changed. Is it a Pico? {HOW_TO_ENTER}")
    write_esp32(target, wanted, ui)
    return _await_micropython(others - {target}, target, ui, closing)


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def _await_micropython(others: set[str], former: str | None, ui: FlashUi, closing: ExitStack) -> Repl:
    ui.tell("MicroPython is written. Waiting for the board to restart.")
    why = "Its port did not appear."
    for port in ports_after_restart(others, former):
        try:
            return closing.enter_context(open_repl(port))
        except (NoRepl, LinkError) as error:  # a new port is forbidden or busy for a moment
            why = str(error)
    raise PawnbridgeError(f"{why} Plug the board in again, with no button held, and run pawnbridge flash.")


def _choose_wiring(given: Document | None, repl: Repl, chip: str, ui: FlashUi) -> Document | None:
    """The wiring to store, or None to keep the board's. A guess could drive the wrong pins."""
    fitting = {name: about for name, about in profiles().items() if load_wiring(name)["chip"] == chip}
    if not fitting:
        raise PawnbridgeError(f"The firmware does not run on the {chip}. It runs on: {', '.join(MODELS)}.")
    if given and given["chip"] != chip:
        raise PawnbridgeError(
            f"The wiring {given['name']} is for the {given['chip']}, and this board has an {chip}. "
            f"Give --wiring a file of your own or one of: {', '.join(fitting)}."
        )
    if given or _has_wiring(repl, chip):
        return given
    return load_wiring(ui.choose("How is the board wired?", fitting, "--wiring"))


def _has_wiring(repl: Repl, chip: str) -> bool:
    path = protocol.FILE_NAMES[protocol.WIRING]
    if repl.size(path) > protocol.MAX_DOCUMENT_BYTES:
        return False
    try:
        return Wiring(json.loads(repl.read(path))).chip == chip
    except ValueError:
        return False


async def _wire_and_pair(port: str, wiring: Document | None, home: Home) -> Identity:
    """Through the new firmware itself, which also shows that it runs."""
    try:
        async with connect(SerialLink(port)) as client:
            if wiring:
                await client.set_wiring(wiring)
            await pair(client, home)
            return client.identity
    except LinkError as error:
        raise PawnbridgeError(
            f"The firmware is installed, but could not be set up. {error} "
            "If the board has a boot.py of your own, that must end before the firmware can start."
        ) from error


def usb_ports() -> dict[str, UsbId]:
    """The ports behind which there may be a chip of ours."""
    likely = (*PAWNBOARD.link_spec.usb, *(usb for usb in USB_IDS if usb.adapter))
    return {
        port.device: usb for port in list_ports.comports() for usb in likely if usb.fits(port.vid, port.pid)
    }


def find_target(named: str | None, computer: Computer, ui: FlashUi) -> str | BootselDrive:
    named = named or _search(computer, ui)
    # On Windows, looking at a port as a path would open it.
    if named.upper().startswith("COM") or not Path(named).is_dir():
        return named
    if drive := BootselDrive.at(Path(named)):
        return drive
    raise PawnbridgeError(
        f"{named} is not a Pico's BOOTSEL drive. Give --board that drive, or a serial port."
    )


def _search(computer: Computer, ui: FlashUi) -> str:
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
        return ui.choose("Which of these is the board?", found, "--board")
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
