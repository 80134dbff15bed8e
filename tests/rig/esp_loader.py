"""An ESP32's serial boot loader on a pty: as much of the protocol as esptool uses to write an image."""

import hashlib
import os
import select
import struct
import threading
import tty
import zlib

_CHIP_IDS = {"ESP32-S3": 9, "ESP32-C3": 5}  # the first ESP32 has none, only a magic number
_MAGIC_AT, _ESP32_MAGIC = 0x40001000, 0x00F01D83
_SPI_DATA_AT = (0x3FF42080, 0x60002058)

_MEM_END, _SYNC, _READ_REG, _DEFLATED_BEGIN, _DEFLATED_DATA, _MD5 = 0x06, 0x08, 0x0A, 0x10, 0x11, 0x13
_SECURITY_INFO, _ERASE_ALL, _READ_FLASH = 0x14, 0xD0, 0xD2
_OK, _UNKNOWN_COMMAND = b"\0\0", b"\1\5"


class EspLoader:
    def __init__(self, chip, flash, megabytes=4):
        self.chip = chip
        self.flash = bytearray(flash.ljust(megabytes << 20, b"\xff"))
        self.flash_id = (19 + megabytes.bit_length()) << 16 | 0x40EF  # its top byte is log2 of the size
        self._device_end, self._host_end = os.openpty()
        tty.setraw(self._host_end)
        self.port = os.ttyname(self._host_end)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._serve)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join()
        os.close(self._device_end)
        os.close(self._host_end)

    def _serve(self):
        pending = b""
        while not self._stopping.is_set():
            if select.select([self._device_end], [], [], 0.05)[0]:
                *frames, pending = (pending + os.read(self._device_end, 1 << 16)).split(b"\xc0")
                for frame in frames:
                    packet = frame.replace(b"\xdb\xdc", b"\xc0").replace(b"\xdb\xdd", b"\xdb")
                    if len(packet) >= 8 and packet[0] == 0:
                        self._obey(packet[1], packet[8:])

    def _obey(self, command, data):
        words = struct.unpack_from("<4I", data.ljust(16, b"\0"))
        value, reply, afterwards = 0, _OK, []
        if command == _SYNC:
            value = 0x20120707
            afterwards = [struct.pack("<BBHI", 1, command, 2, value) + _OK] * 7
        elif command == _READ_REG:
            value = (
                _ESP32_MAGIC if words[0] == _MAGIC_AT else self.flash_id if words[0] in _SPI_DATA_AT else 0
            )
        elif command == _SECURITY_INFO:
            chip_id = _CHIP_IDS.get(self.chip)
            reply = struct.pack("<12xII", chip_id, 0) + _OK if chip_id else _UNKNOWN_COMMAND
        elif command == _MEM_END:
            afterwards = [b"OHAI"]
        elif command == _ERASE_ALL:
            self.flash[:] = b"\xff" * len(self.flash)
        elif command == _DEFLATED_BEGIN:
            self._write_at, self._inflater = words[3], zlib.decompressobj()
        elif command == _DEFLATED_DATA:
            plain = self._inflater.decompress(data[16:])
            self.flash[self._write_at : self._write_at + len(plain)] = plain
            self._write_at += len(plain)
        elif command in (_MD5, _READ_FLASH):
            region = bytes(self.flash[words[0] : words[0] + words[1]])
            digest = hashlib.md5(region).digest()
            if command == _MD5:
                reply = digest + _OK
            else:
                afterwards = [*(region[at : at + words[2]] for at in range(0, len(region), words[2])), digest]
        for packet in (struct.pack("<BBHI", 1, command, len(reply), value) + reply, *afterwards):
            escaped = packet.replace(b"\xdb", b"\xdb\xdd").replace(b"\xc0", b"\xdb\xdc")
            os.write(self._device_end, b"\xc0" + escaped + b"\xc0")
