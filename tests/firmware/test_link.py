"""Readings, and a link that misbehaves."""

import asyncio
import random
from functools import partial
from types import SimpleNamespace

import chess
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawnboard import framing, protocol
from pawnboard.device import Device
from pawnboard.referee import Referee
from pawnboard.rules import Position
from pawnboard.sensors import Sensors
from pawnbridge.boards.base import BoardNotice, Connected, Disconnected
from pawnbridge.boards.links.base import LinkError
from pawnbridge.boards.links.serial import SerialLink
from pawnbridge.boards.pawnboard import connection
from pawnbridge.boards.pawnboard.board import FirmwareBoard
from pawnbridge.boards.pawnboard.client import Identity, connect
from pawnbridge.errors import PawnbridgeError
from pawnbridge.lights import Light
from pawnbridge.sensing.reading import Reading, Senses
from pawnbridge.simulation.board import VirtualBoard
from pawnbridge.simulation.hands import carry_out
from tests.firmware.playing import extended, last_picture, new_game, running
from tests.rig.games import EVERY_KIND
from tests.rig.micropython import WIDTHS, PtyBoard, until

HINT = {chess.A4: Light.HINT}


def disturb(link, to_board=lambda data: data, to_host=lambda data: data):
    read, write = link.read, link.write

    async def disturbed_read():
        return to_host(await read())

    async def disturbed_write(data):
        for at in range(0, len(data := to_board(data)), 20):
            await write(data[at : at + 20])

    link.read, link.write = disturbed_read, disturbed_write


def noise(seed, damage):
    chance = random.Random(seed)

    def add(data):
        if data and chance.random() < damage:
            at = chance.randrange(len(data))
            data = data[:at] + chance.randbytes(chance.randrange(3)) + data[at + 1 :]
        junk = (b"", b"MPY: soft reboot\r\n", b"#==\n#A\n", chance.randbytes(30))
        return chance.choice(junk) + data if data.startswith(b"#") else data

    return add


async def play(board, watch, moves):
    game = new_game()
    for move in moves:
        before, game = game.position(), extended(game, move)
        assert await watch.verdict(game) is None
        assert board.lit == last_picture(game)
        await carry_out(board, before, move)
    view = Senses.COLOUR.view(game.position())
    await until(lambda: watch.of_kind(Reading)[-1].squares == view)


async def test_a_game_survives_a_line_that_damages_one_frame_in_five(quick_link):
    board = VirtualBoard(fast=True)
    disturb(board.link, noise(1, 0.2), noise(2, 0.2))
    async with running(board) as watch:
        await play(board, watch, EVERY_KIND)
    assert not watch.of_kind(Disconnected)


@pytest.mark.parametrize("bits", WIDTHS)
async def test_noise_boot_text_and_split_frames_under_micropython(tmp_path, bits):
    async with PtyBoard(tmp_path / "board", bits) as board:
        link = SerialLink(board.port)
        disturb(link, to_board=noise(3, 0))
        async with running(FirmwareBoard(link)) as watch:
            await play(board, watch, EVERY_KIND[:10])
        await board.until_lit({})


@pytest.mark.parametrize("wiring", ["reference-esp32", "reference-esp32s3"])
async def test_the_pin_layer_of_an_esp32_and_its_stored_calibration(tmp_path, wiring):
    async with PtyBoard(tmp_path / "board", wiring=wiring) as board:
        with pytest.raises(PawnbridgeError, match="pawnbridge calibrate"):
            await FirmwareBoard(SerialLink(board.port)).run(print)
        async with connect(SerialLink(board.port)) as client:
            await client.set_calibration({"baseline": [2040] * 64})
        board.unplug()
        board.plug_in()
        async with running(FirmwareBoard(SerialLink(board.port))) as watch:
            await play(board, watch, EVERY_KIND[:1])


def test_a_board_that_is_asked_again_while_it_works_shows_that_it_is_alive(monkeypatch):
    monkeypatch.setattr(Referee, "work", lambda self: False)
    board, now_ms, sent = VirtualBoard(fast=True), 0, []
    port = SimpleNamespace(wired=True, caller=1, patience_ms=None, write=sent.append)
    board.chip.now_ms = lambda: now_ms
    device = Device(board.chip, board.circuit, [port])
    for kind, readings in ((protocol.ATTACH, 1), (protocol.FORGET, 1), (protocol.FORGET, 2)):
        port.read = partial(framing.encode, kind, b"..")
        now_ms += 50
        device.step()
        frames = framing.Decoder().feed(b"".join(sent))
        assert [frame[1] for frame in frames].count(protocol.READING) == readings


def test_an_identity_with_values_of_the_wrong_type_is_read_as_text():
    assert Identity.parse(b'{"name": [1], "firmware": {}, "chip": null}').name == "[1]"


async def test_a_wiring_may_have_any_name_or_none(tmp_path):
    async with PtyBoard(tmp_path / "board") as board, connect(SerialLink(board.port)) as client:
        for name, told in (("Zoë's 盤 🐴", "Zoë's 盤 🐴"), (" ", "unnamed")):
            await client.set_wiring(await client.wiring() | {"name": name})
            assert client.identity.wiring == told


async def test_read_at_gives_proof_that_nothing_moved():
    board = VirtualBoard(fast=True)
    async with running(board) as watch:
        board.lift(chess.E2)
        lifted = await watch.next(Reading)
        board.read_at(lifted.t_ms + 137)
        assert await watch.next(Reading) == Reading(lifted.t_ms + 137, lifted.squares)


