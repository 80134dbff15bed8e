"""Starts the firmware on a real chip. This imports under MicroPython only."""

import gc

import utime

# Before the firmware is loaded: an ESP32's heap grows into the memory that its radio needs to start.
_radio_fault: "Exception | None" = None
try:
    import bluetooth

    bluetooth.BLE().active(True)
except ImportError:
    pass  # a plain Pico
except (OSError, RuntimeError, MemoryError) as error:
    _radio_fault = error

# ruff: noqa: E402
# First and from here: each level of nested imports takes a good part of a Pico's 8 KB of stack.
import pawnboard.crypto.ed25519  # noqa: F401
from pawnboard.chip import ChipPins, ChipSystem
from pawnboard.config import board_name
from pawnboard.device import Device
from pawnboard.usb import UsbPort

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pawnboard.interfaces import Port

# Collecting garbage takes 10 ms. Done this often while idle, it does not come in the middle of a check.
_COLLECT_MS = 1000


def main() -> None:
    """Runs until Ctrl-C, which leaves the LEDs dark and no pin driven. A watchdog would break flashing."""
    system = ChipSystem()
    ports: list[Port] = [UsbPort()]
    radio_fault = _radio_fault
    try:
        import bluetooth

        from pawnboard.ble import BlePort

        if not radio_fault:
            ports.append(BlePort(bluetooth.BLE(), bluetooth.UUID, board_name(system.unique_id)))
    except ImportError:
        pass  # a plain Pico
    except (OSError, RuntimeError, MemoryError) as error:
        radio_fault = error
    device = Device(system, ChipPins(), ports)
    if radio_fault:
        device.notice = f"The board's Bluetooth did not start ({radio_fault!r}). It works over USB."
    collected_ms = 0
    try:
        while True:
            if device.step():
                continue
            if system.now_ms() - collected_ms < _COLLECT_MS:
                utime.sleep_ms(1)
            else:
                gc.collect()
                collected_ms = system.now_ms()
    finally:
        device.config.release()
