"""Boards and games, drawn with Rich."""

import chess
from rich.console import Group, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from pawnbridge import wording
from pawnbridge.lights import Light, Picture
from pawnbridge.shapes import Json

RECENT_MOVES = 4
HOLD_BAR_WIDTH = 6
_WOOD = ("#d7af87", "#ffd7af")
# Each light has its own marks too, for a terminal or an eye without colour.
_LIGHTS = {
    Light.FROM: ("()", "#5fafff"),
    Light.TO: ("[]", "#5fd75f"),
    Light.REMOVE: ("××", "#ff875f"),
    Light.CHECK: ("!!", "#ff5f5f"),
    Light.HINT: ("··", "#afd7af"),
    Light.ERROR: ("??", "#ff5f5f"),
    Light.TURN: ("  ", "#ffffd7"),
    Light.OFFER: ("<>", "#d7afff"),
    Light.WARNING: ("~~", "#ffd700"),
    Light.WIN: ("**", "#87d787"),
}


def draw_board(pieces: chess.BaseBoard, lights: Picture, seat: chess.Color) -> Text:
    files = list(range(8)) if seat else list(range(7, -1, -1))
    text = Text(no_wrap=True, overflow="crop")
    for rank in reversed(files):
        text.append(f"{rank + 1} ", "dim")
        for file in files:
            square = chess.square(file, rank)
            piece = pieces.piece_at(square)
            marks, ground = _LIGHTS[lights[square]] if square in lights else ("  ", _WOOD[(file + rank) % 2])
            text.append(
                f"{marks[0]}{piece.unicode_symbol() if piece else ' '}{marks[1]}", f"#000000 on {ground}"
            )
        text.append("\n")
    text.append("  " + "".join(f" {chess.FILE_NAMES[file]} " for file in files), "dim")
    return text


def side_by_side(*columns: RenderableType) -> Grid:
    grid = Grid.grid(padding=(0, 3))
    grid.add_row(*columns)
    return grid


def draw_view(view: Json, age_ms: int) -> RenderableType:
    """`view` is as the page gets it, and was made so long ago."""
    game, near = view["game"], view["seat"]
    far = "black" if near == "white" else "white"
    pieces = chess.BaseBoard(None)
    pieces.set_piece_map(
        {at: chess.Piece.from_symbol(it) for at, it in enumerate(view["pieces"]) if it != "."}
    )
    lights = {chess.parse_square(name): Light[light.upper()] for name, light in view["lights"].items()}
    if game and game["last"] and not view["board"]:
        move = chess.Move.from_uci(game["last"])
        lights = {move.from_square: Light.FROM, move.to_square: Light.TO}
    beside = Group(
        _player(game, far, age_ms), Text(), *_recent_moves(game), Text(), _player(game, near, age_ms)
    )
    choices = "  ".join(choice["san"] for choice in view["choices"])
    below = [Text(view["headline"], "bold") + _hold_bar(view["held"], age_ms), Text(view["words"], "cyan")]
    below.append(Text(choices and f"Or type one of: {choices}", "cyan"))
    below += [Text(it["text"], "dim" if it["up"] else "yellow") for it in (view["link"], view["board"]) if it]
    below.append(Text(view["typeable"], "dim"))
    grid = side_by_side(draw_board(pieces, lights, near == "white"), beside)
    grid.columns[0].min_width = 26
    return Group(grid, *filter(None, below))


def _hold_bar(held: Json | None, age_ms: int) -> Text:
    if not (held and held["hold_ms"]):
        return Text()
    left = round(HOLD_BAR_WIDTH * max(0, held["left_ms"] - age_ms) / held["hold_ms"])
    return Text(f"  {'━' * (HOLD_BAR_WIDTH - left)}{'·' * left}", "not bold cyan")


def _player(game: Json | None, color: str, age_ms: int) -> Text:
    text = Text(game[color] if game else "", "bold", no_wrap=True)
    if clocks := game and game["clocks"]:
        is_running = clocks["running"] == color
        left_ms = max(0, clocks[color] - is_running * max(0, age_ms - clocks["grace_ms"]))
        text.append("  ").append(f" {wording.clock_text(left_ms)} ", "reverse" if is_running else "not bold")
    return text


def _recent_moves(game: Json | None) -> list[Text]:
    rows: list[str] = []
    for half, san in enumerate(game["moves"], game["first_half"]) if game else ():
        if half % 2 and rows:
            rows[-1] += san
        else:
            rows.append(f"{half // 2 + 1}{'...' if half % 2 else '.'} {san}".ljust(12))
    rows = rows[-RECENT_MOVES:]
    return [Text(row) for row in rows + [""] * (RECENT_MOVES - len(rows))]
