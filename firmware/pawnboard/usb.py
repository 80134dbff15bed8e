"""The serial port of MicroPython's prompt, with Ctrl-C left working. This imports under MicroPython only."""

import sys

import uselect

from pawnboard.protocol import PATIENCE_MS

# `read(n)` would wait for all n, so bytes come one by one: about 7 ms for this many on an RP2040.
_MOST_AT_ONCE = 256  # a signed move fits, so no scan comes between its bytes


class UsbPort:
    wired = True
    patience_ms: "int | None" = PATIENCE_MS
    caller = 1

    def __init__(self) -> None:
        self._readable, self._writable = uselect.poll(), uselect.poll()
        self._readable.register(sys.stdin, uselect.POLLIN)
        self._writable.register(sys.stdout, uselect.POLLOUT)
        self._byte, self._received = bytearray(1), bytearray(_MOST_AT_ONCE)

    def read(self) -> bytes:
        ipoll, read_into = self._readable.ipoll, sys.stdin.buffer.readinto  # type: ignore[union-attr]
        byte, received = self._byte, self._received
        for count in range(len(received)):
            for _ in ipoll(0):
                read_into(byte)
                received[count] = byte[0]
                break
            else:
                return bytes(received[:count]) if count else b""
        return bytes(received)

    def write(self, data: bytes) -> None:
        # Writing to a host that has stopped reading would stall the scan.
        if self._writable.poll(0):
            sys.stdout.buffer.write(data)

    def hang_up(self) -> None:
        """A cable cannot."""