async def test_a_lost_change_is_a_gap_even_if_the_piece_came_back():
    board, deaf = VirtualBoard(fast=True), False
    disturb(board.link, to_host=lambda data: b"" if deaf else data)
    async with running(board) as watch:
        await carry_out(board, chess.Board(), EVERY_KIND[0])
        assert not any(reading.after_gap for reading in watch.of_kind(Reading))
        before, deaf = watch.of_kind(Reading)[-1], True
        pawn = board.lift(chess.A2)
        await board.wait(100)
        board.put(chess.A2, pawn)
        await board.wait(100)
        deaf = False
        await board.wait(600)
        after = await watch.next(Reading, lambda reading: reading.t_ms > before.t_ms)
    assert after.after_gap and after.squares == before.squares


async def test_time_goes_on_across_an_unplugging_and_the_picture_returns(quick_link):
    board = VirtualBoard(fast=True)
    async with running(board) as watch:
        board.show(HINT)
        await board.wait(60_000)
        board.chip.unplug()
        await watch.next(Disconnected)
        before = watch.of_kind(Reading)[-1]
        assert board.lit == {}
        board.read_at(before.t_ms + 100)
        board.chip.plugged_in = True
        after = await watch.next(Reading)
        assert after.after_gap and after.t_ms > before.t_ms >= 60_000
        assert (await watch.next(Reading)).t_ms == before.t_ms + 100
        await until(lambda: board.lit == HINT)


async def test_each_end_notices_that_the_other_has_gone_silent(quick_link, monkeypatch):
    monkeypatch.setattr(protocol, "PATIENCE_MS", 600)
    board, cut = VirtualBoard(), False
    disturb(board.link, *[lambda data: b"" if cut else data] * 2)
    async with running(board) as watch:
        board.show(HINT)
        await until(lambda: board.lit == HINT)
        cut = True
        await until(lambda: board.lit == {})
        await watch.next(Disconnected, lambda event: "does not answer" in event.why)
        cut = False
        await until(lambda: board.lit == HINT)


async def test_another_protocol_says_to_flash(tmp_path):
    async with PtyBoard(tmp_path / "b", sabotage=OTHER_PROTOCOL) as board:
        with pytest.raises(PawnbridgeError, match="run pawnbridge flash"):
            await FirmwareBoard(SerialLink(board.port)).run(print)


OTHER_PROTOCOL = """
from pawnboard import framing, protocol
protocol.VERSION, encode = 2, framing.encode
framing.encode = lambda kind, payload=b"": encode(kind, payload, 2)
"""


async def test_a_prompt_that_echoes_is_not_taken_for_the_firmware(quick_link, monkeypatch):
    monkeypatch.setattr(connection, "GREETING_BEATS", 4)
    link, echoes = VirtualBoard(fast=True).link, asyncio.Queue()
    async with connect(link) as client:
        assert client.identity.wiring == "reference"
    link.read, link.write = echoes.get, echoes.put
    with pytest.raises(LinkError, match="not running"):
        async with connect(link):
            pass
    async with running(FirmwareBoard(link), wait=False) as watch:
        assert "not running" in (await watch.next(Disconnected)).why


@pytest.mark.parametrize(("owner", "method"), [(Sensors, "scan"), (Position, "play")])
async def test_the_firmware_recovers_from_its_own_exception_and_says_so(
    quick_link, monkeypatch, owner, method
):
    def fail_once(*_):
        monkeypatch.setattr(owner, method, original)
        raise MemoryError("no room")

    board, game, original = (
        VirtualBoard(fast=True),
        extended(new_game(), EVERY_KIND[0]),
        getattr(owner, method),
    )
    async with running(board) as watch:
        monkeypatch.setattr(owner, method, fail_once)
        board.follow(game)
        assert "MemoryError" in (await watch.next(BoardNotice)).text
        await watch.next(Connected)
        assert await watch.verdict(game) is None
        assert board.lit == last_picture(game)


@pytest.mark.parametrize("bits", WIDTHS)
async def test_recovery_and_a_missing_move_under_micropython(tmp_path, bits):
    async with (
        PtyBoard(tmp_path / "board", bits, sabotage=FAULTY_GENERATOR) as board,
        running(FirmwareBoard(SerialLink(board.port))) as watch,
    ):
        assert await watch.verdict(extended(new_game(), *EVERY_KIND[:4])) is None
        assert "ZeroDivisionError" in watch.of_kind(BoardNotice)[0].text
        why = await watch.verdict(extended(new_game(), *EVERY_KIND[:5]))
        assert "disagree" in why and "ply 5" in why


FAULTY_GENERATOR = """
from pawnboard.device import Device
from pawnboard.referee import Referee
from pawnboard.rules import Position
play, divisors = Position.play, [0]
def play_without_en_passant(self, move):
    if divisors:
        1 // divisors.pop()
    play(self, move)
    self._passant = -1
Position.play = play_without_en_passant
"""


@given(st.lists(st.tuples(st.integers(0, 40), st.binary(max_size=160)), max_size=8))
def test_no_message_makes_the_firmware_fail(messages):
    chip = VirtualBoard(fast=True).chip
    port, files = chip.ports[0], dict(chip.files)
    sent = []
    port.write = sent.append
    for kind, payload in [(protocol.ATTACH, b".."), *messages]:
        if kind != protocol.SAVE or any(payload[3:7]):  # an empty document means "remove it"
            port.from_host += framing.encode(kind, payload)
        while chip.device.step():
            pass
    assert protocol.NOTICE not in [kind for _, kind, _ in framing.Decoder().feed(b"".join(sent))]
    assert not chip.device.notice and chip.files == files
