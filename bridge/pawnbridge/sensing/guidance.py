"""The next step from whatever the board shows to the game's position, in lights and in words."""

from dataclasses import dataclass, field

import chess

from pawnbridge.lights import Light, Picture, move_picture
from pawnbridge.moves import move_effects
from pawnbridge.sensing.ledger import castling_rook
from pawnbridge.sensing.reading import EMPTY, Senses
from pawnbridge.sensing.scene import Owed, Scene


@dataclass(frozen=True)
class Guidance:
    words: str = ""
    picture: Picture = field(default_factory=dict)


def carry_out(owed: Owed) -> Guidance:
    before, move = owed.before, owed.move
    start, end = chess.square_name(move.from_square), chess.square_name(move.to_square)
    words = f"Move the {_name(before.piece_at(move.from_square))} from {start} to {end}"
    if before.is_castling(move):
        words += ", and the rook from {} to {}".format(*map(chess.square_name, castling_rook(move)))
    elif before.is_en_passant(move):
        words += f", and take the pawn on {end[0]}{start[1]} off the board"
    elif victim := before.piece_type_at(move.to_square):
        words += f", taking the {chess.piece_name(victim)}"
    if move.promotion:
        words += f", and make it a {chess.piece_name(move.promotion)}"
    return Guidance(words + ".", move_picture(before, move))


def seen_guidance(before: chess.Board, move: chess.Move) -> Guidance:
    return Guidance("", dict.fromkeys(move_effects(before, move).changes, Light.HINT))


def legal_squares(scene: Scene) -> Picture:
    """Where the one piece in the hand may go."""
    position = scene.position
    lifted = [
        square
        for square in scene.missing(scene.wrong)
        if scene.track.watched(square) and position.color_at(square) == position.turn
    ]
    if len(lifted) != 1 or scene.missing(scene.wrong) != scene.wrong:
        return {}
    return {move.to_square: Light.HINT for move in position.generate_legal_moves(chess.BB_SQUARES[lifted[0]])}


def next_step(scene: Scene) -> Guidance:
    wrong = scene.wrong | scene.impostors()
    if not wrong:
        return Guidance()
    position, changes = scene.position, scene.track.changes
    gaps = scene.missing(wrong)
    rest = f" {len(wrong)} squares differ from the game." if len(wrong) > 4 else ""

    # Finish with the piece in the hand before asking for another.
    latest = changes[-1] if changes else None
    if latest and latest.new == EMPTY and latest.old != scene.ledger.view[latest.square]:
        homes = [gap for gap in gaps if scene.ledger.view[gap] == latest.old]
        if homes:
            return _fill(scene, _likeliest(scene, homes, latest.square), rest)

    if carried := _carried_in_error(scene, gaps):
        home, square = carried
        name = chess.piece_name(position.piece_type_at(home) or chess.PAWN)
        words = f"Put the {name} on {chess.square_name(square)} back on {chess.square_name(home)}."
        return Guidance(words + rest, {square: Light.FROM, home: Light.TO})

    misplaced = sorted(wrong - gaps, key=lambda square: (-_changed_ms(scene, square), square))
    for square in misplaced:
        piece = _piece_on(scene, square)
        homes = [
            gap
            for gap in gaps
            if (position.piece_at(gap) == piece if piece else scene.ledger.view[gap] == scene.squares[square])
        ]
        if homes:
            home = _likeliest(scene, homes, square)
            name = chess.piece_name(position.piece_type_at(home) or chess.PAWN)
            start, end = chess.square_name(square), chess.square_name(home)
            was_there = scene.is_going_back or scene.track.watched(home) or not scene.stood
            if was_there and not any(owed.move.to_square == home for owed in scene.told):
                words = f"Put the {name} on {start} back on {end}."
            else:
                words = f"Move the {name} on {start} to {end}."
            return Guidance(words + rest, {square: Light.FROM, home: Light.TO})
    if misplaced:
        # A piece that is wanted on a square still taken can move there once that is cleared.
        wanted = {position.piece_at(square) for square in wrong} - {None}
        square = min(misplaced, key=lambda square: _piece_on(scene, square) in wanted)
        words = f"Take the {_name(_piece_on(scene, square))} on {chess.square_name(square)} off the board."
        return Guidance(words + rest, {square: Light.REMOVE})
    return _fill(scene, min(gaps, key=lambda gap: (_changed_ms(scene, gap), gap)), rest)


def _carried_in_error(scene: Scene, gaps: set[chess.Square]) -> tuple[chess.Square, chess.Square] | None:
    """From and to, if another piece was moved instead of the opponent's. Sensors may not tell them apart."""
    track = scene.track
    if not scene.owed or scene.stood or track.last(scene.owed[0].move.from_square) or not track.changes:
        return None
    landing = track.changes[-1]
    lifts = [lift for gap in gaps if track.watched(gap) and (lift := track.lift(gap))]
    is_astray = landing.square in scene.wrong or landing.square == scene.owed[0].move.to_square
    if len(lifts) == 1 and is_astray and lifts[0].old == landing.new == scene.ledger.view[lifts[0].square]:
        return lifts[0].square, landing.square
    return None


def _fill(scene: Scene, square: chess.Square, rest: str) -> Guidance:
    words = f"Put the {_name(scene.position.piece_at(square))} on {chess.square_name(square)}."
    return Guidance(words + rest, {square: Light.TO})


def _likeliest(scene: Scene, homes: list[chess.Square], start: chess.Square) -> chess.Square:
    """A square that was seen to empty comes before one that may just be dead."""
    awaited = {owed.move.to_square for owed in scene.told}
    return min(
        homes,
        key=lambda home: (
            home not in awaited and not scene.track.lift(home),
            chess.square_distance(start, home),
            home,
        ),
    )


def _changed_ms(scene: Scene, square: chess.Square) -> int:
    change = scene.track.last(square)
    return change.t_ms if change else 0


def _piece_on(scene: Scene, square: chess.Square) -> chess.Piece | None:
    if scene.senses is Senses.IDENTITY:
        return chess.Piece.from_symbol(scene.squares[square])
    return scene.stood.piece_at(square) if scene.stood else None


def _name(piece: chess.Piece | None) -> str:
    return f"{chess.COLOR_NAMES[piece.color]} {chess.piece_name(piece.piece_type)}" if piece else "piece"
