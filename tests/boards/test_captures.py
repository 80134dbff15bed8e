"""Published bytes decode or encode to their stated meaning, wherever they are split."""

import json

import chess
import pytest

from pawnbridge.boards.base import Battery, ButtonPressed, ClockPressed
from pawnbridge.boards.discovery.kinds import DRIVERS
from pawnbridge.boards.links.spec import Medium
from pawnbridge.boards.vendors import chessnut, millennium
from pawnbridge.boards.vendors.certabo_chips import SPARE_QUEENS, chip_table
from pawnbridge.boards.vendors.dgt_clock import ClockTimes, parse_clock
from pawnbridge.boards.vendors.driver import DriverContext, SendMessage, SensedPosition, Unusable, ValidFrame
from pawnbridge.lights import Light
from tests.rig import devices

BY_KIND = {driver.kind: driver for driver in DRIVERS}


def squares_of(fen):
    rows = ("".join("." * int(char) if char.isdigit() else char for char in row) for row in fen.split("/"))
    return "".join(reversed(list(rows)))


def splits(data):
    yield [data[index : index + 1] for index in range(len(data))]
    for index in range(len(data)):
        yield [data[:index], data[index:]]


def ready_driver(entry, learnt):
    """A driver that has heard what a board would have sent before this entry."""
    board, expect = entry["board"], entry["expect"]
    driver = BY_KIND[board.split("-")[0].replace("tabutronic", "certabo")](
        DriverContext(Medium.BLE, learnt=learnt)
    )
    if "updates" in expect:
        driver.feed(devices.dgt_frame(0x86, bytes(64)))
    if board == "millennium" and "text" not in expect:
        driver.feed(
            devices.millennium_frame("v0103") + devices.Millennium(cable_left="leds" in expect).position()
        )
    if board == "tabutronic-spectrum":
        driver.feed(b"D\r\n")
    return driver


def chips_in(data):
    driver, frames = BY_KIND["certabo"](DriverContext(Medium.SERIAL)), []
    driver.on_chips = frames.append
    driver.feed(data)
    return frames


def check_decoded(entry, data, driver, reports):
    seen = [report.squares for report in reports if isinstance(report, SensedPosition)]
    expect = entry["expect"]
    for key, value in expect.items():
        match key:
            case "fen":
                (squares,) = seen
                for square, queen in SPARE_QUEENS.items() if entry["board"] == "certabo" else ():
                    squares = squares[:square] + squares[square].replace(queen, ".") + squares[square + 1 :]
                assert squares == squares_of(value)
            case "updates":
                board = ["."] * 64
                for update, squares in zip(value, seen, strict=True):
                    board[chess.parse_square(update[:2])] = update[2]
                    assert squares == "".join(board)
            case "serial":
                assert driver.serial_number == value
            case "version":
                assert driver.firmware == value
            case "text":
                assert (value, driver.firmware) == ("v0103", "1.3")
            case "clock":
                assert parse_clock(data[3:]) == (
                    value and ClockTimes(value["left"], value["right"], value["turn"])
                )
                stopped = value and {"left": "right", "right": "left"}.get(value["turn"])
                assert reports == (
                    [ClockPressed(stopped == "left", 1000 * value[stopped])] if stopped else []
                )
            case "ack" if entry["board"] == "dgt":
                assert parse_clock(data[3:]) == bytes.fromhex(value)
            case "ack" | "key_accepted":
                assert reports == [ValidFrame()]
            case "battery":
                assert reports == [Battery(value, expect["charging"])]
            case "button":
                assert reports == [ButtonPressed("new game")]
            case "locked":
                assert [type(report) for report in reports] == [Unusable]
            case "ids":
                assert len(seen) == 1
                assert [len(frame) for frame in chips_in(data)] == [value]
            case _:
                assert key in ("uptime", "charging", "calibrate")  # the uptime, in seconds, is of no use


def encoded(entry, driver):
    match entry["expect"]:
        case {"leds": names}:
            return b"".join(driver.paint({chess.parse_square(name): Light.HINT for name in names}, 0))
        case {"beep": [hertz, duration_ms]}:
            return chessnut.beep(hertz, duration_ms)
        case {"commands": commands}:
            return b"".join(driver.greet()[: len(commands)])
        case {"text": "W0204"}:
            (report,) = driver.feed(devices.millennium_frame("r0200"))
            assert isinstance(report, SendMessage)
            return report.message
        case {"text": text}:
            assert millennium.encode(text) in (*driver.greet(), *driver.paint({}, 0))
            return millennium.encode(text)


@pytest.fixture(scope="module")
def entries(shared):
    return json.loads((shared / "vectors" / "board-captures.json").read_text())


def test_everything_from_a_board_decodes_at_every_split(entries):
    learnt, checked = None, 0
    for entry in (entry for entry in entries if entry["direction"] == "board->host"):
        data = bytes.fromhex(entry["hex"])
        if entry["expect"].get("calibrate"):
            learnt = chip_table(chips_in(data))
        for pieces in splits(data):
            driver = ready_driver(entry, learnt)
            check_decoded(entry, data, driver, [report for piece in pieces for report in driver.feed(piece)])
        checked += 1
    assert checked >= 40


def test_everything_to_a_board_encodes(entries):
    outgoing = [entry for entry in entries if entry["direction"] == "host->board"]
    assert len(outgoing) >= 14
    for entry in outgoing:
        assert encoded(entry, ready_driver(entry, None)).hex(" ") == entry["hex"], entry["meaning"]
