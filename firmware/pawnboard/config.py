"""What is stored on the board, and the sensors and LEDs that follow from it."""

import binascii
import hashlib
import json
import struct

from pawnboard import protocol
from pawnboard.leds import Leds
from pawnboard.protocol import CALIBRATION, FILE_NAMES, SECRET, WIRING, Refusal
from pawnboard.seal import SECRET_BYTES
from pawnboard.sensors import Sensors
from pawnboard.wiring import TILES, Wiring

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pawnboard.interfaces import Pins, System

_HEADER_BYTES = struct.calcsize(protocol.PIECE_LAYOUT)


def board_name(unique_id: bytes) -> str:
    return protocol.NAME_PREFIX + binascii.hexlify(hashlib.sha256(unique_id).digest()[:3]).decode()


class StoredConfig:
    """Without a valid wiring there are no sensors and no LEDs, and no pin is driven."""

    def __init__(self, system: "System", pins: "Pins") -> None:
        self._system = system
        self._pins = pins
        self._arriving = b""
        self.sensors: Sensors | None = None
        self.leds: Leds | None = None
        self.secret = system.load(FILE_NAMES[SECRET])
        self.fit()

    def fit(self) -> None:
        """Claims the pins afresh, by the stored wiring and calibration."""
        self.release()
        self._problem = ""
        self._wiring: Wiring | None = None
        stored = self._system.load(FILE_NAMES[WIRING])
        if not stored:
            return
        try:
            try:
                wiring = self._parse(stored, self._system.load(FILE_NAMES[CALIBRATION]))
            except ValueError as error:
                wiring = self._parse(stored, b"")
                self._problem = f"the calibration is ignored: {error}"
            self.sensors, self.leds = Sensors(wiring, self._pins), Leds(wiring, self._pins)
            self._wiring = wiring
        except (ValueError, OSError) as error:
            self.release()
            self._problem = f"the wiring is ignored: {error}"

    def release(self) -> None:
        if self.leds:
            self.leds.show({}, 0)
        self.sensors = self.leds = None
        self._pins.release()

    def identity(self) -> bytes:
        wiring = self._wiring
        facts: dict[str, object] = {
            "name": board_name(self._system.unique_id),
            "firmware": protocol.FIRMWARE_VERSION,
            "chip": self._system.chip,
            "chess960": True,
            "problem": self._problem[:200],
        }
        if wiring:
            facts["wiring"] = wiring.name
            facts["analog"] = wiring.scan == TILES
            facts["partial"] = wiring.sensor_count < 64
            facts["calibrated"] = wiring.calibrated
            facts["needs_calibration"] = wiring.needs_calibration and not wiring.calibrated
        return json.dumps(facts).encode()

    def load_piece(self, request: bytes, wired: bool) -> bytes:
        document, offset, _ = _addressed(request, wired)
        return self._system.load(FILE_NAMES[document])[offset : offset + protocol.PIECE_BYTES]

    def save_piece(self, request: bytes, wired: bool) -> bool:
        """With the last piece, checks the document and stores it. Tells whether that was so."""
        document, offset, total = _addressed(request, wired)
        arrived = self._arriving[:offset] + request[_HEADER_BYTES:]
        if offset > len(self._arriving) or not len(arrived) <= total <= protocol.MAX_DOCUMENT_BYTES:
            raise Refusal(protocol.MALFORMED, "that piece does not fit")
        self._arriving = arrived
        if len(arrived) < total:
            return False
        if arrived:
            self._check(document, arrived)
        self._system.save(FILE_NAMES[document], arrived)
        if document == SECRET:
            self.secret = arrived
        else:
            self.fit()
        return True

    def _check(self, document: int, content: bytes) -> None:
        try:
            if document == WIRING:
                self._parse(content, b"")
            elif document == CALIBRATION:
                self._parse(self._system.load(FILE_NAMES[WIRING]), content)
            elif len(content) != SECRET_BYTES:
                raise ValueError(f"a secret has {SECRET_BYTES} bytes")
        except ValueError as error:
            raise Refusal(protocol.INVALID, str(error))

    def _parse(self, wiring_json: bytes, calibration_json: bytes) -> Wiring:
        wiring = Wiring(json.loads(wiring_json))
        if wiring.chip != self._system.chip:
            raise ValueError(f"it is for the {wiring.chip}, and this board has an {self._system.chip}")
        if calibration_json:
            wiring.calibrate(json.loads(calibration_json))
        return wiring


def _addressed(request: bytes, wired: bool) -> "tuple[int, int, int]":
    document, offset, total = protocol.unpack(protocol.PIECE_LAYOUT, request)
    if document >= len(FILE_NAMES):
        raise Refusal(protocol.MALFORMED, "no such document")
    if document == SECRET and not wired:
        raise Refusal(protocol.USB_ONLY, "the secret travels over USB only")
    return document, offset, total
