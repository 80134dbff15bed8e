"""A report holds no secret, even inside a frame, and its bytes replay to what the board showed."""

import asyncio
import json
from itertools import groupby
from types import SimpleNamespace

import chess
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawnboard import framing, protocol
from pawnbridge.boards.discovery import open_board
from pawnbridge.boards.links import traffic
from pawnbridge.boards.links.ble import BleLink
from pawnbridge.boards.pawnboard.board import FirmwareBoard
from pawnbridge.boards.pawnboard.client import GATT, connect, pair
from pawnbridge.boards.vendors.driver import learnt_key
from pawnbridge.bridge import Bridge
from pawnbridge.errors import PawnbridgeError
from pawnbridge.sensing.reading import Reading
from pawnbridge.workshop.report import capture, make_report, read_report, replay, write_report
from tests.firmware.playing import extended, new_game, running
from tests.rig import devices
from tests.rig.bluez import private_bluez
from tests.rig.bridges import environment
from tests.rig.games import EVERY_KIND
from tests.rig.radio import RadioBoard
from tests.rig.seat import until
from tests.rig.tools import PAWNBRIDGE
from tests.rig.wires import OverBle, OverSerial
from tests.web.daemons import client_of, daemon, new_home


def through_a_file(captured, folder):
    write_report(folder / "report.json", make_report([captured]))
    return read_report(folder / "report.json")["boards"][0]


def changes(squares):
    return [each for each, _ in groupby(squares)]


def frames_in(reported):
    data = b"".join(bytes.fromhex(data) for _, _, data in reported["bytes"])
    frames = framing.Decoder().feed(data)
    assert b"".join(framing.encode(kind, payload) for _, kind, payload in frames) == data
    return [(kind, payload) for _, kind, payload in frames]


def holds_part_of(secret, data):
    return any(secret[at : at + 6] in data for at in range(len(secret) - 5))


@pytest.mark.parametrize("on_air", [False, True])
async def test_our_firmware_s_frames_hold_no_secret_and_replay(home, tmp_path, monkeypatch, on_air):
    game = new_game()
    async with private_bluez(monkeypatch) as bluez, RadioBoard(bluez, secret=b"") as rig:
        async with connect(rig.board.link) as client:
            await pair(client, home)
            secret = await client.secret()
        board = FirmwareBoard(BleLink(rig.name, GATT), secret) if on_air else FirmwareBoard(rig.board.link)
        async with running(board) as watch:
            for move in EVERY_KIND[:4]:
                game = extended(game, move)
                assert await watch.verdict(game) is None
            rig.board.lift(chess.B1)
            await watch.next(Reading, lambda reading: reading.squares[chess.B1] == ".")
    reported = through_a_file(capture(board, game=game), tmp_path)
    frames = frames_in(reported)
    expected = {protocol.CHALLENGE} if on_air else {protocol.SAVE, protocol.LOAD}
    assert {kind for kind, _ in frames} >= expected | {protocol.START, protocol.MOVE, protocol.READING}
    signatures = [ply.proof.signature for ply in game.plies if ply.proof]
    assert signatures
    everything = b"".join(payload for _, payload in frames) + json.dumps(reported).encode()
    for hidden in (secret, game.signing.opponent_key, game.signing.genesis_hash, *signatures):
        assert not holds_part_of(hidden, everything)
        assert hidden.hex().encode() not in everything
    assert rig.name.encode() not in everything
    assert [squares for _, squares in replay(reported)] == changes(
        each.squares for each in watch.of_kind(Reading)
    )


MODELS = {
    devices.Dgt: "dgt",
    devices.Pegasus: "pegasus",
    devices.Chessnut: "chessnut",
    devices.Millennium: "millennium",
    devices.Certabo: "certabo",
    devices.SquareOff: "squareoff",
    devices.IChessOne: "ichessone",
}


