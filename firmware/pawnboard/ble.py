"""A Bluetooth LE peripheral that is a byte pipe: one characteristic to write to, and one that notifies.

Hosts cache this table of services, so it must stay the same in every version.
"""

import binascii

from pawnboard import protocol

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from bluetooth import BLE, UUID

_CONNECTED, _DISCONNECTED, _WRITTEN, _MTU_EXCHANGED = 1, 2, 3, 21
_WRITE_WITHOUT_RESPONSE, _WRITE, _NOTIFY = 0x04, 0x08, 0x10
_FLAGS, _ALL_128_BIT_SERVICES, _COMPLETE_NAME = 0x01, 0x07, 0x09
_DISCOVERABLE_LE_ONLY = b"\x06"

_ADVERTISE_US = 100_000
_FIRST_MTU = 23
_BEST_MTU = 247
_ATT_HEADER_BYTES = 3
_BUFFER_BYTES = 1024
_NOTIFICATIONS_AT_ONCE = 6


class BlePort:
    wired = False
    patience_ms: "int | None" = protocol.PATIENCE_MS

    def __init__(self, radio: "BLE", uuid: "Callable[[str], UUID]", name: str) -> None:
        self._radio = radio
        self._name = name
        self._calls = 0
        self._connection: int | None = None
        self._advertising = False
        self._start_afresh(0)
        self._interrupted = False
        self._handler = self._on_event  # bound once, as binding allocates
        if not radio.active():
            radio.active(True)
        radio.config(gap_name=name, mtu=_BEST_MTU)
        radio.irq(self._handler)
        characteristics = (
            (uuid(protocol.TO_BOARD_UUID), _WRITE | _WRITE_WITHOUT_RESPONSE),
            (uuid(protocol.TO_HOST_UUID), _NOTIFY),
        )
        (handles,) = radio.gatts_register_services(((uuid(protocol.SERVICE_UUID), characteristics),))
        self._to_board, self._to_host = handles
        radio.gatts_set_buffer(self._to_board, _BUFFER_BYTES // 2, True)

    def read(self) -> bytes:
        if self._interrupted:
            raise KeyboardInterrupt
        # MicroPython removes a handler that fails, even one that had no stack or memory to be called with.
        self._radio.irq(self._handler)
        if self._connection is None and not self._advertising:
            self._advertise()
        self._flush()
        # The handler may run between any two lines, so chunks leave the list one at a time.
        data, inbox = b"", self._inbox
        while inbox:
            data += inbox.pop(0)
        return data

    def write(self, data: bytes) -> None:
        if self.caller and len(self._outbox) + len(data) <= _BUFFER_BYTES:
            self._outbox += data
            self._flush()

    def hang_up(self) -> None:
        connection = self._connection
        self._start_afresh(0)
        if connection is not None:
            try:
                self._radio.gap_disconnect(connection)
            except OSError:
                self._connection, self._advertising = None, False  # it has gone, perhaps unannounced

    def _start_afresh(self, caller: int) -> None:
        self.caller = caller
        self._outbox = b""
        self._mtu = _FIRST_MTU
        self._inbox: list[bytes] = []  # last, since only this can run out of memory

    def _on_event(self, event: int, data: "Any") -> None:
        try:
            self._take(event, data)
        except KeyboardInterrupt:
            self._interrupted = True  # it was meant for the main loop
        except Exception:
            pass  # at worst a frame is damaged, and the host sends it again

    def _take(self, event: int, data: "Any") -> None:
        if event == _CONNECTED:
            self._calls += 1
            self._connection, self._advertising = data[0], False
            self._start_afresh(self._calls)
        elif event == _DISCONNECTED:
            self._connection, self._advertising = None, False
            self._start_afresh(0)
        elif event == _MTU_EXCHANGED:
            self._mtu = data[1]
        elif event == _WRITTEN and data[1] == self._to_board:
            chunk = self._radio.gatts_read(self._to_board)
            if self.caller and sum(map(len, self._inbox)) < _BUFFER_BYTES:
                self._inbox.append(chunk)

    def _flush(self) -> None:
        for _ in range(_NOTIFICATIONS_AT_ONCE):
            connection, size = self._connection, self._mtu - _ATT_HEADER_BYTES
            if connection is None or not self._outbox:
                return
            try:
                self._radio.gatts_notify(connection, self._to_host, self._outbox[:size])
            except OSError:
                return  # the radio's queue is full, or the central has gone
            self._outbox = self._outbox[size:]

    def _advertise(self) -> None:
        service = bytes(reversed(binascii.unhexlify(protocol.SERVICE_UUID.replace("-", ""))))
        self._advertising = True
        try:
            self._radio.gap_advertise(
                _ADVERTISE_US,
                adv_data=_field(_FLAGS, _DISCOVERABLE_LE_ONLY) + _field(_ALL_128_BIT_SERVICES, service),
                resp_data=_field(_COMPLETE_NAME, self._name.encode()),
            )
        except OSError:
            self._advertising = False  # the last connection is still being taken down


def _field(kind: int, value: bytes) -> bytes:
    return bytes((len(value) + 1, kind)) + value
