from pawnbridge.workshop.flash.firmware import compile_release, is_launcher
from tests.crypto.vectors import RFC_8032
from tests.rig.micropython import run_micropython


def test_the_same_sources_give_the_same_folder_and_nothing_that_a_board_cannot_use():
    release = compile_release()
    assert release.folder == compile_release().folder
    assert not [name for name in release.files if "interfaces" in name or "assembler" in name]


def test_only_an_unedited_launcher_counts_as_ours():
    launcher = compile_release().launcher
    assert is_launcher(launcher)
    assert not any(map(is_launcher, (b"", launcher + b"blink()\n", b"blink()\n" + launcher)))


def test_the_compiled_files_also_run_where_the_processor_is_no_pico(tmp_path):
    for name, content in compile_release().files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    key, message, signature, _ = RFC_8032[2]
    script = tmp_path / "use.py"
    script.write_text(
        f"import sys; sys.path[:] = [{str(tmp_path)!r}]\n"
        "from pawnboard.crypto import ed25519\n"
        "from pawnboard import device\n"
        f"print(device.__file__.endswith('.mpy'), ed25519.verify({key!r}, {message!r}, {signature!r}))"
    )
    assert run_micropython(64, script, []) == ["True True"]
