"""One conversation with the firmware: frames, authentication, heartbeats, and requests that are resent."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from pawnboard import framing, protocol
from pawnboard.seal import NONCE_BYTES, Seal, same
from pawnbridge.boards.links.base import Link, LinkError
from pawnbridge.boards.links.traffic import OPENED, RECEIVED, SENT
from pawnbridge.boards.pawnboard.redaction import redacted_frame
from pawnbridge.errors import PawnbridgeError
from pawnbridge.support.text import printable

# Time is counted in beats, so that a stall of this computer is not blamed on the board.
BEAT_S = 0.5
RESEND_BEATS = 2
SILENT_BEATS = 8
GREETING_BEATS = 20  # opening the port reboots some boards
REQUEST_BEATS = 120
NOT_PAIRED = "{} is not paired with this computer. Plug it in by USB and run pawnbridge pair."


class Incompatible(LinkError):
    """The board is there, but the player must flash or pair it first."""


class BoardRefusal(PawnbridgeError):
    def __init__(self, reason: int, words: str) -> None:
        super().__init__(f"The board refused: {words}.")
        self.reason = reason
        self.words = words


class FirmwareConnection:
    def __init__(self, link: Link, secret: bytes | None) -> None:
        self.name = link.name
        self.on_frame: Callable[[int, bytes], None] = lambda kind, payload: None
        self.on_beat: Callable[[], None] = lambda: None
        self._link = link
        self._secret = secret
        self._nonce = secrets.token_bytes(NONCE_BYTES)
        self._seal: Seal | None = None
        self._outbox: asyncio.Queue[bytes] = asyncio.Queue()
        self._changed = asyncio.Event()
        self._failure: BaseException | None = None
        self._turn = asyncio.Lock()
        self._tag = secrets.token_bytes(protocol.TAG_BYTES)
        self._asking = 0
        self._reply: bytes | BoardRefusal | None = None
        self._attached = self._echoed = False
        self._beats = 0
        self._silent_at_beat = GREETING_BEATS

    def send(self, kind: int, payload: bytes = b"") -> None:
        self._link.traffic.note(SENT, redacted_frame(kind, payload))
        sealed = self._seal.close(kind, payload) if self._seal else payload
        self._outbox.put_nowait(framing.encode(kind, sealed))

    async def request(self, kind: int, message: bytes = b"") -> bytes:
        """The board's answer. Raises BoardRefusal, or LinkError."""
        async with self._turn:
            number = (int.from_bytes(self._tag) + 1) % 256**protocol.TAG_BYTES
            self._tag, self._asking, self._reply = number.to_bytes(protocol.TAG_BYTES), kind, None
            await self._insist(kind, self._tag + message, lambda: self._reply is not None)
            return self._take_reply()

    async def until(self, condition: Callable[[], object]) -> None:
        """Waits, looking again at each `wake`, answer and beat. Raises LinkError once the link is lost."""
        while not condition():
            if self._failure:
                raise self._failure
            self._changed.clear()
            await self._changed.wait()

    def wake(self) -> None:
        self._changed.set()

    def _take_reply(self) -> bytes:
        if isinstance(self._reply, BoardRefusal):
            raise self._reply
        return self._reply or b""

    async def _insist(self, kind: int, payload: bytes, answered: Callable[[], bool]) -> None:
        for beat in range(self._beats + RESEND_BEATS, self._beats + REQUEST_BEATS, RESEND_BEATS):
            self.send(kind, payload)
            await self.until(lambda: answered() or self._beats >= beat)  # noqa: B023 (used at once)
            if answered():
                return
        raise LinkError(f"The board on {self.name} is stuck. Unplug it and plug it in again.")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Talks over the open link. At the end the board is told, so that it darkens at once."""
        self._link.traffic.note(OPENED)
        tasks = [asyncio.create_task(self._guard(work)) for work in (self._read, self._write, self._beat)]
        try:
            if self._secret:
                await self._insist(protocol.CHALLENGE, self._nonce, lambda: self._seal is not None)
            yield
        finally:
            try:
                if self._attached and not self._failure:
                    self.send(protocol.DETACH)
                    with suppress(TimeoutError):
                        async with asyncio.timeout(2 * BEAT_S):
                            await self._outbox.join()
            finally:
                self._fail(LinkError(f"The link to {self.name} is closed."))
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)

    async def _guard(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except Exception as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self._failure = self._failure or error
        self.wake()

    async def _write(self) -> None:
        while True:
            frame = await self._outbox.get()
            await self._link.write(frame)
            self._outbox.task_done()

    async def _beat(self) -> None:
        while self._beats < self._silent_at_beat:
            await asyncio.sleep(BEAT_S)
            self._beats += 1
            if self._outbox.empty() and (self._seal or not self._secret):
                self.send(protocol.HEARTBEAT)
                self.on_beat()
            self.wake()
        if self._echoed:
            raise LinkError(
                f"The firmware is not running on {self.name}. "
                "Unplug the board and plug it in again, or run pawnbridge flash."
            )
        raise LinkError(f"The board on {self.name} does not answer. Check it, or run pawnbridge doctor.")

    async def _read(self) -> None:
        decoder = framing.Decoder()
        while True:
            for version, kind, payload in decoder.feed(await self._link.read()):
                if kind < protocol.FIRST_FROM_BOARD:
                    self._echoed = True
                elif self._seal:
                    if (opened := self._seal.open(kind, payload)) is not None:
                        self._receive(kind, opened)
                elif version != protocol.VERSION:
                    raise Incompatible(
                        f"The board on {self.name} speaks protocol {version} and this program "
                        f"{protocol.VERSION}: run pawnbridge flash, with the board on USB."
                    )
                elif kind == protocol.LOCKED:
                    raise Incompatible(NOT_PAIRED.format(self.name))
                elif not self._secret:
                    self._receive(kind, payload)
                elif kind == protocol.COUNTER_CHALLENGE:
                    self._authenticate(self._secret, payload)

    def _authenticate(self, secret: bytes, payload: bytes) -> None:
        seal = Seal(secret, self._nonce, payload[:NONCE_BYTES], on_board=False)
        if not same(payload[NONCE_BYTES:], seal.board_proof):
            raise Incompatible(NOT_PAIRED.format(self.name))
        self._seal = seal
        self.wake()

    def _receive(self, kind: int, payload: bytes) -> None:
        self._silent_at_beat = self._beats + SILENT_BEATS
        tag, message = payload[: protocol.TAG_BYTES], payload[protocol.TAG_BYTES :]
        self._link.traffic.note(
            RECEIVED, redacted_frame(kind, payload, self._asking if tag == self._tag else None)
        )
        if kind == protocol.ANSWER and tag == self._tag:
            self._reply = message
            self._attached |= self._asking == protocol.ATTACH
            self.wake()
        elif kind == protocol.REFUSAL and tag == self._tag and message:
            self._reply = BoardRefusal(message[0], printable(message[1:].decode(errors="replace")))
            self.wake()
        elif kind == protocol.DETACHED and self._attached:
            raise LinkError(f"The board on {self.name} restarted.")
        elif self._attached or kind == protocol.NOTICE:
            self.on_frame(kind, payload)
