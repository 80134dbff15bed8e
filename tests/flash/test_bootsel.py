"""A Pico without MicroPython. Its drive is a folder, and the downloads come from loopback."""

import threading
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pawnbridge.boards.pawnboard.wiring import load_wiring
from pawnbridge.errors import PawnbridgeError
from pawnbridge.workshop.flash import micropython, repl, steps
from pawnbridge.workshop.flash.micropython import (
    MAX_IMAGE_BYTES,
    MODELS,
    BootselDrive,
    MicroPythonImage,
    get_image,
)
from pawnbridge.workshop.flash.steps import flash
from tests.rig.esp_loader import EspLoader
from tests.rig.flashing import ABSOLUTE, RP2350, ScriptedUi, bootsel_drive, burn, serving, uf2
from tests.rig.pico.board import flashed_image
from tests.rig.pico.emulator import Pico, wait_until
from tests.rig.tools import RIG

PROGRAM = bytes(250) + b"MicroPython" + bytes(700)
GOOD = uf2(PROGRAM)


@pytest.fixture
def drive(tmp_path, computer):
    folder = bootsel_drive(tmp_path / "media" / "RPI RP2")
    computer.write(
        "proc/mounts", f"/dev/sda1 {folder.parent}/RPI\\040RP2 vfat rw 0 0\nproc /proc proc rw 0 0\n"
    )
    return folder


def test_from_bootsel_to_running_firmware_with_the_files_of_before(
    drive, home, plug_in, tmp_path, monkeypatch
):
    image = bytearray(flashed_image())
    binary = (RIG / "pico" / "micropython.bin").read_bytes()
    image[: len(binary)] = bytes(len(binary))
    pico, served, written = Pico(tmp_path / "pico", image), uf2(binary), drive / "micropython.uf2"

    def boot_rom():
        wait_until(lambda: written.exists() and written.stat().st_size == len(served), "the UF2")
        pico.flash.write_bytes(burn(written.read_bytes(), image))
        pico.power_on()
        plug_in(pico.port, 0x2E8A, 0x0005)

    plug_in(str(tmp_path / "a-printer"), 0x1A86, 0x7523)
    ui = ScriptedUi(choice="pico")
    threading.Thread(target=boot_rom, daemon=True).start()
    try:
        with serving({MODELS["pico"].file_name: served}) as url:
            monkeypatch.setattr(micropython, "DOWNLOADS", url)
            flashed = flash(home, ui, None, None)
    finally:
        pico.power_off()
    assert ui.offered == [["pico-w", "pico"]]
    assert (len(served), len(served)) in ui.steps
    assert (flashed.port, flashed.identity.wiring, flashed.has_bluetooth) == (pico.port, "reference", False)


def test_nothing_is_copied_without_consent(drive, home, tmp_path):
    (tmp_path / "given.uf2").write_bytes(GOOD)
    with pytest.raises(PawnbridgeError, match="Nothing was changed"):
        flash(home, ScriptedUi(agrees=False), str(drive), None, str(tmp_path / "given.uf2"))
    assert not (drive / "micropython.uf2").exists()


def test_a_board_that_does_not_come_back_is_reported(drive, home, tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "RESTART_S", 0.1)
    (tmp_path / "given.uf2").write_bytes(GOOD)
    with pytest.raises(PawnbridgeError, match="port did not appear"):
        flash(home, ScriptedUi(), None, load_wiring("reference"), str(tmp_path / "given.uf2"))
    assert (drive / "micropython.uf2").read_bytes() == GOOD


def test_a_pico_that_runs_something_else_is_sent_to_bootsel(home, plug_in, monkeypatch):
    monkeypatch.setattr(repl, "GREETING_S", 0.05)
    with EspLoader("any chip that stays silent", b"") as silent:
        plug_in(silent.port, 0x2E8A, 0x000A)
        with pytest.raises(PawnbridgeError, match=r"does not answer .* Hold its BOOTSEL"):
            flash(home, ScriptedUi(), silent.port, None)


def test_a_pico_with_too_old_a_micropython_is_sent_to_bootsel(home, tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "OLDEST_MICROPYTHON", (1, 99))
    with Pico(tmp_path / "pico") as pico, pytest.raises(PawnbridgeError, match=r"older than 1.99.* BOOTSEL"):
        flash(home, ScriptedUi(), pico.port, None)


def test_a_pico_2_takes_its_own_family_after_the_block_that_its_erratum_needs(tmp_path):
    drive = BootselDrive.at(bootsel_drive(tmp_path / "drive", "RP2350"))
    content = uf2(bytes(512), ABSOLUTE)[:512] + uf2(PROGRAM, RP2350)
    drive.write(MicroPythonImage("file", content))
    assert (drive.folder / "micropython.uf2").read_bytes() == content


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"", "is not a UF2 file"),
        (b"<!doctype html>", "is not a UF2 file"),
        (GOOD[:-100], "is cut short"),
        (GOOD[:-512], "is cut short"),
        (GOOD[:-1] + b"!", "is damaged"),
        (uf2(PROGRAM, RP2350), "is not for this board's RP2040"),
        (uf2(b"CircuitPython"), "does not hold MicroPython"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_file_is_named_and_not_copied(drive, content, why):
    with pytest.raises(PawnbridgeError, match=why):
        BootselDrive.at(drive).write(MicroPythonImage("file", content))
    assert not (drive / "micropython.uf2").exists()


def test_no_change_to_a_uf2_ends_in_anything_but_a_copy_or_a_refusal(drive):
    @given(st.integers(0, len(GOOD)), st.binary(max_size=8), st.integers(0, 8))
    def splice(at, inserted, dropped):
        content = GOOD[:at] + inserted + GOOD[at + dropped :]
        with suppress(PawnbridgeError):
            BootselDrive.at(drive).write(MicroPythonImage("file", content))
            assert len(content) == len(GOOD) and (drive / "micropython.uf2").read_bytes() == content

    splice()


@pytest.mark.parametrize("typed", ["pico-2-w", "Pico 2 W", "PICO2_W"])
def test_a_model_is_downloaded_however_it_is_typed(typed, monkeypatch):
    with serving({MODELS["pico-2-w"].file_name: GOOD}) as url:
        monkeypatch.setattr(micropython, "DOWNLOADS", url)
        assert get_image(typed, "RP2350", ScriptedUi()).content == GOOD


@pytest.mark.parametrize(
    ("name", "claimed_bytes", "why"),
    [
        ("absent.uf2", None, "could not be downloaded .*404"),
        ("good.uf2", len(GOOD) + 1, "arrived only in part"),
        ("good.uf2", MAX_IMAGE_BYTES + 1, "larger than the limit"),
    ],
)
def test_a_failed_download_says_why(name, claimed_bytes, why):
    with serving({"good.uf2": GOOD}, claimed_bytes) as url, pytest.raises(PawnbridgeError, match=why):
        get_image(f"{url}/{name}", "RP2040", ScriptedUi())


@pytest.mark.parametrize(
    ("wanted", "why"), [("pico-2-w", "has an RP2040"), ("absent.uf2", "There is no file")]
)
def test_a_wrong_model_or_path_says_why(wanted, why):
    with pytest.raises(PawnbridgeError, match=why):
        get_image(wanted, "RP2040", ScriptedUi())
