"""MicroPython's raw REPL, through mpremote: what runs on a board, and its files."""

import ast
import asyncio
import base64
import hashlib
import io
import secrets
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from typing import Any

from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport

from pawnboard.wiring import chip_of
from pawnbridge.boards.links.serial import SerialLink
from pawnbridge.errors import PawnbridgeError

GREETING_S = 3
ANSWER_S = 30
CHUNK_BYTES = 1536
_LOST_LINK = (TransportError, OSError, struct.error)

_HELPERS = """
import binascii, hashlib, os, sys
def kind(path):
    try:
        return os.stat(path)[0] >> 14
    except OSError:
        return 0
def walk(path):
    if kind(path) == 1:
        for name in os.listdir(path):
            yield from walk(path + "/" + name)
    if kind(path):
        yield path
def chunks(path):
    with open(path, "rb") as file:
        while chunk := file.read(768):
            yield chunk
def digest(path):
    if kind(path) == 2:
        hashed = hashlib.sha256()
        for chunk in chunks(path):
            hashed.update(chunk)
        return hashed.digest()
def remove(path):
    for each in walk(path):
        (os.rmdir if kind(each) == 1 else os.remove)(each)
def make_parents(path):
    for end, char in enumerate(path):
        if char == "/" and not kind(path[:end]):
            os.mkdir(path[:end])
os.chdir("/")
"""


class NoRepl(PawnbridgeError):
    """The port opens, but MicroPython does not answer on it."""


class CodeFailed(PawnbridgeError):
    def __init__(self, port: str, traceback: str) -> None:
        self.cause = traceback.strip().rpartition("\n")[2]
        super().__init__(f"The board on {port} reported {self.cause}. Run pawnbridge flash again.")


@dataclass(frozen=True)
class MicroPythonInfo:
    chip: str  # as a wiring names it
    machine: str
    version: tuple[int, ...]
    has_bluetooth: bool


class Repl:
    """Paths are relative to the root of the board's file system."""

    def __init__(self, port: str, transport: SerialTransport) -> None:
        self.port = port
        self._transport = transport

    def run(self, code: str) -> bytes:
        try:
            with _quiet():
                printed, traceback = self._transport.exec_raw(code, timeout=ANSWER_S)
        except _LOST_LINK as error:
            raise PawnbridgeError(
                f"The board on {self.port} stopped answering. Nothing on it is lost: "
                "plug it in again and run pawnbridge flash."
            ) from error
        if traceback:
            raise CodeFailed(self.port, traceback.decode(errors="replace"))
        return bytes(printed)

    def value(self, expression: str) -> Any:
        printed = self.run(f"print(repr({expression}))")
        try:
            return ast.literal_eval(printed.decode())
        except (ValueError, SyntaxError) as error:
            raise CodeFailed(self.port, "something garbled") from error

    def runtime(self) -> MicroPythonInfo:
        self.run("try:\n import bluetooth\nexcept ImportError:\n bluetooth = None")
        machine, version, radio = self.value(
            "(os.uname().machine, sys.implementation.version[:3], bool(bluetooth))"
        )
        return MicroPythonInfo(chip_of(machine), machine, version, radio)

    def size(self, path: str) -> int:
        """Zero for a file that is not there."""
        return int(self.value(f"os.stat({path!r})[6] if kind({path!r}) == 2 else 0"))

    def names(self, folder: str) -> list[str]:
        return list(self.value(f"os.listdir({folder!r}) if kind({folder!r}) == 1 else []"))

    def paths(self, folder: str) -> list[str]:
        """Everything below a folder, each folder after its content."""
        return list(self.value(f"list(walk({folder!r}))"))

    def holds(self, path: str, content: bytes) -> bool:
        return bool(self.value(f"digest({path!r})") == hashlib.sha256(content).digest())

    def read(self, path: str) -> bytes:
        if not self.size(path):
            return b""
        printed = self.run(f"for chunk in chunks({path!r}): print(binascii.b2a_base64(chunk).decode())")
        content = base64.b64decode(printed)
        self._expect(path, content)
        return content

    def write(self, path: str, content: bytes, sent: Callable[[int], object] = lambda count: None) -> None:
        """The file gets its name in one step, and only once its hash is right."""
        draft = f"{path}.new"
        self.run(f"make_parents({path!r}); file = open({draft!r}, 'wb')")
        for start in range(0, len(content), CHUNK_BYTES):
            chunk = content[start : start + CHUNK_BYTES]
            self.run(f"file.write(binascii.a2b_base64({base64.b64encode(chunk)!r}))")
            sent(len(chunk))
        self.run("file.close()")
        self._expect(draft, content)
        self.run(f"os.rename({draft!r}, {path!r})")

    def remove(self, path: str) -> None:
        self.run(f"remove({path!r})")

    def _expect(self, path: str, content: bytes) -> None:
        if not self.holds(path, content):
            raise PawnbridgeError(
                f"{path} was damaged between this computer and the board, and was not used. "
                "Try another USB cable, and run pawnbridge flash again."
            )


def _quiet() -> redirect_stdout[io.StringIO]:
    """mpremote prints whatever it received before it fails."""
    return redirect_stdout(io.StringIO())


@contextmanager
def open_repl(port: str) -> Iterator[Repl]:
    """Stops the board's program. At the end, even after a failure, the board starts its main.py again."""
    transport = _open(port)
    try:
        _interrupt(port, transport)
        transport.serial.timeout = ANSWER_S
        repl = Repl(port, transport)
        try:
            repl.run(_HELPERS)
            yield repl
        finally:
            with suppress(*_LOST_LINK):
                transport.serial.write(b"\x03")  # ends a command that was left half sent
                transport.exit_raw_repl()
                transport.serial.write(b"\x04")
    finally:
        with suppress(OSError):
            transport.close()
        transport.serial.close()


def _open(port: str) -> SerialTransport:
    try:
        transport = SerialTransport(port, timeout=GREETING_S)
    except (TransportError, ValueError) as error:
        asyncio.run(_explain_port(port))
        raise PawnbridgeError(f"{port} cannot be opened. Plug the board in again.") from error
    transport.serial.write_timeout = ANSWER_S
    return transport


async def _explain_port(port: str) -> None:
    """mpremote does not tell a missing port from a busy or forbidden one. Our own link does."""
    link = SerialLink(port)
    await link.open()
    await link.close()


def _interrupt(port: str, transport: SerialTransport) -> None:
    # Opening the port reboots some boards, hence a second try. The third gets past a boot.py that never ends.
    for soft_reset, patience_s in ((True, GREETING_S), (True, GREETING_S), (False, 3 * GREETING_S)):
        with suppress(*_LOST_LINK), _quiet():
            transport.enter_raw_repl(soft_reset=soft_reset, timeout_overall=patience_s)
            # That may have been a late answer to an earlier try, so read on to one that cannot be.
            mark = secrets.token_hex(4).encode()
            transport.serial.write(b"print('%s')\x04" % mark)
            ending = mark + b"\r\n\x04\x04"
            if transport.read_until(1, ending, timeout_overall=3 * GREETING_S).endswith(ending):
                return
    raise NoRepl(f"MicroPython does not answer on {port}.")
