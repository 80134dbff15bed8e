"""The protocol's own conformance vectors, less the receipt of an anchor server."""

import json

import chess
import pytest
from nacl.signing import SigningKey

from pawnbridge.game import TimeControl
from pawnbridge.pawnshake import keys
from pawnbridge.pawnshake.encoding import Invalid, Reader, digest, parse, varint
from pawnbridge.pawnshake.genesis import Challenge, GameTerms, Genesis
from pawnbridge.pawnshake.keys import Certificate
from pawnbridge.pawnshake.profile import whitepawn
from pawnbridge.pawnshake.record_log import RecordLog, canonical
from pawnbridge.pawnshake.records import NOTHING_SEEN, Head, Record
from tests.rig.server_records import SERVER, ServerRecord, head_bytes, header_bytes, with_verdicts

unhex = bytes.fromhex


@pytest.fixture(scope="module")
def core(shared):
    return json.loads((shared / "vectors" / "core.json").read_text())


def key(core, who):
    return SigningKey(unhex(core["keys"][f"{who}_seed"]))


def certificate(core, who):
    issued, expires = core["cert"]["issued"], core["cert"]["expires"]
    device = keys.public_key(key(core, who))
    return Certificate.issue(key(core, "server"), 1, f"user:{who}", device, issued, expires)


def genesis(core, color):
    clock = TimeControl(core["profile"]["initial_ms"], core["profile"]["increment_ms"])
    arbiter = parse(unhex(core["genesis"]["challenge"]), Challenge.read).terms.arbiter
    terms = GameTerms(clock, color, whitepawn(clock.initial_ms, clock.increment_ms, True), True, arbiter)
    nonce_a, nonce_b = (unhex(core["genesis"][name]) for name in ("nonce_a", "nonce_b"))
    challenge = Challenge.make(key(core, "white"), certificate(core, "white"), terms, nonce_a)
    accept = challenge.accept(key(core, "black"), certificate(core, "black"), nonce_b)
    return challenge.start(key(core, "white"), accept, nonce_a)


def players_records(part):
    return [case for case in part["records"] if case["signer"] != ord(SERVER)]


def servers_record(part):
    [case] = [case for case in part["records"] if case["signer"] == ord(SERVER)]
    return case, parse(unhex(case["wire"]), ServerRecord.read)


def test_varints(core):
    for case in core["varint"]["valid"]:
        assert varint(case["value"]).hex() == case["hex"]
        assert parse(unhex(case["hex"]), Reader.varint) == case["value"]
    for text in core["varint"]["invalid"]:
        with pytest.raises(Invalid):
            parse(unhex(text), Reader.varint)


def test_certificate_profile_and_genesis(core):
    assert certificate(core, "white").encode().hex() == core["cert"]["hex"]
    made, listed = genesis(core, None), core["genesis"]
    assert made.terms.profile.encode().hex() == core["profile"]["hex"]
    assert made.encoded.hex() == listed["challenge"] + listed["accept"] + listed["start"]
    assert (made.hash.hex(), made.game_id) == (listed["hash"], listed["game_id"])
    assert made.challenger_color == listed["challenger_is_white"]
    assert parse(made.encoded, Genesis.read) == made


def test_a_record_log_signs_the_published_chain(core):
    log = RecordLog(genesis(core, chess.WHITE))
    assert log.genesis.hash.hex() == core["chain"]["genesis_hash"]
    for case in players_records(core["chain"]):
        color = case["signer"] == 0
        linked = log.sign(color, key(core, chess.COLOR_NAMES[color]), case["at"], case["op"])
        assert linked.record.encode().hex() == case["wire"]
        assert (linked.head.encode().hex(), linked.id.hex()) == (case["head"], case["id"])


@pytest.mark.parametrize("part", ["chain", "order"])
def test_every_form_of_every_record(core, part):
    game_hash, cases = genesis(core, chess.WHITE).hash, players_records(core[part])
    ids = {(case["signer"], case["seq"]): unhex(case["id"]) for case in cases}
    for case in cases:
        signer, record = case["signer"], parse(unhex(case["wire"]), Record.read)
        prev, seen = ids.get((signer, record.seq - 1), game_hash), ids.get((1 - signer, record.seen))
        body = record.body(prev, seen or NOTHING_SEEN, case.get("ply", 0), case.get("legal", 0))
        head = Head(signer == 0, record.seq, digest(body), record.signature)
        assert (body.hex(), head.header(game_hash).hex()) == (case["body"], case["header"])
        assert (record.encode().hex(), head.encode().hex()) == (case["wire"], case["head"])
        assert head.id(game_hash).hex() == case["id"]
        assert (
            key(core, chess.COLOR_NAMES[head.color]).sign(unhex(case["header"])).signature.hex()
            == case["sig"]
        )

    case, verdict = servers_record(core[part])
    body = verdict.body(game_hash, ids[0, verdict.seen_white], ids[1, verdict.seen_black])
    header = header_bytes(game_hash, SERVER, verdict.seq, digest(body))
    signature = key(core, "server").sign(header).signature
    head = head_bytes(SERVER, verdict.seq, digest(body), signature)
    made = {"body": body, "header": header, "id": digest(header), "sig": signature, "head": head}
    assert all(value.hex() == case[name] for name, value in made.items())
    assert verdict.encode().hex() == case["wire"]


def test_the_published_order(core):
    cases, (_, verdict) = players_records(core["order"]), servers_record(core["order"])
    chains = (
        [parse(unhex(case["wire"]), Record.read) for case in cases if case["signer"] == signer]
        for signer in (0, 1)
    )
    order = [
        [ord(SERVER), each.seq] if isinstance(each, ServerRecord) else [int(not each[0]), each[1].seq]
        for each in with_verdicts(canonical(*chains), [verdict])
    ]
    assert order == core["order"]["canonical"]


def test_all_zip215_cases_verify(shared):
    vectors = json.loads((shared / "vectors" / "zip215.json").read_text())
    cases = [(unhex(case["vk"]), unhex(case["sig"])) for case in vectors["cases"]]
    assert len(cases) == 196
    assert all(keys.verify(key, vectors["message"].encode(), signature) for key, signature in cases)
    assert not any(keys.is_sound(key) for key, _ in cases)
