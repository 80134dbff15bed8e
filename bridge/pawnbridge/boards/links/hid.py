"""A USB HID device, whose reports are read and written whole."""

import sys
from dataclasses import dataclass
from typing import Any

from pawnbridge.boards.links.base import BoardAbsent, LinkError, ThreadedLink

PLATFORM: str = sys.platform
READ_MS = 100
MAX_REPORT_BYTES = 256
_ACCESS = {
    "linux": ", or run `pawnbridge setup`",
    # A Chessnut Pro is a keyboard too, and macOS guards those.
    "darwin": ", and allow your terminal in System Settings > Privacy & Security > Input Monitoring. "
    "Or use Bluetooth",
}


@dataclass(frozen=True)
class HidId:
    vendor: int
    products: range
    usage_page: int


@dataclass(frozen=True)
class HidDevice:
    path: str
    identity: str  # its product and serial number, which outlast the path


def _library() -> Any:
    # On Linux, hidapi's `hid` goes through libusb, which detaches the kernel's driver and hides usage pages.
    if sys.platform == "linux":
        import hidraw as library
    else:
        import hid as library
    return library


def find_hid(wanted: HidId) -> list[HidDevice]:
    return [
        HidDevice(entry["path"].decode(), f"{entry['product_id']:04x}:{entry['serial_number'] or ''}")
        for entry in _library().enumerate(wanted.vendor, 0)
        if entry["product_id"] in wanted.products and entry["usage_page"] == wanted.usage_page
    ]


class HidLink(ThreadedLink[Any]):
    """Opens the device at `path`, or else the first. It finds that one again by product and serial number."""

    def __init__(self, wanted: HidId, path: str = "") -> None:
        super().__init__(path or "USB")
        self._wanted = wanted
        self._path = path
        self._known: HidDevice | None = None
        self._paths_of_others: set[str] = set()

    def _connect(self) -> Any:
        present = find_hid(self._wanted)
        found = next(filter(self._is_ours, present), None)
        if not found:
            raise BoardAbsent(f"There is no such board on {self.name}. Plug it in and switch it on.")
        device = _library().device()
        try:
            device.open_path(found.path.encode())
        except OSError as error:
            raise LinkError(
                f"{found.path} cannot be opened. Close other chess programs{_ACCESS.get(PLATFORM, '')}."
            ) from error
        self._known, self._paths_of_others = found, {other.path for other in present} - {found.path}
        return device

    def _is_ours(self, device: HidDevice) -> bool:
        if not self._known:
            return self._path in ("", device.path)
        return device.identity == self._known.identity and device.path not in self._paths_of_others

    def _receive(self, device: Any) -> bytes:
        return bytes(device.read(MAX_REPORT_BYTES, READ_MS))

    def _send(self, device: Any, data: bytes) -> None:
        if device.write(data) < 0:
            raise OSError("the report was not written")
