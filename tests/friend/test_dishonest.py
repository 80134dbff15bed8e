"""What a friend whose program lies can do to an honest session."""

from chess import BLACK, WHITE

from pawnbridge.game import Action, Outcome, TimeControl
from pawnbridge.opponents.friend.channel import MessageType
from pawnbridge.opponents.friend.sync import RecordSync
from pawnbridge.pawnshake import compact
from pawnbridge.pawnshake.record_log import MAX_CROSSING, RecordLog
from pawnbridge.pawnshake.records import Op, signer_byte
from tests.rig.friends import KEYS, genesis_of

FLAG_MS = 63_000


class Duel:
    """After 1. e4 e5 2. Nf3 in a one-minute game. Black is honest."""

    def __init__(self):
        genesis = genesis_of(TimeControl(60_000, 0))
        self.white, self.black = (
            RecordSync(RecordLog(genesis), color, KEYS[color]) for color in (WHITE, BLACK)
        )
        self.talk(0)
        for sync, san in ((self.white, "e4"), (self.black, "e5"), (self.white, "Nf3")):
            self.move(sync, san, 0)
            self.talk(0)

    def move(self, sync, san, at):
        sync.move(sync.log.state.position.board.parse_san(san), at)

    def talk(self, at, whites_lead=0):
        self.white.beat()
        self.black.beat()
        while self.white.outbox or self.black.outbox:
            for speaker, hearer, lead in ((self.white, self.black, 0), (self.black, self.white, whites_lead)):
                messages, speaker.outbox = speaker.outbox, []
                for message in messages:
                    hearer.hear(message[0], message[1:], at + lead)

    def forge(self, op, dated, arriving):
        record = self.white.log.sign(WHITE, KEYS[WHITE], dated, op).record
        self.black.hear(MessageType.RECORDS, signer_byte(WHITE) + record.encode(), arriving)


def test_a_claim_dated_in_the_future_is_disputed_and_wins_nothing():
    duel = Duel()
    duel.forge(Op.FLAG_CLAIM, dated=100_000, arriving=5000)
    duel.talk(5000)
    for sync in (duel.white, duel.black):
        assert sync.log.state.final and sync.log.outcome == Outcome("*", "disputed")


def test_a_claim_that_jumps_ahead_of_a_move_made_in_time_is_disputed():
    duel = Duel()
    duel.black.act(Action.OFFER_DRAW, 1000)
    duel.move(duel.black, "Nc6", 2000)
    duel.forge(Op.FLAG_CLAIM, dated=100_000, arriving=100_000)
    assert duel.black.log.outcome == Outcome("*", "disputed")


def test_a_true_claim_is_not_disputed():
    duel = Duel()
    duel.forge(Op.FLAG_CLAIM, dated=FLAG_MS + 1001, arriving=FLAG_MS + 1)
    duel.talk(FLAG_MS + 1)
    assert duel.black.log.state.final and duel.black.log.outcome == Outcome("1-0", "time")


def test_a_friend_who_is_there_and_signs_no_flag_is_claimed_against():
    duel = Duel()
    for at in range(0, FLAG_MS + 6000, 2000):
        duel.talk(0, whites_lead=at)
    assert Op.FLAG_CLAIM in [linked.record.op for linked in duel.white.log.chains[WHITE]]


def test_records_slipped_in_before_ours_cannot_spoil_the_stored_game():
    duel = Duel()
    duel.black.log.sign(BLACK, KEYS[BLACK], 0, Op.DRAW_OFFER)
    for _ in range(MAX_CROSSING + 10):
        duel.forge(Op.ACK, dated=0, arriving=0)
    log = duel.black.log
    assert compact.decode(compact.encode(log)).heads() == log.heads() and duel.black.strikes
