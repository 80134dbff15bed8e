"""Two friends' real mailbox code, played by turns through bad relays, on computers that are restored."""

import random
from collections import Counter
from dataclasses import dataclass, field, replace

import chess

from pawnbridge.game import Action, WaitingMove
from pawnbridge.opponents.friend.chat import ChatLog
from pawnbridge.opponents.friend.mail import MAX_MAILBOX_BYTES
from pawnbridge.opponents.friend.mailbox import Mailbox
from pawnbridge.opponents.friend.sync import RecordSync
from pawnbridge.pawnshake import compact
from pawnbridge.pawnshake.record_log import RecordLog
from pawnbridge.pawnshake.records import Op
from pawnbridge.store.mailboxes import MailboxState
from tests.rig.friends import KEYS, NOW, genesis_of

GENESIS = genesis_of()
MAX_VISITS = 3000
WHIMS = {
    Action.OFFER_DRAW: 0.04,
    Action.OFFER_TAKEBACK: 0.05,
    Action.ACCEPT_TAKEBACK: 0.5,
    Action.DECLINE_DRAW: 0.3,
    Action.ACCEPT_DRAW: 0.1,
}


@dataclass(frozen=True)
class Conditions:
    """Each number is a chance at a visit."""

    plies: int = 10  # then somebody resigns
    relays: int = 1
    offline: float = 0
    forgets: float = 0
    stale: float = 0  # a relay serves an older mailbox, a mangled one, or that of the other side
    crashes: float = 0
    restores: float = 0
    meetings: float = 0  # the friend is there, on a channel
    chat: float = 0.15

    @classmethod
    def rough(cls, chance):
        return cls(
            plies=chance.randrange(2, 12),
            relays=chance.choice([1, 1, 2]),
            offline=chance.choice([0, 0.2]),
            forgets=chance.choice([0, 0.15]),
            stale=chance.choice([0, 0.2]),
            crashes=chance.choice([0, 0.05]),
            restores=chance.choice([0, 0.05, 0.1]),
            meetings=chance.choice([0, 0, 0, 0.15]),
        )


@dataclass
class Disk:
    records: list = field(default_factory=list)
    chat: dict = field(default_factory=dict)
    state: MailboxState = field(default_factory=MailboxState)
    waiting: WaitingMove | None = None

    def copy(self):
        return Disk(list(self.records), dict(self.chat), replace(self.state), self.waiting)

    @property
    def ids(self):
        return {linked.id for linked in self.records} | set(self.chat)


class Crash(Exception):
    pass


class Computer:
    def __init__(self, world, color, disk, restore_mark=""):
        self.world, self.color, self.disk, self.restore_mark = world, color, disk, restore_mark
        self.log = None

    def boot(self):
        """The log is read again only after a crash, which saves most of the time."""
        disk = self.disk
        if self.log is None:
            chains = ([each.record for each in disk.records if each.color == color] for color in chess.COLORS)
            self.log = RecordLog.rebuild(GENESIS, *chains)
        self.sync = RecordSync(self.log, self.color, KEYS[self.color])
        self.sync.waiting = disk.waiting
        chat = ChatLog(self.color, disk.chat.values())
        self.mailbox = Mailbox(self.sync, KEYS[self.color], b"s" * 16, replace(disk.state), chat)
        self.mailbox.start(self.restore_mark, self.world.now)

    def commit(self):
        world, disk, sync, mailbox = self.world, self.disk, self.sync, self.mailbox
        assert not self.log.forks, "an honest player forked"
        assert not mailbox.has_diverged and not sync.strikes, "an honest record was refused"
        self.may_crash()
        if disk.waiting and not sync.waiting and not sync.has_played(disk.waiting):
            world.counts["waiting moves whose position had gone"] += 1
            has_taken_back = self.log.op_counts[not self.color][Op.TAKEBACK_ACCEPT]
            assert self.restore_mark or self.log.outcome or has_taken_back, "a waiting move was lost"
        disk.records += sync.unsaved
        disk.chat |= {line.id: line for line in mailbox.chat.unsaved}
        disk.state, disk.waiting, sync.unsaved, mailbox.chat.unsaved = (
            replace(mailbox.state),
            sync.waiting,
            [],
            [],
        )
        self.may_crash()

    def may_crash(self):
        if self.world.happens(self.world.conditions.crashes / 4):
            raise Crash

    def visit(self):
        world = self.world
        self.boot()
        if world.happens(0.2):
            self.play()  # before any relay has answered
        relays = [relay for relay in world.relays if not world.happens(world.conditions.offline)]
        for relay in relays:
            self.mailbox.read_ours(world.served(relay, self.mailbox.ours.topic), world.now)
            self.mailbox.read_theirs(world.served(relay, self.mailbox.theirs.topic), world.at, world.now)
        if relays:
            self.mailbox.relays_read(world.at, world.now)
        self.commit()
        if not self.mailbox.state.replaced:
            self.play()
            self.mailbox.write(world.now)
            self.commit()
            world.largest = max(world.largest, len(self.mailbox.sealed))
            for relay in relays:
                relay.setdefault(self.mailbox.ours.topic, []).append(self.mailbox.sealed)

    def speak_to(self, other):
        """One heartbeat on a channel that loses some of it."""
        world, mailbox = self.world, self.mailbox
        mailbox.send_chat()
        self.commit()
        mail = mailbox.for_channel(world.now).encode()
        if not world.happens(0.2):
            other.mailbox.hear(mail, world.at, world.now)
            other.commit()
        self.sync.beat()
        outbox, self.sync.outbox = self.sync.outbox, []
        for message in outbox if mailbox.trusts_channel else ():
            if other.mailbox.trusts_channel and not world.happens(0.2):
                other.sync.hear(message[0], message[1:], world.at)
                other.commit()

    def play(self):
        world, sync, mailbox = self.world, self.sync, self.mailbox
        if world.happens(world.conditions.chat) and not sync.closed:
            world.counts["chat lines"] += 1
            mailbox.say(f"line {world.visits}", world.now)
        actions = sync.actions(world.at) if mailbox.may_sign else ()
        if self.log.state.position.ply_count >= world.conditions.plies and Action.RESIGN in actions:
            sync.act(Action.RESIGN, world.at)
        elif whims := [action for action in WHIMS if action in actions and world.happens(WHIMS[action])]:
            sync.act(whims[0], world.at)
        state = self.log.state
        if state.mover == self.color and not self.log.outcome and not sync.waiting and world.happens(0.9):
            if not sync.move(world.chance.choice(state.position.moves), world.at):
                world.counts["moves made before they could be signed"] += 1
            mailbox.carry_on(world.at)
        self.commit()


