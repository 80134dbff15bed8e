"""The live view in a real terminal."""

import asyncio
import re
import shlex
import subprocess

import aiohttp
import chess
import pytest

from pawnbridge.console.lines import as_text
from pawnbridge.events import BoardStatus
from pawnbridge.game import Outcome
from pawnbridge.simulation.hands import carry_out
from tests.rig.games import FOOLS_MATE, game_of
from tests.rig.micropython import PtyBoard
from tests.rig.seat import PATIENCE_S, until
from tests.rig.tools import PAWNBRIDGE, need


@pytest.fixture
def terminal(tmp_path):
    class Terminal:
        def tmux(self, *arguments):
            command = [need("tmux"), "-u", "-S", tmp_path / "tmux", *arguments]
            return subprocess.run(command, check=True, capture_output=True, text=True).stdout

        def run(self, *arguments):
            self.type(f'clear; {shlex.join([*PAWNBRIDGE, *map(str, arguments)])}; echo "exit" $?')

        def type(self, line):
            self.tmux("send-keys", line, "Enter")

        async def shows(self, text):
            await until(lambda: text in self.tmux("capture-pane", "-p", "-J"))

    terminal = Terminal()
    terminal.tmux("new-session", "-d", "-x", "80", "-y", "24", "sh")
    yield terminal
    terminal.tmux("kill-server")


async def test_typing_a_game_with_ctrl_c_in_the_middle(terminal, home):
    terminal.run("record", "--board", "screen", "--white", "[red]Ann")
    await terminal.shows("White to move")
    terminal.type("e4")
    await terminal.shows("Black to move")
    await terminal.shows("[red]Ann")
    terminal.type("Ke5")
    await terminal.shows("Ke5 is not legal")
    terminal.tmux("send-keys", "C-c")
    await terminal.shows("exit 130")
    terminal.run("resume", "--board", "screen")
    await terminal.shows("1. e4")
    terminal.type("resign")
    await terminal.shows("White wins: resignation")
    await terminal.shows("exit 0")
    assert home.games.find(None).ply_count == 1


async def test_ctrl_c_turns_the_leds_off_and_frees_the_port(terminal, tmp_path):
    async with PtyBoard(tmp_path / "board") as board:
        for _ in range(2):
            terminal.run("record", "--board", board.port)
            await until(lambda: board.lit)
            terminal.tmux("send-keys", "C-c")
            await terminal.shows("exit 130")
            assert await until(lambda: not board.lit)


async def test_the_daemons_terminal_offers_a_rematch(terminal, home):
    home.games.add(game_of(FOOLS_MATE, None, outcome=Outcome("0-1", "checkmate")), "record")
    terminal.run("serve", "--board", "screen", "--listen", "127.0.0.1:0")
    await terminal.shows("Listening on")
    terminal.type("rematch")
    await terminal.shows(" against ")
    terminal.tmux("send-keys", "C-c")
    await terminal.shows("exit 130")


def test_a_battery_report_is_not_a_second_greeting():
    assert as_text(BoardStatus("Air", True, battery=40)) == "Board: Air, battery 40%"


async def test_the_daemon_keeps_running_as_a_shells_background_job(terminal, home):
    command = [*PAWNBRIDGE, "serve", "--board", "screen", "--listen", "127.0.0.1:0"]
    terminal.type(f"{shlex.join(command)} &")
    await terminal.shows("Listening on")
    url = re.search(r"http://\S+", terminal.tmux("capture-pane", "-p", "-J"))[0]
    try:
        async with aiohttp.request("GET", url, timeout=aiohttp.ClientTimeout(PATIENCE_S)) as response:
            assert response.status == 200
    finally:
        terminal.type("kill $!; kill -CONT $!")
    await terminal.shows("Stopped. Unfinished games")


async def test_a_seen_move_is_shown_and_the_space_bar_sends_it(terminal, home, tmp_path):
    home.change_settings(hold=30)
    async with PtyBoard(tmp_path / "board") as board:
        connected = asyncio.Future()
        server = await asyncio.start_server(lambda *pair: connected.set_result(pair), "127.0.0.1", 0)
        async with server:
            address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
            terminal.run("chessserver", "--connect", address, "--color", "white", "--board", board.port)
            await terminal.shows("Your move")
            await carry_out(board, chess.Board(), chess.Move.from_uci("g1f3"))
            await terminal.shows("Sending Nf3 in a moment")
            terminal.tmux("send-keys", "Space")
            await terminal.shows("1. Nf3")
            assert "Sending Nf3" not in terminal.tmux("capture-pane", "-p")
            (await connected)[1].close()
