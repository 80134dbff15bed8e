"""PGN in and out, and to and from lines of hex: one move code per byte, from the start position.

python-chess's reader skips what it does not know, so `nf3` becomes a pawn move and a blank line cuts a game
in two. Here every word of the main line is understood or refused.
"""

import io
import re
import textwrap
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import chess

from pawnbridge.errors import PawnbridgeError, Refused
from pawnbridge.game import Game, forced_outcome
from pawnbridge.notation import parse_fen, parse_move
from pawnbridge.pawnshake.movecode import decode_moves, encode_moves
from pawnbridge.store.files import read_limited
from pawnbridge.store.games import Games, StoredGame
from pawnbridge.support.text import printable

MAX_BYTES = 64 << 20
MAX_PLIES = 20_000
MAX_LINE_CHARS = 3 * MAX_PLIES  # of hex

_TOKEN = re.compile(
    r"""
      \[[ \t]*(?P<tag>\w{1,255})[ \t]*"(?P<value>(?:\\.|"(?![ \t]*\])|[^"\\\n]){0,1000}+)"[ \t]*\]
    | \{[^}]*\} | ;.* | ^%.* | \$\d+ | e\.p\.?
    | (?P<bracket>[(){\[])
    | (?P<result>1\ ?[-–]\ ?0|0\ ?[-–]\ ?1|(?:1/2|½)(?:\ ?[-–]\ ?(?:1/2|½)|(?!\S))|\*)
    | (?P<number>\d++)(?:\ ?[.…]+|(?=\s)) | (?!--\s)[.…!?+#=/±∓⩲⩱∞\x1a\ufeff-]++(?=[\s\[(){]|$)
    | (?P<move>[^\s(){;$*][^\s(){;$*±∓⩲⩱∞]*)
    """,
    re.VERBOSE | re.MULTILINE,
)
_Moves = Iterable[tuple[str, int | None]]  # SAN, and the mover's time left
_STANDARD_VARIANTS = ("", "standard", "chess", "normal", "classical", "from position")


@dataclass
class PgnGame:
    tags: dict[str, str] = field(default_factory=dict)  # by lower-case name
    board: chess.Board = field(default_factory=chess.Board)  # with the main line on its stack
    result: str = "*"


def read_pgn(path: Path) -> Iterator[PgnGame]:
    """The file's games, one at a time. Only the moves matter, so names in old encodings may lose accents."""
    text = read_limited(path, MAX_BYTES).decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise PawnbridgeError(f"{path} is not UTF-8 text. Save it as a PGN in UTF-8 and try again.")
    return parse_pgn(text, str(path))


def parse_pgn(text: str, source: str) -> Iterator[PgnGame]:
    text = re.sub("\r\n?", "\n", text)
    game, depth, count = PgnGame(), 0, 0
    for token in _TOKEN.finditer(text):
        if token["tag"] and not depth and _begins_another(game, token["tag"].lower()):
            yield game
            game, count = PgnGame(), count + 1
        try:
            depth = _take(game, token, depth)
        except Refused as error:
            line = text.count("\n", 0, token.start()) + 1
            raise PawnbridgeError(f"{source}, line {line}, game {count + 1}: {error}") from error
        if token["result"] and not depth and (game.tags or game.board.move_stack):
            yield game
            game, count = PgnGame(), count + 1
        elif token["result"] and not depth:
            game = PgnGame()  # a result that stands twice is no game
    if depth:
        raise PawnbridgeError(f"{source}, game {count + 1}: a variation is never closed. Add the missing ).")
    if game.tags or game.board.move_stack:
        yield game
    elif not count:
        raise PawnbridgeError(f"{source} holds no game. Is it a PGN file?")


def _begins_another(game: PgnGame, tag: str) -> bool:
    """A game may lack its result, or its moves. Any tag but its first may come twice."""
    return bool(game.board.move_stack) or tag == next(iter(game.tags), None)


def _take(game: PgnGame, token: re.Match[str], depth: int) -> int:
    """Adds one token to the game, and returns how deep in variations the next one lies."""
    if token["bracket"] == "{":
        raise Refused("a comment is never closed. Add the missing }.")
    if token["bracket"] == "[":
        raise Refused('a tag must look like [White "Ann"], on one line, with at most 1,000 characters.')
    if token["bracket"]:
        depth += 1 if token["bracket"] == "(" else -1
        if depth < 0:
            raise Refused("a ) closes no variation. Remove it.")
    elif token["tag"]:
        if depth:
            raise Refused("a variation before this line is never closed. Add the missing ).")
        _take_tag(game, token["tag"].lower(), re.sub(r"\\(.)", r"\1", token["value"]))
    elif token["result"] and not depth:
        game.result = _result(token["result"])
    elif token["number"] == "1" and not depth and len(game.board.move_stack) > 1:
        raise Refused("move 1 comes again. If another game starts there, end this one with its result or *.")
    elif token["move"] and not depth:
        if len(game.board.move_stack) == MAX_PLIES:
            raise Refused(f"a game may have at most {MAX_PLIES:,} plies.")
        game.board.push(parse_move(game.board, token["move"]))
    return depth


