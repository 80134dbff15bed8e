"""Reads the lines of a trace file, and says exactly what is wrong with a broken one."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import chess

from pawnbridge.errors import PawnbridgeError
from pawnbridge.game import TimeControl
from pawnbridge.sensing.habits import ReaderOptions
from pawnbridge.sensing.hold import hold_for
from pawnbridge.sensing.journal import SIDES, VERSION
from pawnbridge.sensing.reading import EMPTY, Senses

MAX_SCAN_MS = 10_000
MAX_T_MS = 2**53
MAX_PATIENCE = 10
SYMBOLS = {Senses.OCCUPANCY: "x", Senses.COLOUR: "Oo", Senses.IDENTITY: "PNBRQKpnbrqk"}
SQUARES = {name: square for square, name in enumerate(chess.SQUARE_NAMES)}
PROMOTIONS = {"q": chess.QUEEN, "r": chess.ROOK, "b": chess.BISHOP, "n": chess.KNIGHT}

Line = dict[str, Any]
Choice = TypeVar("Choice")


class BrokenLine(Exception):
    """Its message is the cause. Whoever counts the lines adds the place."""


@dataclass(frozen=True)
class Header:
    name: str
    senses: Senses
    scan_ms: int
    position: chess.Board
    local: chess.Color | None
    habits: ReaderOptions
    rewinds: bool
    rested: bool
    hold_ms: int | None
    live: bool  # it holds every reading that mattered, so no more are to be simulated


def parse_line(text: str) -> Line:
    try:
        line = json.loads(text)
    except json.JSONDecodeError as error:
        raise BrokenLine(f"it is not JSON ({error.msg} at column {error.colno})") from error
    except (ValueError, RecursionError) as error:
        raise BrokenLine("it holds a number that is too long, or is nested too deeply") from error
    if not isinstance(line, dict):
        raise BrokenLine("it must be a JSON object")
    return line


def parse_header(line: Line) -> Header:
    if line["trace"] != VERSION:
        found = _quoted(line["trace"])
        raise BrokenLine(f'"trace" must be {VERSION}, the only version known here, not {found}')
    local = one_of(line.get("local"), '"local"', SIDES)
    patience = _value(line, "patience", f"a number from 1 to {MAX_PATIENCE}", _within(1, MAX_PATIENCE), 1.0)
    turned = _value(line, "turned", "true, false or null", lambda it: it is None or type(it) is bool, False)
    dead = _value(line, "dead_squares", "a list of squares", _is(list), [])
    rewinds = parse_flag(line, "rewinds", default=local is None)
    return Header(
        name=_value(line, "name", "text", _is(str), ""),
        senses=one_of(line.get("senses"), '"senses"', {senses.value: senses for senses in Senses}),
        scan_ms=round(_value(line, "scan_ms", f"a number from 0 to {MAX_SCAN_MS}", _within(0, MAX_SCAN_MS))),
        position=parse_position(line),
        local=local,
        habits=ReaderOptions(patience, turned, dead_squares=frozenset(map(_square, dead))),
        rewinds=rewinds,
        hold_ms=parse_hold(line) if "hold" in line else 0 if rewinds else _hold_of_clock(line),
        rested=parse_flag(line, "rested"),
        live=parse_flag(line, "live"),
    )


def parse_hold(line: Line) -> int | None:
    if line["hold"] is None:
        return None
    return int(_value(line, "hold", "a number of milliseconds, or null", _within(0, MAX_T_MS)))


def _hold_of_clock(line: Line) -> int:
    if line.get("clock") is None:
        return hold_for(None) if "clock" in line else 0
    try:
        return hold_for(TimeControl.parse(str(line["clock"])))
    except PawnbridgeError as error:
        raise BrokenLine(f'"clock" must be null or such as "15+10", not {_quoted(line["clock"])}') from error


def parse_position(keys: object) -> chess.Board:
    if not isinstance(keys, dict):
        raise BrokenLine('"follow" must be an object with a "fen"')
    history = _value(keys, "history", "a list of moves", _is(list), [])
    key = "start_fen" if history else "fen"
    try:
        board = chess.Board(_value(keys, key, "a position in FEN", _is(str)))
    except ValueError as error:
        raise BrokenLine(f'"{key}" is not a position in FEN ({error})') from error
    board.castling_rights = board.clean_castling_rights()
    if any(len(board.pieces(chess.KING, color)) != 1 for color in chess.COLORS):
        raise BrokenLine(f'"{key}" is not a legal position: each side needs one king')
    if board.status() & chess.STATUS_INVALID_EP_SQUARE:
        board.ep_square = None
    for move in map(parse_move, history):
        if not board.is_legal(move):
            raise BrokenLine(f'"history" holds {move.uci()}, which is illegal there')
        board.push(move)
    return board


def parse_move(text: object) -> chess.Move:
    try:
        return chess.Move.from_uci(str(text).strip().lower())
    except ValueError as error:
        raise BrokenLine(f"{_quoted(text)} is not a move such as e2e4 or e7e8q") from error


def parse_time(line: Line, earliest: int) -> int:
    t_ms: int = round(_value(line, "t", "a number of milliseconds, 0 or more", _within(0, MAX_T_MS)))
    if t_ms < earliest:
        raise BrokenLine(f'"t" goes back from {earliest} to {t_ms}')
    return t_ms


def parse_flag(line: Line, key: str, *, default: bool = False) -> bool:
    return bool(_value(line, key, "true or false", _is(bool), default))


def parse_set(line: Line, senses: Senses) -> dict[chess.Square, str]:
    changes = {}
    for name, symbol in _value(line, "set", 'an object such as {"e2":"."}', _is(dict)).items():
        if symbol != EMPTY and not (
            isinstance(symbol, str) and len(symbol) == 1 and symbol in SYMBOLS[senses]
        ):
            if senses is not Senses.OCCUPANCY or symbol != "X":
                allowed = " ".join(SYMBOLS[senses] + EMPTY)
                raise BrokenLine(
                    f"{name[:9]} is {_quoted(symbol)}, but {senses} boards show one of {allowed}"
                )
            symbol = "x"
        changes[_square(name)] = symbol
    return changes


def one_of(value: object, what: str, choices: dict[str, Choice]) -> Choice:
    word = str(value).strip().lower()
    if word not in choices:
        raise BrokenLine(f"{what} must be one of {', '.join(choices)}, not {_quoted(value)}")
    return choices[word]


def _square(name: object) -> chess.Square:
    square = SQUARES.get(str(name).lower())
    if square is None:
        raise BrokenLine(f"{_quoted(name)} is not a square")
    return square


def _value(line: Line, key: str, wants: str, accepts: Callable[[Any], bool], *default: object) -> Any:
    if key not in line:
        if not default:
            raise BrokenLine(f'"{key}" is missing; it must be {wants}')
        return default[0]
    if not accepts(line[key]):
        raise BrokenLine(f'"{key}" must be {wants}, not {_quoted(line[key])}')
    return line[key]


def _is(kind: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kind)


def _within(least: int, most: int) -> Callable[[Any], bool]:
    return lambda value: type(value) in (int, float) and least <= value <= most


def _quoted(value: object) -> str:
    return json.dumps(value)[:40]
