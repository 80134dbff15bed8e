"""The main loop, one step at a time. Nothing in it waits for the host."""

import struct

from pawnboard import protocol
from pawnboard.channel import Channel
from pawnboard.config import StoredConfig
from pawnboard.leds import LOOKS
from pawnboard.protocol import SCAN_MS, Refusal
from pawnboard.referee import Referee

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from pawnboard.interfaces import Picture, Pins, Port, System

HEARTBEAT_MS = 500
# From the end of one scan to the start of the next. On a Pico, a whole check of a move fits between two.
CHECKING_PAUSE_MS = 42
WORKING_PAUSE_MS = 32  # for other work. It leaves room to collect garbage, or to read a move.
WORK_AHEAD_MS = 3  # in one step, so that the ports are read often
_MAX_NOTICE_CHARS = 200


class Device:
    def __init__(self, system: "System", pins: "Pins", ports: "Sequence[Port]") -> None:
        self._now_ms = system.now_ms
        self._channels = [Channel(port) for port in ports]
        self.config = StoredConfig(system, pins)
        self._referee = Referee(self._show, self._answer_host)
        self._host: Channel | None = None
        self.read_at_ms: int | None = None
        self._scanned_ms = self._paused_ms = self._reported_ms = -HEARTBEAT_MS
        self._changes = 0
        self._is_working = False
        self._at_rail: list[int] = []
        self.notice = ""  # kept until a host can hear it

    def step(self) -> bool:
        """Does what is due. True if more work is waiting, so the caller should not sleep."""
        try:
            self._listen()
            self._scan_if_due()
            return self._work()
        except Exception as error:
            try:
                self._recover(error)
            except Exception:
                pass  # the notice is kept, and the next step may do better
            return False

    def _recover(self, error: Exception) -> None:
        """Starts clean after a fault of the firmware's own. The host attaches again and replays."""
        self._referee = Referee(self._show, self._answer_host)
        self.notice = f"The board recovered from a fault in its firmware: {error!r}"
        host, self._host = self._host, None
        if host:
            self._send_notice(host)
            host.send(protocol.DETACHED)
        self.config.fit()

    def _listen(self) -> None:
        now_ms = self._now_ms()
        for channel in self._channels:
            messages = channel.receive(now_ms, self.config.secret)
            if channel is self._host and not channel.is_alive(now_ms):
                self._detach()
            for kind, payload in messages:
                if kind >= protocol.FIRST_REQUEST:
                    self._request(channel, kind, payload[: protocol.TAG_BYTES], payload[protocol.TAG_BYTES :])
                elif channel is self._host:
                    self._obey(kind, payload)
                elif kind != protocol.DETACH:
                    channel.send(protocol.DETACHED)

    def _obey(self, kind: int, payload: bytes) -> None:
        if kind == protocol.SHOW:
            pairs = [(payload[at], payload[at + 1]) for at in range(0, len(payload) - 1, 2)]
            self._referee.show_for_host({at: role for at, role in pairs if at < 64 and role in LOOKS})
        elif kind == protocol.READ_AT and len(payload) == struct.calcsize(protocol.TIME_LAYOUT):
            (self.read_at_ms,) = struct.unpack(protocol.TIME_LAYOUT, payload)
        elif kind == protocol.DETACH:
            self._detach()

    def _request(self, channel: Channel, kind: int, tag: bytes, message: bytes) -> None:
        if kind < protocol.START:
            try:
                _answer(channel, tag, self._serve(channel, kind, message))
            except Refusal as refusal:
                _answer(channel, tag, refusal)
        elif kind > protocol.FORGET:
            _answer(channel, tag, Refusal(protocol.MALFORMED, "no such request"))
        elif channel is self._host:
            if self._referee.job:  # a host that asks again gets a sign of life with the next scan
                self._reported_ms = -HEARTBEAT_MS
            self._referee.request(tag, kind, message)
        else:
            channel.send(protocol.DETACHED)

    def _serve(self, channel: Channel, kind: int, message: bytes) -> bytes:
        config = self.config
        if kind == protocol.IDENTIFY:
            return config.identity()
        if kind == protocol.PING:
            return message
        if kind == protocol.LOAD:
            return config.load_piece(message, channel.port.wired)
        if self._host and channel is not self._host:
            raise Refusal(protocol.BUSY, "another computer is using the board")
        if kind == protocol.ATTACH:
            self._detach()
            self._host, self._at_rail, self.read_at_ms = channel, [], 0
            self._send_notice(channel)
        elif kind == protocol.SAVE:
            if config.save_piece(message, channel.port.wired):
                self._changes += 1
        elif not (config.sensors and config.leds):
            raise Refusal(protocol.UNWIRED, "the board has no wiring")
        elif kind == protocol.LEVELS:
            self.read_at_ms = 0
            self._scan_if_due()
            return _packed(config.sensors.levels)
        elif kind == protocol.IDLE_LEVELS:
            return _packed(config.sensors.scanner.idle_levels())
        elif kind == protocol.RAW_LEDS and message:
            config.leds.show_raw(message[0], message[1:])
        else:
            raise Refusal(protocol.MALFORMED, "no such request")
        return b""

    def _detach(self) -> None:
        self._host = self.read_at_ms = None
        self._referee.reset()
        self._show({})

    def _scan_due_ms(self) -> int:
        if not (self._referee.job or self._is_working):
            return self._scanned_ms + SCAN_MS
        return self._paused_ms + (CHECKING_PAUSE_MS if self._referee.checks_move else WORKING_PAUSE_MS)

    def _scan_if_due(self) -> None:
        now_ms, sensors, host = self._now_ms(), self.config.sensors, self._host
        asked = self.read_at_ms is not None and now_ms >= self.read_at_ms
        if not asked and now_ms < self._scan_due_ms():
            return
        self._scanned_ms = now_ms
        if asked:
            self.read_at_ms = None
        changed = bool(sensors and sensors.scan())
        self._paused_ms = self._now_ms()
        self._changes += changed
        if host and (changed or asked or now_ms - self._reported_ms >= HEARTBEAT_MS):
            self._reported_ms = now_ms
            squares = bytes(sensors.squares if sensors else 16)
            host.send(
                protocol.READING,
                struct.pack(protocol.READING_LAYOUT, now_ms, self._changes & 0xFFFF, squares),
            )
            self._report_rail(host, sensors.at_rail() if sensors else [])
        if self.config.leds:
            self.config.leds.animate(now_ms)

    def _report_rail(self, host: Channel, squares: "list[int]") -> None:
        new = [square for square in squares if square not in self._at_rail]
        if new:
            self._at_rail += new
            names = " ".join(["abcdefgh"[square & 7] + str(square // 8 + 1) for square in new[:16]])
            self.notice = f"No signal from {names}. Is a tile unplugged? Run pawnbridge doctor."
            self._send_notice(host)

    def _work(self) -> bool:
        referee, now_ms = self._referee, self._now_ms
        checking = referee.job is not None
        until_ms = self._scan_due_ms() if checking else now_ms() + WORK_AHEAD_MS
        while referee.work():
            self._is_working = True
            if now_ms() >= until_ms or (checking and not referee.job):
                self._scan_if_due()  # before the ports are read, which can take another 7 ms
                return True
        self._is_working = False
        return False

    def _show(self, picture: "Picture") -> None:
        if self.config.leds:
            self.config.leds.show(picture, self._now_ms())

    def _answer_host(self, tag: bytes, outcome: "bytes | Refusal") -> None:
        if self._host:
            _answer(self._host, tag, outcome)

    def _send_notice(self, channel: Channel) -> None:
        if self.notice:
            channel.send(protocol.NOTICE, self.notice[:_MAX_NOTICE_CHARS].encode())
            self.notice = ""


def _packed(levels: "list[int]") -> bytes:
    return struct.pack(f">{len(levels)}H", *levels)


def _answer(channel: Channel, tag: bytes, outcome: "bytes | Refusal") -> None:
    if isinstance(outcome, Refusal):
        reason, words = outcome.args
        channel.send(protocol.REFUSAL, tag + bytes((reason,)) + words[:400].encode())
    else:
        channel.send(protocol.ANSWER, tag + outcome)