def _result(written: str) -> str:
    plain = written.replace(" ", "").replace("–", "-").replace("½", "1/2")
    return plain if plain in ("1-0", "0-1") else "1/2-1/2" if plain.startswith("1/2") else "*"


def _take_tag(game: PgnGame, name: str, value: str) -> None:
    game.tags[name] = value
    if name == "fen":
        game.board = parse_fen(value)
    elif name == "result":
        game.result = _result(value)
    elif name == "variant" and value.strip().lower() not in _STANDARD_VARIANTS:
        raise Refused(f"this is a game of {printable(value, 40)}, and only standard chess is supported.")


def pgn_text(game: Game, started: float | None = None, more_tags: dict[str, str] | None = None) -> str:
    """One game, ending in a line break. `started` is Unix time."""
    return _written(game, ((ply.san, ply.clock_ms) for ply in game.plies), started, more_tags or {})


def stored_pgn(games: Games, entry: StoredGame, event: str) -> str:
    """Skips working out each move's code, which is most of what loading a game costs."""
    moves = ((before.san(move), clock_ms) for before, move, clock_ms in games.moves(entry))
    return _written(entry.heading, moves, entry.started, {"Event": event, "GameId": entry.id})


def _written(game: Game, moves: _Moves, started: float | None, more_tags: dict[str, str]) -> str:
    result = game.outcome.result if game.outcome else "*"
    tags = {
        "Event": "?",
        "Site": "?",
        "Date": "????.??.??" if started is None else time.strftime("%Y.%m.%d", time.localtime(started)),
        "Round": "-",
        "White": game.white,
        "Black": game.black,
        "Result": result,
    }
    if game.chess960:
        tags["Variant"] = "Chess960"
    if not game.start.is_standard:
        tags |= {"SetUp": "1", "FEN": game.start_fen}
    if clock := game.time_control:
        tags["TimeControl"] = f"{clock.initial_ms / 1000:g}+{clock.increment_ms / 1000:g}"
    if game.outcome:
        tags["Termination"] = game.outcome.reason
    lines = [f'[{name} "{_escaped(value)}"]' for name, value in (tags | more_tags).items()]
    # No-break spaces keep a number with its move, and a comment on one line.
    words = " ".join([*_move_words(moves, game.position(0).ply()), result])
    movetext = textwrap.fill(words, 80, break_on_hyphens=False).replace("\xa0", " ")
    return "\n".join([*lines, "", movetext, ""])


def _escaped(value: str) -> str:
    return printable(value, 255).replace("\\", "\\\\").replace('"', '\\"')


def _move_words(moves: _Moves, first_half: int) -> Iterator[str]:
    needs_number = True
    for half, (san, clock_ms) in enumerate(moves, first_half):
        number = f"{half // 2 + 1}{'...' if half % 2 else '.'}\xa0"
        yield (number if needs_number or not half % 2 else "") + san
        needs_number = clock_ms is not None
        if clock_ms is not None:
            minutes, seconds = divmod(max(0, clock_ms) // 1000, 60)
            yield f"{{[%clk\xa0{minutes // 60}:{minutes % 60:02}:{seconds:02}]}}"


def pgn_to_hex(path: Path) -> Iterator[str]:
    for number, game in enumerate(read_pgn(path), 1):
        if game.board.root() != chess.Board():
            raise PawnbridgeError(
                f"{path}, game {number}: it has a FEN of its own, and a line of codes always begins "
                "at the start position. Leave that game out."
            )
        yield encode_moves(game.board.move_stack).hex()


def hex_to_pgn(source: BinaryIO) -> Iterator[str]:
    """A PGN for each line that is not blank."""
    text = io.TextIOWrapper(source, encoding="utf-8-sig", errors="replace")
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARS + 1), ""), 1):
        if len(line) > MAX_LINE_CHARS:
            raise PawnbridgeError(f"Line {number} is longer than the limit of {MAX_LINE_CHARS:,} characters.")
        try:
            codes = bytes.fromhex(line)
        except ValueError as error:
            raise PawnbridgeError(
                f"Line {number} is not pairs of hex digits in UTF-8 text. Give what `encode` prints."
            ) from error
        if codes:
            yield _decoded(codes, number)


def _decoded(codes: bytes, line: int) -> str:
    board = chess.Board()
    try:
        sans = [board.san_and_push(move) for move in decode_moves(codes)]
    except Refused as error:
        raise PawnbridgeError(f"Line {line}, {error} Check that the line is whole.") from error
    outcome = None if any(board.legal_moves) else forced_outcome(board)
    return _written(Game("", None, "?", "?", outcome=outcome), ((san, None) for san in sans), None, {})
