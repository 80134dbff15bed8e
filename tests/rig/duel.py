"""Two friends' protocol code joined by hand, on computers whose clocks a test sets."""

from chess import BLACK, WHITE

from pawnbridge.opponents.friend.absence import Absence
from pawnbridge.opponents.friend.channel import MessageType
from pawnbridge.opponents.friend.sync import RecordSync
from pawnbridge.opponents.friend.timeline import Timeline
from pawnbridge.pawnshake.record_log import RecordLog
from pawnbridge.pawnshake.records import Op, signer_byte
from pawnbridge.support.uptime import Moment
from tests.rig.friends import KEYS, NOW, genesis_of

BEAT_S = 2


class Side:
    def __init__(self, duel, color):
        self.duel, self.color = duel, color
        self.log, self.anchor, self.sync = RecordLog(duel.genesis), None, None
        self.calendar_error_s = self.booted_s = self.slept_s = 0
        self.wait, self.has_relay, self.is_relay_current = None, False, False
        self.start()

    def moment(self):
        now_s = self.duel.now_s
        return Moment(NOW + now_s + self.calendar_error_s, now_s - self.booted_s, f"boot {self.booted_s}")

    def start(self):
        waiting = self.sync and self.sync.waiting
        self.sync = RecordSync(self.log, self.color, KEYS[self.color])
        self.sync.waiting = waiting
        self.timeline = Timeline(self.sync, NOW, self.anchor, self.moment)
        self.absence = Absence(self.sync, self.wait, self.moment, lambda: self.duel.now_s - self.slept_s)
        self.is_on = True
        self.commit()

    def stop(self):
        self.is_on = False
        self.duel.cut()

    def reboot(self, calendar_error_s=0):
        self.booted_s, self.calendar_error_s = self.duel.now_s, calendar_error_s
        self.start()

    def commit(self):
        self.timeline.update()
        self.absence.update(
            self.timeline.at(), has_relay=self.has_relay, is_relay_current=self.is_relay_current
        )
        self.anchor, self.wait = self.timeline.anchor, self.absence.wait

    def hear(self, message):
        self.timeline.hear(message[0], message[1:])
        self.sync.hear(message[0], message[1:], self.timeline.at())
        self.commit()

    def move(self, san):
        is_signed = self.sync.move(self.log.state.position.board.parse_san(san), self.timeline.move_at())
        self.commit()
        self.duel.deliver()
        return is_signed

    def act(self, action):
        self.sync.act(action, self.timeline.claim_at())
        self.commit()
        self.duel.deliver()

    def forge(self, op, args=b"", *, dated=None):
        """Signs and sends what an honest program would not."""
        at = self.timeline.at() if dated is None else dated
        record = self.log.sign(self.color, KEYS[self.color], at, op, args).record
        message = MessageType.RECORDS.message(signer_byte(self.color) + record.encode())
        self.duel.sides[not self.color].hear(message)

    @property
    def actions(self):
        return self.sync.actions(self.timeline.claim_at())

    @property
    def left_s(self):
        """On this player's turn."""
        return self.log.state.left_ms(self.timeline.at()) / 1000

    def signed(self, op: Op):
        return self.log.op_counts[self.color][op]


class Duel:
    def __init__(self, time_control, sans="e4 e5 Nf3"):
        self.genesis, self.now_s, self.is_linked = genesis_of(time_control), 0, False
        self.sides = {color: Side(self, color) for color in (WHITE, BLACK)}
        self.white, self.black = self.sides.values()
        self.link()
        for number, san in enumerate(sans.split()):
            assert self.sides[number % 2 == 0].move(san)

    def link(self):
        self.is_linked = True
        self.beat()

    def cut(self):
        self.is_linked = False
        for side in self.sides.values():
            side.sync.reset_channel()

    def beat(self):
        for side in self.sides.values():
            if side.is_on:
                side.sync.tick(side.timeline.at())
                side.timeline.beat()
                side.sync.beat()
                side.commit()
        self.deliver()

    def deliver(self):
        while self.white.sync.outbox or self.black.sync.outbox:
            for side in self.sides.values():
                messages, side.sync.outbox = side.sync.outbox, []
                for message in messages if self.is_linked else ():
                    self.sides[not side.color].hear(message)

    def wait(self, seconds, beat_s=BEAT_S):
        until_s = self.now_s + seconds
        while self.now_s < until_s:
            self.now_s = min(until_s, self.now_s + beat_s)
            self.beat()

    @property
    def outcome(self):
        """The one that both sides have."""
        assert self.white.log.outcome == self.black.log.outcome
        return self.white.log.outcome
