"""Boards and games, drawn with Rich."""

import time

import chess
from rich.console import Group, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from pawnbridge import wording
from pawnbridge.events import View
from pawnbridge.game import Game
from pawnbridge.lights import Light, Picture
from pawnbridge.support.text import printable

RECENT_MOVES = 4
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


def draw_view(view: View, typeable: str) -> RenderableType:
    game = view.game
    seat = not game or game.color is not chess.BLACK
    lights = view.lights if view.board else _last_move(game)
    beside = Group(_player(game, not seat), Text(), *_recent_moves(game), Text(), _player(game, seat))
    below = [Text(wording.headline(view), "bold")]
    if view.words:
        below.append(Text(wording.sentence(view.words), "cyan"))
    if view.choices:
        below.append(Text(f"Or type one of: {'  '.join(map(view.position.san, view.choices))}", "cyan"))
    if link := wording.link_state(view):
        below.append(Text(link, "dim" if view.presence.here else "yellow"))
    if view.board:
        below.append(Text(wording.board_state(view.board), "dim" if view.board.connected else "yellow"))
    if typeable:
        below.append(Text(printable(typeable), "dim"))
    grid = side_by_side(draw_board(view.position, lights, seat), beside)
    grid.columns[0].min_width = 26
    return Group(grid, *below)


def _last_move(game: Game | None) -> Picture:
    move = game.plies[-1].move if game and game.plies else None
    return {move.from_square: Light.FROM, move.to_square: Light.TO} if move else {}


def _player(game: Game | None, color: chess.Color) -> Text:
    text = Text(wording.name_of(game, color) if game else "", "bold", no_wrap=True)
    if game and game.clocks:
        left = wording.clock_text(game.clocks.left_ms(color, time.monotonic()))
        text.append("  ").append(f" {left} ", "reverse" if game.clocks.running == color else "not bold")
    return text


def _recent_moves(game: Game | None) -> list[Text]:
    rows: list[str] = []
    for number in range(max(1, len(game.plies) - 2 * RECENT_MOVES), len(game.plies) + 1) if game else ():
        assert game
        if game.mover(number) == chess.WHITE or not rows:
            rows.append(f"{wording.numbered(game, number):<12}")
        else:
            rows[-1] += game.plies[number - 1].san
    rows = rows[-RECENT_MOVES:]
    return [Text(row) for row in rows + [""] * (RECENT_MOVES - len(rows))]
