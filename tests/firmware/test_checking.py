"""The firmware alone: requests are built by hand, so no check of the host's stands in the way."""

import json
import struct
from contextlib import asynccontextmanager
from dataclasses import astuple, replace

import chess
import pytest
from nacl.signing import SigningKey

from pawnboard import protocol
from pawnboard.referee import ERROR_PATTERN
from pawnbridge.boards.links.serial import SerialLink
from pawnbridge.boards.pawnboard.client import connect
from pawnbridge.boards.pawnboard.connection import BoardRefusal
from pawnbridge.boards.pawnboard.sync import move_bytes
from pawnbridge.game import Proof, Signing
from pawnbridge.lights import Light
from pawnbridge.simulation.board import VirtualBoard
from tests.firmware.playing import SIGNING, extended, new_game
from tests.rig.games import moves_of
from tests.rig.micropython import WIDTHS, PtyBoard

E4, E5, NF3 = moves_of("e4 e5 Nf3")
FIRST, OURS, THIRD = extended(new_game(), E4, E5, NF3).plies
E4_LIT = {chess.E2: Light.FROM, chess.E4: Light.TO}


def start(signing=SIGNING, opponent=protocol.WHITE, fen=chess.STARTING_FEN):
    return protocol.START, struct.pack(protocol.START_LAYOUT, opponent, 1, *astuple(signing)) + fen.encode()


def move(number, ply, **changes):
    code, legal = changes.pop("code", ply.code), changes.pop("legal", ply.legal)
    proof = struct.pack(protocol.PROOF_LAYOUT, *astuple(replace(ply.proof, **changes))) if ply.proof else b""
    message = struct.pack(protocol.MOVE_LAYOUT, protocol.LIGHT, number, code, legal, move_bytes(ply.move))
    return protocol.MOVE, message + proof


def replay(lowest_seq, *plies):
    pairs = bytes(byte for ply in plies for byte in (ply.code, ply.legal))
    return protocol.REPLAY, struct.pack(protocol.REPLAY_LAYOUT, 1, lowest_seq) + pairs


FORGED = extended(new_game(), E4, key=SigningKey(bytes(32))).plies[0]
OLD_SEQ = extended(extended(new_game(), E4, E5), NF3, seq=FIRST.proof.seq).plies[2]
BAD = protocol.BAD_SIGNATURE
FAULTS = {
    "another key": (BAD, start(), move(1, FORGED)),
    "another game": (BAD, start(replace(SIGNING, genesis_hash=bytes(32))), move(1, FIRST)),
    "no proof": (BAD, start(), move(1, replace(FIRST, proof=None))),
    "cut proof": (BAD, start(), (protocol.MOVE, move(1, FIRST)[1][:-1])),
    "altered code": (BAD, start(), move(1, replace(FIRST, code=12, move=chess.Move.from_uci("e2e3")))),
    "altered seq": (BAD, start(), move(1, FIRST, seq=3)),
    "altered seen": (BAD, start(), move(1, FIRST, seen=0)),
    "altered at": (BAD, start(), move(1, FIRST, at=0)),
    "altered prev": (BAD, start(), move(1, FIRST, prev=bytes(32))),
    "altered seen_hash": (BAD, start(), move(1, FIRST, seen_hash=bytes(32))),
    "blank signature": (BAD, start(), move(1, FIRST, signature=bytes(64))),
    "old record at a later ply": (BAD, start(), replay(1, FIRST, OURS), move(3, FIRST, legal=THIRD.legal)),
    "seq does not rise": (protocol.REPLAYED, start(), move(1, FIRST), move(2, OURS), move(3, OLD_SEQ)),
    "taken back": (protocol.REPLAYED, start(), replay(FIRST.proof.seq + 1), move(1, FIRST)),
    "floor lowered": (protocol.REPLAYED, start(), replay(9), replay(1), move(1, FIRST)),
    "code past the list": (protocol.OUT_OF_RANGE, start(), move(1, FIRST, code=20)),
    "a command as a code": (protocol.OUT_OF_RANGE, start(), move(1, FIRST, code=218)),
    "our own code past it": (protocol.OUT_OF_RANGE, start(), replay(1, FIRST), move(2, OURS, code=255)),
    "other count": (protocol.DISAGREE, start(), move(1, FIRST, legal=21)),
    "other move": (protocol.DISAGREE, start(), move(1, replace(FIRST, move=NF3))),
    "other ply": (protocol.DISAGREE, start(), move(3, FIRST)),
    "other count in a replay": (protocol.DISAGREE, start(), replay(1, FIRST, replace(OURS, legal=19))),
    "no game": (protocol.NO_GAME, (protocol.FORGET, b""), move(1, FIRST)),
    "no position": (protocol.MALFORMED, start(fen="8/8 w - -")),
    "short message": (protocol.MALFORMED, start(), (protocol.MOVE, b"\x01")),
}


class Bench:
    def __init__(self, board, connection):
        self.board, self.request, self.send = board, connection.request, connection.send


@asynccontextmanager
async def bench_on(board, link):
    async with connect(link) as client:
        await client.attach()
        yield Bench(board, client.connection)


@pytest.fixture(params=["virtual", *WIDTHS])
async def bench(request, tmp_path):
    if request.param == "virtual":
        board = VirtualBoard(fast=True)
        async with bench_on(board, board.link) as bench:
            yield bench
    else:
        async with (
            PtyBoard(tmp_path / "board", request.param) as board,
            bench_on(board, SerialLink(board.port)) as bench,
        ):
            yield bench


async def test_a_bad_record_is_refused_with_its_reason_and_never_lit(bench):
    for name, (reason, *before, last) in FAULTS.items():
        for request in before:
            await bench.request(*request)
        with pytest.raises(BoardRefusal) as refusal:
            await bench.request(*last)
        assert (name, refusal.value.reason, bench.board.lit) == (name, reason, ERROR_PATTERN)

    await bench.request(*start())
    assert await bench.request(*move(1, FIRST)) == bytes([chess.E2, chess.E4, 0])
    assert bench.board.lit == E4_LIT


async def test_resends_replays_and_pictures(bench):
    await bench.request(*start())
    assert await bench.request(*move(1, FIRST)) == await bench.request(*move(1, FIRST))
    await bench.request(*move(2, OURS))
    assert bench.board.lit == {}

    await bench.request(*start())
    await bench.request(*replay(1, FIRST, OURS, THIRD))
    assert bench.board.lit == {}

    await bench.request(*start())
    for _ in range(2):
        with pytest.raises(BoardRefusal, match="did not sign"):
            await bench.request(*move(1, FORGED))
    bench.send(protocol.SHOW, bytes([chess.E2, Light.FROM, chess.E4, Light.TO]))
    with pytest.raises(BoardRefusal, match="no game"):
        await bench.request(*move(1, FIRST))
    assert bench.board.lit == ERROR_PATTERN


async def test_accepts_the_published_record(bench, shared):
    vectors = json.loads((shared / "vectors" / "core.json").read_text())
    genesis_hash, record = bytes.fromhex(vectors["chain"]["genesis_hash"]), vectors["chain"]["records"][0]
    proof = Proof(1, 0, record["at"], genesis_hash, bytes(32), bytes.fromhex(record["sig"]))
    await bench.request(*start(Signing(genesis_hash, bytes.fromhex(vectors["cert"]["device_pk"]))))
    await bench.request(*move(1, replace(FIRST, proof=proof)))
    assert bench.board.lit == E4_LIT
