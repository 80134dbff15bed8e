"""The link and the session on their own, with packets and messages passed by hand."""

from dataclasses import replace

from chess import BLACK, WHITE
from hypothesis import given
from hypothesis import strategies as st

from pawnbridge.events import Notice
from pawnbridge.game import Action, TimeControl
from pawnbridge.opponents.friend.channel import (
    MAX_PACKET_BYTES,
    SILENCE_S,
    ChannelHandler,
    MessageType,
    SecureChannel,
)
from pawnbridge.opponents.friend.sync import BATCH, MAX_HELD, MAX_STRIKES, RecordSync
from pawnbridge.pawnshake.keys import public_key
from pawnbridge.pawnshake.record_log import RecordLog
from pawnbridge.pawnshake.records import Op, Record, signer_byte
from tests.rig.friends import KEYS, genesis_of, is_here, key_of, met, play_moves, playing
from tests.rig.games import generated_game


class End(ChannelHandler):
    def __init__(self, hosting, key=None, secret=b"s" * 16):
        self.sent, self.heard, self.channels = [], [], 0
        peer = public_key(KEYS[not hosting])
        self.channel = SecureChannel(secret, hosting, key or KEYS[hosting], peer, self.sent.append, self)
        self.is_up = self.was_turned_away = False

    def opened(self):
        self.is_up, self.channels = True, self.channels + 1

    def closed(self):
        self.is_up = False

    def beat(self):
        self.channel.send(b"\0")

    def hear(self, kind, payload):
        self.heard += [payload] if kind else []

    def turned_away(self):
        self.was_turned_away = True


def talk(one, other):
    """Passes packets until both fall silent, and returns them."""
    passed = []
    one.channel.speak_up(0)
    while one.sent or other.sent:
        for sender, receiver in ((one, other), (other, one)):
            while sender.sent:
                passed.append(sender.sent.pop(0))
                receiver.channel.receive(passed[-1], 0)
    return passed


def test_replays_and_reflections_neither_speak_nor_break_the_channel():
    host, guest = End(True), End(False)
    recorded = talk(guest, host)
    guest.channel.send(b"\1old")
    recorded += talk(guest, host)
    restarted = End(False)
    recorded += talk(restarted, host)
    for packet in recorded:
        assert not host.channel.receive(packet, 0) and not restarted.channel.receive(packet, 0)
    restarted.channel.send(b"\1new")
    talk(restarted, host)
    assert host.heard == [b"old", b"new"] and (host.channels, restarted.channels) == (2, 1)


def test_the_secret_and_the_right_key_are_both_needed():
    host, thief, outsider = End(True), End(False, key_of("Eve")), End(False, secret=b"x" * 16)
    assert len(talk(outsider, host)) == 1
    talk(thief, host)
    assert not host.is_up and thief.was_turned_away
    guest = End(False)
    talk(guest, End(True, key_of("Eve")))
    assert not guest.is_up


def test_silence_ends_a_channel_and_oversized_packets_do_not_count():
    host, guest = End(True), End(False)
    talk(guest, host)
    guest.channel.send(b"\1" * MAX_PACKET_BYTES)
    assert not host.channel.receive(guest.sent.pop(), SILENCE_S)
    host.channel.tick(SILENCE_S + 1)
    assert not host.is_up


@given(st.integers(0, 5), st.binary(max_size=250))
def test_invented_packets_do_nothing(kind, noise):
    host = End(True)
    talk(End(False), host)
    assert not host.channel.receive(bytes([kind]) + noise, 0)
    assert host.is_up and not host.sent and not host.heard


def sessions(time_control=None):
    genesis = genesis_of(time_control)
    white, black = (RecordSync(RecordLog(genesis), color, KEYS[color]) for color in (WHITE, BLACK))
    white.beat()
    settle(white, black)
    return white, black


def settle(one, other, at=0):
    sizes = []
    while one.outbox or other.outbox:
        for sender, receiver in ((one, other), (other, one)):
            while sender.outbox:
                message = sender.outbox.pop(0)
                sizes.append(len(message))
                receiver.hear(message[0], message[1:], at)
    return sizes


def play(white, black, moves):
    for number, move in enumerate(moves):
        (black if number % 2 else white).move(move, 0)
        settle(white, black)


@given(st.integers(0, 10), st.binary(max_size=150))
def test_nothing_a_peer_makes_up_is_played(kind, payload):
    _, black = sessions()
    black.hear(kind, payload, 0)
    black.hear(MessageType.RECORDS, b"\0\1\0\0\x0d" + payload[:64].ljust(64), 0)
    assert black.strikes and not black.unsaved and black.outbox[-1][0] == MessageType.HEADS


def test_records_that_wait_for_missing_ones_are_bounded_and_ask_for_them():
    white, black = sessions()
    for seq in range(2, 1000):
        black.hear(
            MessageType.RECORDS, signer_byte(WHITE) + Record(seq, 5, 0, Op.ACK, b"", bytes(64)).encode(), 0
        )
    assert len(black._held) == len(black.outbox) == MAX_HELD
    black.reset_channel()
    play(white, black, generated_game(0, 2))
    assert black.log.state.position.ply_count == 2


def test_a_long_game_is_handed_back_in_messages_within_the_limit():
    white, black = sessions()
    play(white, black, generated_game(3, 3 * BATCH))
    blank = RecordSync(RecordLog(white.log.genesis), WHITE, KEYS[WHITE])
    black.reset_channel()
    blank.beat()
    assert max(settle(blank, black)) < MAX_PACKET_BYTES - 100
    assert blank.synced and blank.log.heads() == white.log.heads()


def test_a_flag_is_claimed_unasked_only_from_a_peer_who_is_there():
    white, black = sessions(TimeControl(60_000, 0))
    play(white, black, generated_game(0, 2))
    black.tick(100_000)
    assert not black.log.outcome and Action.CLAIM_WIN in black.actions(100_000)
    black.reset_channel()
    white.beat()
    heads = white.outbox.pop()
    black.hear(heads[0], heads[1:], 100_000)
    assert black.log.outcome.result == "0-1"


def test_at_saturates_in_a_game_that_rests_for_months():
    white, black = sessions()
    white.move(generated_game(0, 1)[0], 2**40)
    settle(white, black, 2**40)
    assert black.log.state.position.ply_count == 1


async def test_three_bad_signatures_close_the_link_and_play_nothing(ann, ben):
    async with playing(ann, ben) as (white, black):
        match = white.opponent._game
        record = RecordLog(match.genesis).sign(WHITE, key_of("Eve"), 0, 13).record
        for op in range(MAX_STRIKES):
            match.connection.channel.send(
                MessageType.RECORDS.message(signer_byte(WHITE) + replace(record, op=op).encode())
            )
        await black.until(lambda: not is_here(black))
        assert black.moves == [] and "wrongly signed" in black.all(Notice)[-1].text
        await met(black, white)
        await play_moves(white, black, ["d2d4"])
