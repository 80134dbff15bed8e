"""The next step from whatever the board shows to the game's position, in lights and in words."""

from dataclasses import dataclass, field

import chess

from pawnbridge.lights import Light, Picture, move_picture
from pawnbridge.sensing.reading import EMPTY, Senses
from pawnbridge.sensing.sync import RemoteMove, SyncState


@dataclass(frozen=True)
class Guidance:
    words: str = ""
    picture: Picture = field(default_factory=dict)


def carry_out(remote: RemoteMove) -> Guidance:
    before, plan, move = remote.before, remote.plan, remote.plan.move
    start, end = chess.square_name(plan.start), chess.square_name(plan.end)
    words = f"Move the {_name(before.piece_at(plan.start))} from {start} to {end}"
    if len(plan.carries) > 1:
        words += ", and the rook from {} to {}".format(*map(chess.square_name, plan.carries[1][:2]))
    elif plan.castles:
        words += ", to castle"
    elif before.is_en_passant(move):
        words += f", and take the pawn on {end[0]}{start[1]} off the board"
    elif victim := before.piece_type_at(move.to_square):
        words += f", taking the {chess.piece_name(victim)}"
    if move.promotion:
        words += f", and make it a {chess.piece_name(move.promotion)}"
    return Guidance(words + ".", move_picture(before, move))


def legal_squares(state: SyncState) -> Picture:
    """Where the one piece in the hand may go."""
    position = state.position
    own = position.occupied_co[position.turn]
    lifted = [at for at in state.missing(state.wrong) if state.log.watched(at) and own >> at & 1]
    if len(lifted) != 1 or state.missing(state.wrong) != state.wrong:
        return {}
    return {move.to_square: Light.HINT for move in position.generate_legal_moves(chess.BB_SQUARES[lifted[0]])}


def next_step(state: SyncState) -> Guidance:
    wrong = state.wrong | state.wrong_piece_squares()
    if not wrong:
        return Guidance()
    position, changes = state.position, state.log.changes
    gaps = state.missing(wrong)
    rest = f" {len(wrong)} squares differ from the game." if len(wrong) > 4 else ""

    # Finish with the piece in the hand before asking for another.
    latest = changes[-1] if changes else None
    if latest and latest.new == EMPTY and latest.old != state.game.view[latest.square]:
        homes = [gap for gap in gaps if state.game.view[gap] == latest.old]
        if homes:
            return _fill(state, _likeliest(state, homes, latest.square), rest)

    if carried := _carried_in_error(state, gaps):
        home, square = carried
        name = chess.piece_name(position.piece_type_at(home) or chess.PAWN)
        words = f"Put the {name} on {chess.square_name(square)} back on {chess.square_name(home)}."
        return Guidance(words + rest, {square: Light.FROM, home: Light.TO})

    misplaced = sorted(wrong - gaps, key=lambda square: (-_changed_ms(state, square), square))
    for square in misplaced:
        piece = _piece_on(state, square)
        homes = [gap for gap in gaps if state.game.view[gap] == state.squares[square] or piece]
        homes = [gap for gap in homes if piece in (None, position.piece_at(gap))]
        if homes:
            home = _likeliest(state, homes, square)
            name = chess.piece_name(position.piece_type_at(home) or chess.PAWN)
            start, end = chess.square_name(square), chess.square_name(home)
            was_there = state.is_going_back or state.log.watched(home) or not state.known_pieces
            if was_there and not any(remote.plan.end == home for remote in state.recent_remote):
                words = f"Put the {name} on {start} back on {end}."
            else:
                words = f"Move the {name} on {start} to {end}."
            return Guidance(words + rest, {square: Light.FROM, home: Light.TO})
    if misplaced:
        # A piece that is wanted on a square still taken can move there once that is cleared.
        wanted = {position.piece_at(square) for square in wrong} - {None}
        square = min(misplaced, key=lambda square: _piece_on(state, square) in wanted)
        words = f"Take the {_name(_piece_on(state, square))} on {chess.square_name(square)} off the board."
        return Guidance(words + rest, {square: Light.REMOVE})
    return _fill(state, min(gaps, key=lambda gap: (_changed_ms(state, gap), gap)), rest)


