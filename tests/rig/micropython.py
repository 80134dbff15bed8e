"""The firmware under real MicroPython: single scripts, and a whole board on a pseudo-terminal.

async with PtyBoard(tmp_path / "board") as board:
    ...  # give board.port to --board or to SerialLink
    await carry_out(board, position, move)
    await board.until_lit(picture)
"""

import asyncio
import json
import os
import pty
import subprocess
import tty

import chess

from pawnboard import protocol
from pawnboard.wiring import Wiring
from pawnbridge.boards.pawnboard.wiring import load_wiring, stored_form
from pawnbridge.simulation.circuit import circuit_for
from tests.rig.tools import RIG, ROOT, missing

WIDTHS = (64, 32)
PATIENCE_S = 90


def _command(bits, script, *arguments):
    program = RIG / f"micropython-{bits}" / "micropython"
    if not program.exists():
        missing("MicroPython: run tools/get-micropython")
    return [program, "-X", "heapsize=400k", script, *arguments]


def _environment():
    return {**os.environ, "MICROPYPATH": f".frozen:{ROOT / 'firmware'}"}


def run_micropython(bits, script, lines):
    """Runs a script that can import the firmware, with these lines as its input. Returns its lines."""
    text = "".join(f"{line}\n" for line in lines)
    done = subprocess.run(
        _command(bits, script), input=text, capture_output=True, text=True, env=_environment()
    )
    assert done.returncode == 0, done.stdout[-500:] + done.stderr
    return done.stdout.splitlines()


async def until(condition, describe=lambda: None):
    """Waits for something that gives no signal."""
    try:
        async with asyncio.timeout(PATIENCE_S):
            while not condition():
                await asyncio.sleep(0.005)
    except TimeoutError:
        raise AssertionError(f"waited in vain; last seen: {describe()}") from None


class PtyBoard:
    """Tiles with the pieces set up. `sabotage` is code that the board runs before its firmware starts."""

    def __init__(self, folder, bits=64, wiring="reference", sabotage=""):
        self.folder, self.port = folder, str(folder / "port")
        self.pieces = chess.BaseBoard()
        self._bits = bits
        self._touches = 0
        self._process = None
        document = load_wiring(wiring)
        self._circuit = circuit_for(Wiring(document))
        folder.mkdir(parents=True)
        (folder / "built").write_text(json.dumps(document))
        (folder / "seen").write_text("")
        (folder / "leds").write_bytes(b"")
        (folder / protocol.FILE_NAMES[protocol.WIRING]).write_bytes(stored_form(document))
        if sabotage:
            (folder / "sabotage.py").write_text(sabotage)
        self._publish()

    async def __aenter__(self):
        self.plug_in()
        await self.wait(0)
        return self

    async def __aexit__(self, *_):
        self.unplug()

    def plug_in(self):
        """Powers it up on a new pseudo-terminal, which `port` then points to."""
        command = _command(self._bits, ROOT / "tests/rig/micropython_board/power_on.py")
        board_end, self._host_end = pty.openpty()
        tty.setraw(self._host_end)
        self._process = subprocess.Popen(
            command, stdin=board_end, stdout=board_end, cwd=self.folder, env=_environment()
        )
        os.close(board_end)
        os.symlink(os.ttyname(self._host_end), self.port)

    def unplug(self):
        process, self._process = self._process, None
        if process:
            os.unlink(self.port)
            process.kill()
            process.wait()
            os.close(self._host_end)
            (self.folder / "leds").write_bytes(bytes(len(self._circuit.chain)))

    def lift(self, square):
        self.put(square, None)

    def put(self, square, piece):
        self.pieces.set_piece_at(square, piece)
        self._publish()

    async def wait(self, ms):
        """Holds still until a scan has seen the pieces, however slow the machine, and for a part of `ms`."""
        if self._process:
            await until(self._has_seen_the_pieces)
        await asyncio.sleep(ms / 8000)

    @property
    def lit(self):
        self._circuit.shift_into_leds(self._circuit.built.led_pin, (self.folder / "leds").read_bytes())
        return self._circuit.picture()

    async def until_lit(self, picture):
        await until(lambda: self.lit == picture, lambda: self.lit)

    def _has_seen_the_pieces(self):
        assert self._process.poll() is None, "the firmware has stopped"
        return (self.folder / "seen").read_text() == str(self._touches)

    def _publish(self):
        self._touches += 1
        signs = "".join({None: "0", True: "+", False: "-"}[self.pieces.color_at(at)] for at in chess.SQUARES)
        (self.folder / "pieces.part").write_text(f"{signs}{self._touches}")
        (self.folder / "pieces.part").replace(self.folder / "pieces")
