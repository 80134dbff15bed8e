"""The mailbox with no network: its format, what it ignores, and simulated games by turns."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

import chess
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawnbridge.errors import Refused
from pawnbridge.game import Action
from pawnbridge.opponents.friend import chat
from pawnbridge.opponents.friend.chat import ChatLog
from pawnbridge.opponents.friend.mail import MAX_MAILBOX_BYTES, Mail, MailboxKey
from pawnbridge.opponents.friend.mailbox import Mailbox
from pawnbridge.opponents.friend.sync import RecordSync
from pawnbridge.pawnshake.encoding import Invalid, parse
from pawnbridge.pawnshake.keys import public_key
from pawnbridge.pawnshake.record_log import RecordLog
from pawnbridge.store.mailboxes import DAY_S, MailboxState
from tests.rig.friends import KEYS, NOW, genesis_of, key_of
from tests.rig.games import EVERY_KIND
from tests.rig.mailbox_simulation import Conditions, MailboxWorld

SECRET = b"s" * 16
WHITE, BLACK = chess.WHITE, chess.BLACK


def side(color, secret=SECRET, records=(), restore_mark=""):
    chains = ([each.record for each in records if each.color == signer] for signer in (WHITE, BLACK))
    sync = RecordSync(RecordLog.rebuild(genesis_of(), *chains), color, KEYS[color])
    mailbox = Mailbox(sync, KEYS[color], secret, MailboxState(), ChatLog(color, ()))
    mailbox.start(restore_mark, NOW)
    mailbox.relays_read(0, NOW)
    return mailbox


def send(writer, reader, now=NOW):
    writer.write(now)
    reader.read_theirs(writer.sealed, 0, now)
    return writer.sealed


def play(white, black, moves):
    for move in moves:
        mover, other = (white, black) if white.sync.log.state.mover else (black, white)
        assert mover.sync.move(chess.Move.from_uci(str(move)), 0)
        send(mover, other)


def all_of(mailbox):
    return (
        replace(mailbox.state),
        list(mailbox.sync.unsaved),
        mailbox.chat.counts,
        dict(mailbox.sync.log.forks),
    )


def test_games_by_turns_agree_whatever_the_relays_and_the_computers_do():
    counts = Counter()
    for seed in range(100):
        world = MailboxWorld(seed)
        assert world.play().state.final
        counts += world.counts
    wanted = (
        "restored backups",
        "old homes left running",
        "stale or mangled mailboxes",
        "chat lines",
        "crashes",
    )
    assert all(counts[met] for met in wanted)


def test_a_mailbox_does_not_grow_with_the_game():
    world = MailboxWorld(2, Conditions(plies=60))
    assert world.play().state.position.ply_count > 30 and world.largest < 1500


def test_a_mailbox_that_is_forged_cut_short_replayed_older_or_another_games_changes_nothing():
    white, black = side(WHITE), side(BLACK)
    white.say("hello", NOW)
    older = send(white, black)
    play(white, black, ["e2e4", "e7e5"])
    replayed = send(white, black)
    white.sync.act(Action.RESIGN, 0)
    white.write(NOW)
    black.write(NOW)
    content = white.ours.open(white.sealed, None)
    elsewhere = side(WHITE, b"t" * 16, white.sync.unsaved)
    elsewhere.write(NOW + 9)
    seen_invitation = MailboxKey.of_game(SECRET, key_of("Cat"), public_key(KEYS[BLACK]))[0]
    bad = [older, replayed, black.sealed, elsewhere.sealed, white.sealed + bytes(MAX_MAILBOX_BYTES)]
    bad += [white.ours.seal(key_of("Cat"), content), seen_invitation.seal(KEYS[WHITE], content)]
    bad += [white.sealed[:length] for length in range(len(white.sealed))]
    bad += [
        white.sealed[:at] + bytes([white.sealed[at] ^ 1]) + white.sealed[at + 1 :] for at in range(0, 300, 7)
    ]
    before = all_of(black)
    for sealed in bad:
        black.read_theirs(sealed, 0, NOW + DAY_S)
        assert all_of(black) == before
    black.read_theirs(white.sealed, 0, NOW)
    assert black.sync.log.outcome.reason == "resignation"


@given(st.data())
def test_any_bytes_are_mail_or_invalid_and_harm_no_game(data):
    white, black = side(WHITE), side(BLACK)
    white.sync.move(chess.Move.from_uci("e2e4"), 0)
    white.say("hello", NOW)
    white.write(NOW)
    content = bytearray(white.ours.open(white.sealed, None))
    assert parse(bytes(content), Mail.read).encode() == content
    at = data.draw(st.integers(0, len(content)))
    content[at : at + data.draw(st.integers(0, 9))] = data.draw(st.binary(max_size=12))
    with suppress(Invalid):
        mail = parse(bytes(content), Mail.read)
        assert parse(mail.encode(), Mail.read) == mail
    black.read_theirs(white.ours.seal(KEYS[WHITE], bytes(content)), 0, NOW)
    black.write(NOW)
    assert [each.id for each in black.sync.log.chains[WHITE]] in ([], [white.sync.log.chains[WHITE][0].id])


def test_mail_is_written_again_daily_and_otherwise_only_with_news():
    white, black = side(WHITE), side(BLACK)
    for _ in range(2):
        first = send(white, black)
        send(black, white)
    assert send(white, black, NOW + DAY_S - 1) == first and black.state.heard_at == NOW
    assert send(white, black, NOW + DAY_S) != first and black.state.heard_at == NOW + DAY_S


@pytest.mark.parametrize(("written", "heard_at"), [(NOW + 50, NOW + 50), (5, NOW), (2 * NOW, NOW + 100)])
def test_a_friend_with_a_wrong_date_was_heard_between_two_looks_at_the_relay(written, heard_at):
    white, black = side(WHITE), side(BLACK)
    white.write(written)
    black.read_theirs(white.sealed, 0, NOW + 100)
    assert black.state.heard_at == heard_at


def test_long_chat_and_a_long_gap_go_in_batches_within_the_limit():
    white, black = side(WHITE), side(BLACK)
    play(white, black, EVERY_KIND)
    for number in range(6):
        black.say(f"{number}" + "\N{GRINNING FACE}" * 499, NOW)
    restored = side(WHITE, restore_mark="new")
    for _ in range(12):
        send(restored, black)
        assert len(send(black, restored)) <= MAX_MAILBOX_BYTES
    assert restored.may_sign and restored.sync.log.state.position.ply_count == len(EVERY_KIND)
    assert [line.text[0] for line in restored.heard] == list("012345")


def test_an_echo_of_an_earlier_takeover_frees_no_later_home():
    white, black = side(WHITE), side(BLACK)
    play(white, black, ["e2e4", "e7e5"])
    first = side(WHITE, restore_mark="first")
    send(first, black)
    echo = send(black, first)
    play(first, black, ["g1f3"])
    second = side(WHITE, restore_mark="second")
    second.read_theirs(echo, 0, NOW)
    assert first.may_sign and not second.may_sign and not second.sync.unsaved


def test_a_backup_whose_moves_the_game_went_on_without_is_no_fork():
    white, black = side(WHITE), side(BLACK)
    white.sync.move(chess.Move.from_uci("e2e4"), 0)  # it never leaves
    other = side(WHITE, restore_mark="from an older backup")
    send(other, black), send(black, other)
    play(other, black, ["d2d4"])
    late = side(WHITE, records=white.sync.unsaved, restore_mark="from the newer backup")
    for _ in range(2):
        send(late, black), send(black, late)
    assert late.has_diverged and not late.may_sign and not black.sync.log.forks and not late.sync.log.forks


def test_chat_has_a_limit_on_both_sides(monkeypatch):
    white, black = side(WHITE), side(BLACK)
    for text in "abc":
        white.say(text, NOW)
    monkeypatch.setattr(chat, "MAX_LINES", 2)
    with pytest.raises(Refused, match="used up"):
        white.say("d", NOW)
    send(white, black)
    assert [line.text for line in black.heard] == ["a", "b"]
