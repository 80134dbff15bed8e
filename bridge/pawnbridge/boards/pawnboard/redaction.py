"""The firmware's frames as a bug report may show them. What is not listed here is blanked."""

import struct

from pawnboard import framing, protocol

_TAG = protocol.TAG_BYTES
_WHOLE = {
    protocol.SHOW,
    protocol.READ_AT,
    protocol.RAW_LEDS,
    protocol.REPLAY,
    protocol.READING,
    protocol.NOTICE,
    protocol.REFUSAL,
}
_HEAD_BYTES = {
    protocol.CHALLENGE: 0,
    protocol.COUNTER_CHALLENGE: 0,
    protocol.START: _TAG + 2,  # up to the game's hash and the friend's key
    protocol.MOVE: _TAG + struct.calcsize(protocol.MOVE_LAYOUT),  # up to the signed record
    protocol.LOAD: _TAG + struct.calcsize(protocol.PIECE_LAYOUT),
    protocol.SAVE: _TAG
    + struct.calcsize(protocol.PIECE_LAYOUT),  # up to the content, which may be the secret
}
_OPEN_ANSWERS = {protocol.LEVELS, protocol.IDLE_LEVELS, protocol.MOVE}


def redacted_frame(kind: int, payload: bytes, answering: int | None = None) -> bytes:
    """`payload` is without its seal. `answering` is the kind of request that an answer is known to be for."""
    is_open = kind in _WHOLE or (kind == protocol.ANSWER and answering in _OPEN_ANSWERS)
    shown = payload if is_open else payload[: _HEAD_BYTES.get(kind, _TAG)]
    return framing.encode(kind, shown.ljust(len(payload), b"\0"))
