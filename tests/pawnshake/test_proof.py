"""Forged records, forks and the signed export."""

import base64
from dataclasses import replace

import pytest
from chess import BLACK, WHITE

from pawnbridge.errors import PawnbridgeError
from pawnbridge.game import Outcome, TimeControl
from pawnbridge.pawnshake import compact
from pawnbridge.pawnshake.encoding import U32_MAX, Invalid, digest, parse
from pawnbridge.pawnshake.record_log import MAX_CROSSING, RecordLog, canonical
from pawnbridge.pawnshake.records import Fork, Op, Record
from pawnbridge.pgn import parse_pgn
from pawnbridge.store.signed import verify_game
from tests.rig.friends import KEYS, genesis_of
from tests.rig.record_logs import Pair
from tests.rig.server_records import FLAG, ServerRecord, with_verdicts


def exported(pair):
    pair.exchange()
    return compact.encode(pair.logs[BLACK])


def mated():
    return Pair(TimeControl(60_000, 0)).play("f3 e5 g4 Qh4#", think_ms=5000)


def forked(pair):
    """White signs a second first record."""
    pair.exchange()
    other = RecordLog(pair.logs[WHITE].genesis).sign(WHITE, KEYS[WHITE], 0, 1)
    assert pair.logs[BLACK].add(WHITE, other.record) is None
    return pair


def test_an_altered_forged_or_transplanted_record_is_refused():
    pair = Pair()
    record, receiver = pair.sign(WHITE, "e4").record, pair.logs[BLACK]
    forged = RecordLog(receiver.genesis).sign(WHITE, KEYS[BLACK], 0, 13).record
    transplanted = Pair(TimeControl(1000, 0)).sign(WHITE, "e4").record
    for bad in (replace(record, op=12), replace(record, at=1), forged, transplanted):
        with pytest.raises(Invalid):
            receiver.add(WHITE, bad)
    with pytest.raises(Invalid):
        receiver.add(BLACK, record)
    assert receiver.add(WHITE, record) and receiver.add(WHITE, record) is None
    assert receiver.state.position.ply_count == 1 and not receiver.forks


@pytest.mark.parametrize("start", ["000000e6", "010000e4", "010000f001", "010000e903", "01008080808010e6"])
def test_seq_0_unknown_ops_and_numbers_out_of_range_do_not_parse(start):
    with pytest.raises(Invalid):
        parse(bytes.fromhex(start) + bytes(64), Record.read)


def test_a_verdict_goes_before_any_record_that_is_ready_with_it():
    white, black = Record(1, 0, 0, 13), Record(1, 1, 0, 8)
    verdict = ServerRecord(1, 1, 0, 5000, FLAG, b"\x02", bytes(64))
    assert parse(verdict.encode(), ServerRecord.read) == verdict
    assert list(with_verdicts(canonical([white], [black]), [verdict])) == [
        (WHITE, white),
        verdict,
        (BLACK, black),
    ]
    with pytest.raises(Invalid, match="missing"):
        list(with_verdicts([], [verdict]))


def test_a_move_record_never_needs_more_than_80_bytes():
    assert len(Record(20_000, 20_000, U32_MAX, 217, b"", bytes(64)).encode()) <= 80


def test_a_signer_who_ignores_the_opponent_cannot_cause_endless_work():
    pair = Pair()
    for _ in range(MAX_CROSSING + 1):
        pair.sign(WHITE, Op.ACK)
    with pytest.raises(Invalid, match="ignores"):
        pair.logs[WHITE].add(BLACK, pair.sign(BLACK, Op.ACK).record)


def test_a_fork_loses_unless_the_game_is_final():
    assert forked(Pair().play("e4").send(BLACK, Op.RESIGN)).logs[BLACK].outcome == Outcome("0-1", "fork")
    final = Pair().play("e4").send(BLACK, Op.RESIGN).end()
    assert forked(final).logs[BLACK].outcome == Outcome("1-0", "resignation")


def test_nobody_can_be_framed_for_a_fork():
    pair = Pair().play("e4 e5")
    first, second = (linked.head for linked in pair.logs[WHITE].chains[WHITE])
    invented = replace(first, body_hash=bytes(32))
    for evidence in ((first, first), (first, second), (first, invented)):
        with pytest.raises(Invalid):
            RecordLog(genesis_of()).add_fork(Fork.between(*evidence))


@pytest.mark.parametrize("make", [lambda: mated().end(), lambda: forked(Pair().play("e4"))])
def test_any_altered_byte_fails(make):
    text = exported(make())
    start, letters = text.strip().split(":")
    data = base64.b64decode(letters)
    flipped = (data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :] for at in range(len(data)))
    altered = [f"{start}:{base64.b64encode(each).decode()}\n" for each in (*flipped, data[:-1], data + b"\0")]
    for at in (*range(len(start) + 4), *range(len(text) - 6, len(text))):
        others = "AB=\0\v\x85é" + ("" if text[at] == "\n" else " \r\n")
        altered += [text[:at] + char + text[at + 1 :] for char in others if char != text[at]]
    compact.decode(text)
    for each in altered:
        with pytest.raises(Invalid):
            compact.decode(each)


def test_games_that_were_signed_already_keep_their_bytes():
    assert (
        digest(exported(mated().end()).encode()).hex()
        == "437c525c5307e16eb3cca2dc7b36dc0ff38c83639d8dd669cd4a75723d5194f1"
    )


def verified(tmp_path, data):
    (tmp_path / "game.signed").write_bytes(data)
    return verify_game(tmp_path / "game.signed").pgn


def test_verify_prints_players_keys_moves_clocks_and_result(tmp_path):
    pgn = verified(tmp_path, exported(mated().end()).encode())
    [game] = parse_pgn(pgn, "verify")
    assert (game.tags["white"], game.tags["black"], game.tags["proof"]) == ("Ann", "Ben", "final")
    assert game.result == "0-1" and game.board.is_checkmate() and "g4 {[%clk 0:00:58]}" in pgn
    assert game.tags["whitekey"] != game.tags["blackkey"]


def test_only_both_ends_make_it_final(tmp_path):
    for pair in (Pair().play("e4"), mated(), mated().send(WHITE, Op.END, b"\x02\x01"), forked(mated())):
        assert "final" not in verified(tmp_path, exported(pair).encode())


def test_the_file_survives_an_editor_or_a_mail_program(tmp_path):
    text = exported(mated().end())
    wrapped = "\r\n".join(text[at : at + 70] for at in range(0, len(text), 70))
    rewrapped = (wrapped.replace("\r\n", ending) for ending in ("\r\n", "\r", "\r\r\n", " \n", "\n\t", " "))
    for saved in (text.strip(), "\ufeff" + text, f" {text[:-1]}  \n \n", text[:-1] + "\r", *rewrapped):
        assert verified(tmp_path, saved.encode()) == verified(tmp_path, text.encode())


@pytest.mark.parametrize(
    ("data", "why"),
    [(b"", "does not start"), (b"1. e4 *", "--signed"), (b"\xff\xfe", "UTF-8"), (bytes(3 << 20), "limit")],
    ids=["empty", "pgn", "utf-16", "huge"],
)
def test_other_files_get_one_line(tmp_path, data, why):
    with pytest.raises(PawnbridgeError, match=why):
        verified(tmp_path, data)