def _carried_in_error(state: SyncState, gaps: set[chess.Square]) -> tuple[chess.Square, chess.Square] | None:
    """From and to, if another piece was moved instead of the opponent's. Sensors may not tell them apart."""
    log = state.log
    remote = state.to_carry_out
    if not remote or state.known_pieces or log.last(remote[0].plan.start) or not log.changes:
        return None
    landing = log.changes[-1]
    lifts = [lift for gap in gaps if log.watched(gap) and (lift := log.lift(gap))]
    is_astray = landing.square in state.wrong or landing.square == state.to_carry_out[0].plan.end
    if len(lifts) == 1 and is_astray and lifts[0].old == landing.new == state.game.view[lifts[0].square]:
        return lifts[0].square, landing.square
    return None


def _fill(state: SyncState, square: chess.Square, rest: str) -> Guidance:
    words = f"Put the {_name(state.position.piece_at(square))} on {chess.square_name(square)}."
    return Guidance(words + rest, {square: Light.TO})


def _likeliest(state: SyncState, homes: list[chess.Square], start: chess.Square) -> chess.Square:
    """A square that was seen to empty comes before one that may just be dead."""
    awaited = {remote.plan.end for remote in state.recent_remote}
    likely = [home for home in homes if home in awaited or state.log.lift(home)]
    return min(likely or homes, key=lambda home: (chess.square_distance(start, home), home))


def _changed_ms(state: SyncState, square: chess.Square) -> int:
    change = state.log.last(square)
    return change.t_ms if change else 0


def _piece_on(state: SyncState, square: chess.Square) -> chess.Piece | None:
    if state.senses is Senses.IDENTITY:
        return chess.Piece.from_symbol(state.squares[square])
    return state.known_pieces.piece_at(square) if state.known_pieces else None


def _name(piece: chess.Piece | None) -> str:
    return f"{chess.COLOR_NAMES[piece.color]} {chess.piece_name(piece.piece_type)}" if piece else "piece"


class Guide:
    """When to speak. It keeps quiet, or keeps to the opponent's move, while a hand may be at work."""

    def __init__(self, state: SyncState, *, show_legal_squares: bool) -> None:
        self.correcting = True  # once it has begun, it goes on without pauses until the board is right
        self._state = state
        self._show_legal_squares = show_legal_squares

    def consider(self) -> None:
        """Call when the board differs from the game, and shows no certain move."""
        state = self._state
        if state.to_carry_out and state.shows(state.view_before_remote):
            self.correcting = False
        elif state.wrong <= state.log.flickering.keys():
            self.correcting = state.reached(state.log.steady_since(state.wrong) + state.hand.lost)
        elif not self.correcting and (not state.to_carry_out or self._is_misplayed()):
            in_hand = len(state.wrong) <= 2 and state.missing(state.wrong) == state.wrong
            self.correcting = state.still_for(state.hand.lost if in_hand else state.hand.nag)

    def guidance(self, asking: Guidance | None, *, our_turn: bool) -> Guidance:
        state = self._state
        if state.to_carry_out and not asking and not (self.correcting and state.wrong):
            return carry_out(state.to_carry_out[0])
        hints = legal_squares(state) if self._show_legal_squares and our_turn else {}
        if asking:
            is_menu = Light.TO in asking.picture.values() and Light.HINT in asking.picture.values()
            return asking if is_menu else Guidance(asking.words, hints or asking.picture)
        if self.correcting or (state.known_pieces and not state.wrong):
            step = next_step(state)
            return Guidance(step.words, hints or step.picture)
        return Guidance("", hints)

    def _is_misplayed(self) -> bool:
        """Whether a piece stands where neither the opponent's move nor an early reply would have put it."""
        state = self._state
        remote = state.to_carry_out[-1]
        others = state.wrong.difference(*(remote.plan.ends for remote in state.to_carry_out))
        missing = state.missing(others)
        replies = {square for square in missing if state.position.color_at(square) != remote.before.turn}
        if len(others - missing) > len(replies):
            return True
        if not replies and any(state.log.watched(square) for square in missing):
            return True  # another piece of theirs was moved
        filled = (square for square in state.wrong if remote.plan.ends.get(square, EMPTY) != EMPTY)
        return not replies and any(state.log.watched(at) and state.log.landing(at) for at in filled)
