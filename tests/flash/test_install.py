"""Installing small releases on the emulated Pico's real file system."""

import base64
from pathlib import Path

import pytest

from pawnbridge.errors import PawnbridgeError
from pawnbridge.workshop.flash.firmware import MAX_MAIN_BYTES, RELEASES_FOLDER, install
from pawnbridge.workshop.flash.repl import Repl, open_repl
from tests.rig.flashing import ScriptedUi, printed_at_start, small_release
from tests.rig.micropython import run_micropython
from tests.rig.pico.emulator import FLASH_BYTES, Pico, wait_until

FILES_AT = FLASH_BYTES - 1408 * 1024
OLD, NEW = "runs old old", "runs new new"
THEIR_MAIN = "print('theirs')  # grüß\r\n".encode()


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return small_release(tmp_path_factory.mktemp("old"), "old")


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    return small_release(tmp_path_factory.mktemp("new"), "new")


@pytest.fixture(scope="module")
def old_image(tmp_path_factory, old):
    with Pico(tmp_path_factory.mktemp("pico")) as pico:
        put(pico, old)
        return pico.flash.read_bytes()


@pytest.fixture
def pico(tmp_path, old_image):
    with Pico(tmp_path / "pico", old_image) as pico:
        yield pico


def put(pico, release, ui=None):
    with open_repl(pico.port) as repl:
        install(repl, release, pico.flash.with_name("copies"), ui or ScriptedUi())
        return [f"{RELEASES_FOLDER}/{name}" for name in repl.names(RELEASES_FOLDER)]


def write(pico, path, content):
    with open_repl(pico.port) as repl:
        repl.write(path, content)


def test_an_update_asks_nothing_shows_progress_and_removes_the_old_release(pico, new):
    ui = ScriptedUi()
    assert put(pico, new, ui) == [new.folder]
    assert printed_at_start(pico) == NEW
    assert ui.asked == []
    size = sum(map(len, new.files.values()))
    assert ui.steps == sorted(ui.steps) and ui.steps[-1] == (size, size)


def test_a_power_cut_in_any_write_leaves_the_old_firmware_or_the_new(pico, new, old_image, tmp_path):
    put(pico, new)
    pico.power_off()
    writes = [(event["offset"], bytes.fromhex(event["data"])) for event in pico.events["flash"]]
    blocks = [(offset, old_image[offset : offset + 4096]) for offset in range(FILES_AT, FLASH_BYTES, 4096)]
    lines = [
        f"{kind} {offset - FILES_AT} {data.hex()}"
        for kind, pieces in (("put", blocks), ("cut", writes))
        for offset, data in pieces
        if kind == "cut" or data.strip(b"\xff")
    ]
    started = run_micropython(64, Path(__file__).with_name("start_after_each_cut.py"), [len(blocks), *lines])
    switch = started.index(NEW)
    assert switch > 20
    assert started == [OLD] * switch + [NEW] * (len(writes) - switch)

    # Booting the emulator is slower, so it gets the cuts that matter most.
    for number in (switch // 2, switch - 1, switch, len(writes) - 3):
        with Pico(tmp_path / "cut", old_image) as board:
            board.cut_power_after(number)
            with pytest.raises(PawnbridgeError, match="stopped answering"):
                put(board, new)
            wait_until(lambda: not board.powered, "the cut")
            board.power_on()
            assert printed_at_start(board) in (OLD, NEW)
            assert put(board, new) == [new.folder]
            assert printed_at_start(board) == NEW


def test_the_same_release_again_writes_nothing(pico, old):
    put(pico, old)
    assert pico.events["flash"] == []


def test_a_damaged_file_and_a_stray_one_are_put_right(pico, old):
    write(pico, f"{old.folder}/pawnboard/main.mpy", b"damaged")
    write(pico, f"{old.folder}/pawnboard/part/__init__.py", b"NAME = 'stray'")
    write(pico, "pawnboard/__init__.py", b"raise ValueError('copied by hand')")
    put(pico, old)
    assert printed_at_start(pico) == OLD


def test_a_file_that_arrives_changed_is_never_used(pico, new, monkeypatch):
    content, run = new.files["pawnboard/main.mpy"], Repl.run
    right, wrong = (base64.b64encode(data).decode() for data in (content, content.replace(b"new", b"nez")))
    monkeypatch.setattr(Repl, "run", lambda self, code: run(self, code.replace(right, wrong)))
    with pytest.raises(PawnbridgeError, match=r"main\.mpy.* was damaged"):
        put(pico, new)
    assert printed_at_start(pico) == OLD


def test_a_release_that_does_not_load_is_not_switched_to(pico, tmp_path):
    with pytest.raises(PawnbridgeError, match=r"does not load on this board \(ImportError"):
        put(pico, small_release(tmp_path, "bad", extra="import absent"))
    assert printed_at_start(pico) == OLD


def test_full_storage_is_named_and_the_old_firmware_stays(pico, new):
    with open_repl(pico.port) as repl:
        # A tiny file system, as filling the real one would take a minute.
        repl.run("import vfs, rp2; blocks = rp2.Flash(start=0, len=12 * 4096); vfs.umount('/')")
        repl.run("vfs.VfsLfs2.mkfs(blocks, progsize=256); vfs.mount(vfs.VfsLfs2(blocks, progsize=256), '/')")
        repl.write("main.py", THEIR_MAIN)
        repl.write("photo", bytes(3 * 4096))
        with pytest.raises(PawnbridgeError, match="storage is full"):
            install(repl, new, pico.flash.with_name("copies"), ScriptedUi())
        assert repl.read("main.py") == THEIR_MAIN
        assert repl.names(RELEASES_FOLDER) == []


def test_their_own_main_is_not_touched_without_consent(pico, new):
    write(pico, "main.py", THEIR_MAIN)
    write_count = len(pico.events["flash"])
    with pytest.raises(PawnbridgeError, match="Nothing was changed"):
        put(pico, new, ScriptedUi(agrees=False))
    assert len(pico.events["flash"]) == write_count
    assert printed_at_start(pico) == "theirs"


def test_each_main_of_their_own_is_kept_in_both_places_even_an_edited_launcher(pico, new):
    mains = {"main.py.bak": THEIR_MAIN, "main.py.bak2": new.launcher + b"print('and more')\n"}
    for name, content in mains.items():
        write(pico, "main.py", content)
        ui = ScriptedUi()
        put(pico, new, ui)
        assert len(ui.asked) == 1 and name in ui.told[0]
    assert printed_at_start(pico) == NEW
    with open_repl(pico.port) as repl:
        assert {name: repl.read(name) for name in mains} == mains
    assert {path.name: path.read_bytes() for path in pico.flash.with_name("copies").iterdir()} == mains


def test_a_main_over_the_limit_is_refused_before_it_is_read(pico, new, monkeypatch):
    monkeypatch.setattr(Repl, "size", lambda *_: MAX_MAIN_BYTES + 1)
    with pytest.raises(PawnbridgeError, match="over the limit"):
        put(pico, new)


def test_a_garbled_answer_is_one_clear_line(pico):
    with open_repl(pico.port) as repl, pytest.raises(PawnbridgeError, match="something garbled"):
        repl.value("print('noise on the line')")


def test_a_boot_py_that_never_ends_does_not_lock_flashing_out(pico, new):
    write(pico, "boot.py", b"import time\nwhile True: time.sleep(1)")
    assert put(pico, new) == [new.folder]
