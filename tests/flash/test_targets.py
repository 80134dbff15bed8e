import pytest

from pawnbridge.errors import PawnbridgeError
from pawnbridge.workshop.flash.micropython import BootselDrive
from pawnbridge.workshop.flash.steps import find_target
from tests.rig.flashing import ScriptedUi, bootsel_drive

PICO, CP210X, KEYBOARD = (0x2E8A, 0x0005), (0x10C4, 0xEA60), (0x046D, 0xC31C)


def test_a_lone_pico_is_taken_whatever_else_is_plugged_in(computer, plug_in):
    for port, usb in (("first", CP210X), ("second", PICO), ("third", KEYBOARD)):
        plug_in(port, *usb)
    assert find_target(None, computer.computer, ScriptedUi()) == "second"


@pytest.mark.parametrize("devices", [[CP210X], [PICO, PICO]])
def test_an_adapter_or_one_of_several_is_never_taken_unasked(computer, plug_in, devices):
    for number, usb in enumerate(devices):
        plug_in(f"port{number}", *usb)
    ui = ScriptedUi(choice="port0")
    assert find_target(None, computer.computer, ui) == "port0"
    assert len(ui.offered[0]) == len(devices)


def test_a_mac_lists_the_drive_under_volumes(computer):
    computer.change(platform="darwin")
    folder = bootsel_drive(computer.root / "Volumes" / "RP2350", "RP2350")
    bootsel_drive(computer.root / "Volumes" / "FEATHERBOOT", "SAMD21G18A-Feather-v0")
    assert find_target(None, computer.computer, ScriptedUi()) == BootselDrive(folder, "RP2350")


def test_an_unmounted_drive_comes_with_the_command_that_mounts_it(computer):
    computer.write("dev/disk/by-label/RPI-RP2", "")
    with pytest.raises(PawnbridgeError, match=r"udisksctl mount -b .*RPI-RP2"):
        find_target(None, computer.computer, ScriptedUi())


def test_nothing_found_and_a_wrong_folder_say_what_to_do(computer):
    with pytest.raises(PawnbridgeError, match="hold its BOOTSEL button"):
        find_target(None, computer.computer, ScriptedUi())
    with pytest.raises(PawnbridgeError, match="is not a Pico's BOOTSEL drive"):
        find_target(str(computer.root), computer.computer, ScriptedUi())
