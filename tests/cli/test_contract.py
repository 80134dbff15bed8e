"""What programs may count on from a playing command, whoever the opponent. Real processes."""

import json
import os
import subprocess
from asyncio.subprocess import PIPE
from dataclasses import replace

import chess
import pytest

from pawnbridge.opponents.lichess import login_with_token
from pawnbridge.simulation.hands import carry_out
from pawnbridge.store.home import Home
from tests.rig.bridges import run
from tests.rig.games import FOOLS_MATE, game_of
from tests.rig.lichess import local_lichess
from tests.rig.micropython import PtyBoard
from tests.rig.seat import PATIENCE_S, until
from tests.rig.tools import PAWNBRIDGE

CODES = {"f2f3": 14, "e7e5": 8, "g2g4": 15, "d8h4": 17}


def assert_fools_mate(events, color):
    first, *moves, last = (event for event in events if event["event"] in ("start", "move", "end"))
    assert (first["event"], first["color"]) == ("start", color)
    by = {"white": ["local", "remote"], "black": ["remote", "local"], "both": ["local"] * 2}[color] * 2
    assert [(move["ply"], move["uci"], move["code"], move["by"]) for move in moves] == list(
        zip(range(1, 5), CODES, CODES.values(), by, strict=True)
    )
    assert last == {"event": "end", "result": "0-1", "reason": "checkmate", "game": first["game"]}
    assert {move["game"] for move in moves} == {first["game"]}
    assert moves[0]["fen"] == "rnbqkbnr/pppppppp/8/8/8/5P2/PPPPP1PP/RNBQKBNR b KQkq - 0 1"


@pytest.mark.parametrize(
    ("listener", "event", "field", "dialler"),
    [
        ("host --color white", "invite", "invite", "join"),
        ("chessserver", "listening", "url", "chessserver --color black --connect"),
    ],
    ids=["friend", "chessserver"],
)
async def test_two_commands_report_one_game_and_outlast_their_input(start, listener, event, field, dialler):
    white = await start("ann", *listener.split(), "--listen", "127.0.0.1:0")
    black = await start("ben", *dialler.split(), (await white.next(event))[field])
    for side in (white, black):
        await side.next("start")
    for number, move in enumerate(CODES):
        mover = (white, black)[number % 2]
        mover.type(move)
        if number >= 2:
            mover.process.stdin.close()
        for side in (white, black):
            await side.next("move")
    for side, color in ((white, "white"), (black, "black")):
        assert await side.exit() == (0, "")
        assert_fools_mate(side.events, color)


async def test_a_lichess_game_goes_on_when_nobody_reads_the_output(start, tmp_path, monkeypatch):
    async with local_lichess(monkeypatch) as lichess:
        with Home(tmp_path / "ann") as home:
            await login_with_token(home, lichess.token)
        game, (unread, output) = lichess.start_game(chess.WHITE), os.pipe()
        os.close(unread)
        white = await start("ann", "lichess", "play", game.id, stdout=output)
        os.close(output)
        white.type("f3")
        await until(lambda: game.board.move_stack)
        game.play("e7e5")
        white.type("resign")
        assert (await white.process.stderr.read(), await white.process.wait()) == (b"", 0)


async def test_record_takes_piped_games_one_after_another(start):
    both = await start("ann", "record")
    both.type("\n".join([*CODES] * 2))
    for _ in range(2):
        both.events.clear()
        await both.next("end")
        assert_fools_mate(both.events, "both")


async def test_a_trace_outlives_a_kill_and_putting_aside(start, tmp_path):
    trace, position, moves = tmp_path / "trace.jsonl", chess.Board(), iter(CODES)

    async def move():
        await carry_out(board, position, made := chess.Move.from_uci(next(moves)))
        position.push(made)

    async with PtyBoard(tmp_path / "board") as board:
        command = await start("ann", "record", "--trace", trace, board=board.port)
        await command.next("start")
        await move()
        await command.next("move")
        await command.kill()
        await move()
        command = await start("ann", "resume", "--trace", trace, board=board.port)
        for _ in range(2):
            await command.next("move")
        command.type("aside")
        await until(lambda: not board.lit)
        command.type("continue")
        await until(lambda: board.lit)
        await move()
        await command.next("move")
        await command.kill()
    replayed = map(json.loads, run(tmp_path, "replay", trace, "--json").stdout.splitlines())
    assert [[move["uci"] for move in each["moves"]] for each in replayed] == [["f2f3"], ["e7e5"], ["g2g4"]]


def test_the_demo_ends_quietly_once_nobody_reads_it():
    unread, output = os.pipe()
    os.close(unread)
    done = subprocess.run([*PAWNBRIDGE, "demo", "--fast"], stdout=output, stderr=PIPE, timeout=PATIENCE_S)
    os.close(output)
    assert done.stderr == b""


def test_results_are_utf_8_whatever_the_locale(home, monkeypatch):
    home.games.add(replace(game_of(FOOLS_MATE), white="Таль"), "engine")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert '[White "Таль"]' in subprocess.check_output([*PAWNBRIDGE, "games", "export"]).decode()
