"""The harness itself: the figures and the flashing tests are only as true as it is."""

import json
import time

import pytest
import serial

from pawnbridge.errors import PawnbridgeError
from pawnbridge.workshop.flash.repl import open_repl
from tests.rig.pico.emulator import Pico, blank_image, start_node, wait_until

SENSING = """
from machine import ADC, Pin
import time
select = [Pin(gpio, Pin.OUT, value=0) for gpio in (2, 3, 4, 5)]
enables = [Pin(gpio, Pin.OUT, value=1) for gpio in (6, 7, 8, 9)]
adc = ADC(26)
def level(tile, channel, wait_us):
    for bit, line in enumerate(select):
        line(channel >> bit & 1)
    enables[tile](0)
    time.sleep_us(wait_us)
    counts = adc.read_u16() >> 4
    enables[tile](1)
    return counts
"""


@pytest.fixture
def pico(tmp_path):
    with Pico(tmp_path) as pico:
        yield pico


def test_the_fast_core_matches_rp2040js_to_the_cycle():
    blank_image()
    output, _ = start_node("compare_cores.mjs").communicate()
    outcome = json.loads(output)
    assert outcome["differences"] == []
    assert outcome["compared"] > 100_000


def test_idle_time_does_not_run_ahead_of_the_wall_clock(pico):
    with open_repl(pico.port) as prompt:
        started_us, started_s = pico.now_us(), time.monotonic()
        prompt.run("import time; time.sleep_ms(400)")
        assert time.monotonic() - started_s > 0.39
        assert pico.now_us() - started_us > 400_000


def test_a_hard_reset_drops_the_port_and_keeps_only_the_files(pico):
    with open_repl(pico.port) as prompt:
        prompt.write("kept", b"on flash")
        with pytest.raises(PawnbridgeError, match="stopped answering"):
            prompt.run("import machine; in_memory = 1; machine.reset()")
    wait_until(lambda: pico.boot_count == 2, "the restart")
    with serial.Serial(pico.port, timeout=60) as port:
        port.write(b"print('in_memory' in dir(), open('kept').read())\r")
        assert port.read_until(b"on flash").endswith(b"False on flash")


def test_a_power_cut_tears_the_write_that_it_interrupts(pico):
    with open_repl(pico.port) as prompt:
        prompt.run("import rp2; blocks = rp2.Flash(); blocks.writeblocks(100, b'old!' * 1024)")
        pico.cut_power_after(2)
        with pytest.raises(PawnbridgeError, match="stopped answering"):
            prompt.run("blocks.writeblocks(100, b'new!' * 1024)")
    wait_until(lambda: not pico.powered, "the cut")
    flash = pico.flash.read_bytes()
    assert (flash.count(b"old!"), flash.count(b"new!")) == (0, (256 + 128) // 4)


def test_a_sensor_answers_only_when_selected_and_awake(pico):
    pico.sense(range(500, 3700, 50))
    with open_repl(pico.port) as prompt:
        prompt.run(SENSING)
        levels = prompt.value("[level(tile, channel, 400) for tile in range(4) for channel in range(16)]")
        too_soon, unselected = prompt.value("[level(2, 5, 100), time.sleep_us(50) or adc.read_u16() >> 4]")
    assert levels == pytest.approx(list(range(500, 3700, 50)), abs=15)
    assert max(too_soon, unselected) < 15
    (scan,) = pico.events["scan"]
    assert scan["end_us"] - scan["start_us"] > 64 * 400


def test_led_frames_are_decoded_from_pulse_widths_and_end_with_a_pause(pico):
    with open_repl(pico.port) as prompt:
        prompt.run(
            "import machine, time\n"
            "pin = machine.Pin(16, machine.Pin.OUT)\n"
            "for frame, pause_us in ((b'\\x12\\x34', 0), (b'\\x56', 400), (b'\\xff\\x00\\x81', 400)):\n"
            "    machine.bitstream(pin, 0, (400, 850, 800, 450), frame)\n"
            "    time.sleep_us(pause_us)"
        )
    wait_until(lambda: len(pico.events["leds"]) == 2, "two frames")
    assert [event["frame"] for event in pico.events["leds"]] == ["123456", "ff0081"]