async def test_each_commercial_board_s_bytes_replay_and_hold_no_key_or_name(home, tmp_path, monkeypatch):
    home.change_settings(pegasus_key=devices.Pegasus.KEY)
    home.vault.put(learnt_key("certabo"), devices.Certabo().learnt())

    async def check(device, kind):
        name = f"Annabel {kind}"
        async with (
            OverSerial(device, tmp_path / name) if device.baud else OverBle(device, bluez, name=name) as wire
        ):
            table = await bridge.add_table(await open_board(f"{kind}:{wire.place}", home))
            state = table.board_state
            await until(lambda: state.reading and (device.reporting or device.period_s))
            device.lift(chess.E2)
            await until(lambda: state.reading.squares[chess.E2] == ".")
            reported = through_a_file(capture(table.board, state.recent_readings), tmp_path)
        assert "Annabel" not in json.dumps(reported)
        sent = "".join(data for _, what, data in reported["bytes"] if what == "sent")
        assert devices.Pegasus.KEY not in sent
        assert kind != "pegasus" or sent.startswith("6307" + "00" * 7)
        read = changes(squares for _, _, squares, _ in reported["readings"])
        assert [squares for _, squares in replay(reported)] == read
        assert len(read) == 2

    async with private_bluez(monkeypatch) as bluez, Bridge(home) as bridge:
        await asyncio.gather(*(check(model(), kind) for model, kind in MODELS.items()))


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 1 << 20), st.integers(0, 200)), max_size=20))
def test_the_buffer_is_bounded_and_keeps_a_connection_s_start(steps):
    log, now = traffic.TrafficLog(), 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(traffic, "time", SimpleNamespace(monotonic=lambda: now))
        for opens, size, pause_s in [(True, 0, 0), *steps]:
            now += pause_s
            if opens:
                log.note(traffic.OPENED)
                log.note(traffic.RECEIVED, b"version")
            log.note(traffic.RECEIVED, bytes(size))
    entries = log.entries()
    assert [entry.data for entry in entries[:2]] == [b"", b"version"]
    assert sum(len(entry.data) for entry in entries) <= traffic.MAX_BYTES + traffic.OPENING_BYTES
    assert (
        sum(len(entry.data) for entry in entries if now - entry.at > traffic.KEPT_S) <= traffic.OPENING_BYTES
    )


@pytest.mark.parametrize(
    ("text", "words"), [('{"report": 2}', "newer"), ("[]", "not a report"), ("{", "damaged")]
)
def test_another_file_is_refused(tmp_path, text, words):
    (tmp_path / "file").write_text(text)
    with pytest.raises(PawnbridgeError, match=words):
        read_report(tmp_path / "file")


def start(folder, *arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    return asyncio.create_subprocess_exec(*PAWNBRIDGE, *arguments, env=environment(folder), **pipes)


async def test_a_running_daemon_gives_the_report_to_the_page_and_the_command(tmp_path):
    folder, path = new_home(tmp_path / "home", "Annabel"), tmp_path / "report.json"
    async with daemon(folder, "virtual") as url, client_of(url, raise_for_status=True) as http:
        assert "That move was read wrongly" in await (await http.get("/")).text()
        await http.post("/api/start", json={"kind": "record"})
        while not (await (await http.get("/api/report")).json())["boards"][0]["readings"]:
            await asyncio.sleep(0.05)
        process = await start(folder, "doctor", "--report", str(path))
        assert b"shows the moves" in (await process.communicate())[1]
    assert process.returncode == 0
    assert "Annabel" not in path.read_text() and url.split("token=")[1] not in path.read_text()
    (reported,) = read_report(path)["boards"]
    assert replay(reported)[0][1] == reported["readings"][0][2]


async def test_without_a_daemon_the_report_has_the_last_game_and_a_fresh_look(tmp_path):
    folder, path = new_home(tmp_path / "home", "Annabel"), tmp_path / "report.json"
    async with OverSerial(devices.Dgt(), tmp_path / "tty") as wire, asyncio.timeout(120):
        board = ("--board", f"dgt:{wire.place}")
        playing = await start(folder, "record", "--json", *board)
        while json.loads(await playing.stdout.readline())["event"] != "start":
            pass
        await until(lambda: wire.device.reporting)
        wire.device.put(chess.E4, wire.device.lift(chess.E2))
        while json.loads(await playing.stdout.readline())["event"] != "move":
            pass
        playing.terminate()
        await playing.communicate()
        await (await start(folder, "doctor", "--report", str(path), *board)).communicate()
    report = read_report(path)
    played, fresh = report["boards"]
    assert played["game"]["moves"] == ["e2e4"]
    assert replay(played)[-1][1] == replay(fresh)[-1][1] != replay(played)[0][1]
    assert {"check": "board", "verdict": "ok", "squares": []} in report["checks"]
    assert str(tmp_path) not in path.read_text()