class MailboxWorld:
    def __init__(self, seed, conditions=None):
        self.chance = random.Random(seed)
        self.conditions = conditions or Conditions.rough(self.chance)
        self.now, self.visits, self.largest, self.counts = float(NOW), 0, 0, Counter()
        self.relays = [{} for _ in range(self.conditions.relays)]  # by topic, all that it was ever given
        self.computers = {color: Computer(self, color, Disk()) for color in chess.COLORS}
        self.backups = {color: [Disk()] for color in chess.COLORS}
        self.old_homes = []
        self.owed = set()  # the records and chat lines that must be in the finished game

    @property
    def at(self):
        return int((self.now - NOW) * 1000)

    def happens(self, chance):
        return self.chance.random() < chance

    def served(self, relay, topic):
        if self.happens(self.conditions.stale) and (
            given := [each for old in relay.values() for each in old]
        ):
            self.counts["stale or mangled mailboxes"] += 1
            sealed = self.chance.choice(relay.get(topic, given) if self.happens(0.7) else given)
            return sealed[: self.chance.randrange(len(sealed) + 1)] if self.happens(0.1) else sealed
        return relay.get(topic, [b""])[-1]

    def play(self):
        """Plays to the end, checks the game, and returns its log."""
        color = chess.WHITE
        while not self._is_done():
            self.visits += 1
            assert self.visits < MAX_VISITS, "the game is stuck"
            self.now += self.chance.choice([0.2, 600, 40_000, 200_000])
            color ^= self.happens(0.85)
            self._take_turn(color)
            self.owed |= self.computers[color].disk.ids
            self._upset(color)
        white, black = self.computers.values()
        assert compact.encode(white.log) == compact.encode(black.log) and white.log.state.final
        assert white.disk.chat == black.disk.chat
        assert self.owed <= white.disk.ids, "a record or a chat line was lost"
        assert self.largest <= MAX_MAILBOX_BYTES
        self.counts[white.log.outcome.reason] += 1
        self.counts["visits"] += self.visits
        return white.log

    def _is_done(self):
        """Each must have seen the other's last word, as after a restore that may have changed."""
        both = self.computers.values()
        if not all(each.log and each.log.state.final and each.mailbox.is_done for each in both):
            return False
        ours, theirs = (each.disk.state for each in both)
        return (ours.takeover, ours.peer_takeover) == (theirs.peer_takeover, theirs.takeover)

    def _take_turn(self, color):
        running = [each for each in self.old_homes if not each.disk.state.replaced and self.happens(0.4)]
        for computer in (self.computers[color], *running):
            friend = self.computers[not computer.color]
            try:
                computer.visit()
                if self.happens(self.conditions.meetings):
                    self._meet(computer, friend)
            except Crash:
                self.counts["crashes"] += 1
                computer.log = friend.log = None
        assert not self.computers[color].disk.state.replaced, "the newest home was stopped"

    def _meet(self, one, other):
        self.counts["meetings on a channel"] += 1
        other.boot()
        for speaker, hearer in [(one, other), (other, one)] * 4:
            if not speaker.mailbox.state.replaced:
                speaker.speak_to(hearer)
                speaker.play()

    def _upset(self, color):
        conditions, computer, backups = self.conditions, self.computers[color], self.backups[color]
        if self.happens(conditions.forgets):
            self.counts["times that a relay forgot everything"] += 1
            self.chance.choice(self.relays).clear()
        if conditions.restores and self.happens(0.3):
            backups.append(computer.disk.copy())
        if self.happens(conditions.restores) and self.counts["restored backups"] < 3:
            self.counts["restored backups"] += 1
            del backups[self.chance.randrange(len(backups)) + 1 :]
            self.computers[color] = Computer(self, color, backups[-1].copy(), f"restore {self.visits}")
            # What was on the lost disk alone is gone, and no protocol can bring it back.
            self.owed &= backups[-1].ids | self.computers[not color].disk.ids
            # A restored friend has forgotten which homes to ignore, so those must have stopped by now.
            # One that is still catching up would take the game over again, so it stops too.
            state = computer.disk.state
            is_in_play = state.restore_mark == computer.restore_mark and not state.catching_up
            self.old_homes = [computer] * self.happens(0.5 * is_in_play)
            self.counts["old homes left running"] += len(self.old_homes)
