"""The board's own legal-move generator. It shares nothing with the host's, which is its point.

Cells are numbered 16 * rank + file, so a step off the board sets a bit of 0x88. A move is the integer
`from << 9 | to << 3 | promotion` over squares 0 to 63, which sorts in the order of move codes.

Castling rights that name files, such as `HAha`, make it Chess960. Castling is then the king taking its rook.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pawnboard.interfaces import Slices

PAWN, KNIGHT, BISHOP, ROOK, QUEEN, KING = 1, 2, 3, 4, 5, 6
WHITE, BLACK = 8, 16  # a piece is its kind plus its colour
_BOTH = WHITE | BLACK
_NOWHERE = -1

_DIAGONALS = (-17, -15, 15, 17)
_STRAIGHTS = (-16, -1, 1, 16)
_AROUND = _DIAGONALS + _STRAIGHTS
_JUMPS = (-33, -31, -18, -14, 14, 18, 31, 33)
_STEPS = ((), (), _JUMPS, _DIAGONALS, _STRAIGHTS, _AROUND, _AROUND)
_SLIDERS = ((BISHOP, _DIAGONALS), (ROOK, _STRAIGHTS))
_PIECES = {letter: (WHITE if at < 6 else BLACK) | at % 6 + PAWN for at, letter in enumerate(b"PNBRQKpnbrqk")}
_DIGIT_0 = ord("0")
_FILES = "abcdefgh"


def square_of(cell: int) -> int:
    return (cell + (cell & 7)) >> 1


def cell_of(square: int) -> int:
    return square + (square & 56)


def parts(move: int) -> "tuple[int, int, int]":
    """From, to, and promotion: none 0, knight 1, bishop 2, rook 3, queen 4."""
    return move >> 9, move >> 3 & 63, move & 7


class Position:
    def __init__(self, fen: str) -> None:
        """Reads the first four fields of a FEN. Raises ValueError if they are no position."""
        placement, turn, castling, passant = fen.split()[:4]
        self.cells = cells = _placed(placement)
        self.turn = (WHITE, BLACK)[("w", "b").index(turn)]
        self._kings = {}
        for colour in (WHITE, BLACK):
            piece = bytes((colour | KING,))
            if bytes(cells).count(piece) != 1:
                raise ValueError("each side needs one king")
            self._kings[colour] = bytes(cells).find(piece)
        self._is_chess960 = castling[0].lower() in _FILES
        self._castling_rooks = []
        for letter in castling.strip("-"):
            colour, home = (WHITE, 0x00) if letter.isupper() else (BLACK, 0x70)
            if self._is_chess960:
                rook, king = home | _FILES.index(letter.lower()), home | self._kings[colour] & 7
            else:
                rook, king = home | 7 * "qk".index(letter.lower()), home | 4
            if cells[rook] == colour | ROOK and self._kings[colour] == king:
                self._castling_rooks.append(rook)
        self._passant = _NOWHERE
        if passant != "-":
            self._passant = _FILES.index(passant[0]) + (0x50 if self.turn == WHITE else 0x20)

    def checked_king(self) -> "int | None":
        """The square of the king to move, if it is in check."""
        king = self._kings[self.turn]
        return square_of(king) if self._attacked(king) else None

    def list_moves(self) -> "Slices[list[int]]":
        """The legal moves, each at the index that is its code. Pauses every millisecond or so."""
        cells, us = self.cells, self.turn
        in_check = self.checked_king() is not None
        pinned = self._pinned()
        moves = []
        for square in range(64):
            origin = square + (square & 56)
            if not cells[origin] & us:
                continue
            kind = cells[origin] & 7
            targets = self._pawn_targets(origin) if kind == PAWN else self._targets(origin, kind)
            if in_check or kind == KING or origin in pinned or (kind == PAWN and self._passant in targets):
                targets = [target for target in targets if self._is_safe(origin, target)]
            if kind == KING and not in_check:
                targets += self._castling_targets(origin)
            targets.sort()
            for target in targets:
                move = square << 9 | (target + (target & 7)) << 2
                if kind == PAWN and target >> 4 in (0, 7):
                    moves += [move | 1, move | 2, move | 3, move | 4]
                else:
                    moves.append(move)
            if kind != PAWN or square & 3 == 3:  # a pause costs as much as a pawn
                yield
        return moves

    def captured_square(self, move: int) -> "int | None":
        victim = self._victim(cell_of(move >> 9), cell_of(move >> 3 & 63))
        return square_of(victim) if self.cells[victim] & ~self.turn & _BOTH else None

    def carried(self, move: int) -> "list[tuple[int, int]]":
        """From and to of the piece that moves; in castling, of the king and then the rook."""
        origin, target, _ = parts(move)
        if self.cells[cell_of(origin)] & 7 == KING:
            home, is_kingside = origin & 56, target > origin
            takes_rook = self.cells[cell_of(target)] & self.turn
            if takes_rook or abs(target - origin) == 2:
                rook = target if takes_rook else home | 7 * is_kingside
                return [(origin, home | (6 if is_kingside else 2)), (rook, home | (5 if is_kingside else 3))]
        return [(origin, target)]

    def play(self, move: int) -> None:
        cells, us = self.cells, self.turn
        carried = self.carried(move)
        origin, target = cell_of(carried[0][0]), cell_of(carried[0][1])
        piece = cells[origin]
        cells[self._victim(origin, target)] = cells[origin] = 0
        for rook_from, rook_to in carried[1:]:
            cells[cell_of(rook_from)] = 0
            cells[cell_of(rook_to)] = us | ROOK
        cells[target] = piece + (move & 7)
        lost = [origin, target]
        if piece & 7 == KING:
            self._kings[us] = target
            lost += range(0x08) if us == WHITE else range(0x70, 0x78)
        self._castling_rooks = [cell for cell in self._castling_rooks if cell not in lost]
        double_step = piece & 7 == PAWN and abs(target - origin) == 32
        self._passant = (origin + target) >> 1 if double_step else _NOWHERE
        self.turn = us ^ _BOTH

    def _victim(self, origin: int, target: int) -> int:
        if target == self._passant and self.cells[origin] & 7 == PAWN and (origin ^ target) & 7:
            return origin & 0x70 | target & 7
        return target

    def _targets(self, origin: int, kind: int) -> "list[int]":
        cells, us = self.cells, self.turn
        slides = KNIGHT < kind < KING
        targets = []
        for step in _STEPS[kind]:
            cell = origin + step
            while not (cell & 0x88 or cells[cell] & us):
                targets.append(cell)
                if cells[cell] or not slides:
                    break
                cell += step
        return targets

    def _pawn_targets(self, origin: int) -> "list[int]":
        cells, them = self.cells, self.turn ^ _BOTH
        step, home_rank = (16, 1) if them == BLACK else (-16, 6)
        ahead = origin + step
        targets = []
        if not (ahead & 0x88 or cells[ahead]):
            targets.append(ahead)
            if origin >> 4 == home_rank and not cells[ahead + step]:
                targets.append(ahead + step)
        for cell in (ahead - 1, ahead + 1):
            if not cell & 0x88 and (cells[cell] & them or cell == self._passant):
                targets.append(cell)
        return targets

    def _castling_targets(self, king: int) -> "list[int]":
        cells, us, home, targets = self.cells, self.turn, king & 0x70, []
        for rook in self._castling_rooks:
            if rook & 0x70 != home or not cells[rook] & us:
                continue
            king_to, rook_to = (home | 6, home | 5) if rook > king else (home | 2, home | 3)
            ends = (king, king_to, rook, rook_to)
            cells[king] = cells[rook] = 0  # neither blocks the other, and the rook shields no square
            if not any(cells[min(ends) : max(ends) + 1]):
                for cell in range(min(king, king_to), max(king, king_to) + 1):
                    if self._attacked(cell):
                        break
                else:
                    targets.append(rook if self._is_chess960 else king_to)
            cells[king], cells[rook] = us | KING, us | ROOK
        return targets

    def _is_safe(self, origin: int, target: int) -> bool:
        cells = self.cells
        victim = self._victim(origin, target)
        piece, captured = cells[origin], cells[victim]
        cells[origin] = cells[victim] = 0
        cells[target] = piece
        safe = not self._attacked(target if piece & 7 == KING else self._kings[self.turn])
        cells[target] = 0
        cells[origin], cells[victim] = piece, captured
        return safe

    def _attacked(self, target: int) -> bool:
        """Whether the side that is not to move attacks this cell."""
        cells, them = self.cells, self.turn ^ _BOTH
        for slider, steps in _SLIDERS:
            for step in steps:
                cell = target + step
                while not (cell & 0x88 or cells[cell]):
                    cell += step
                if cell & 0x88 or not cells[cell] & them:
                    continue
                kind = cells[cell] & 7
                if kind in (slider, QUEEN):
                    return True
                pawn_attacks = kind == PAWN and slider == BISHOP and (step > 0) == (them == BLACK)
                if cell == target + step and (kind == KING or pawn_attacks):
                    return True
        knight = them | KNIGHT
        for step in _JUMPS:
            cell = target + step
            if not cell & 0x88 and cells[cell] == knight:
                return True
        return False

    def _pinned(self) -> "list[int]":
        cells, us = self.cells, self.turn
        pinned = []
        for slider, steps in _SLIDERS:
            for step in steps:
                cell, shield = self._kings[us] + step, _NOWHERE
                while not cell & 0x88:
                    piece = cells[cell]
                    if piece & us and shield == _NOWHERE:
                        shield = cell
                    elif piece:
                        if not piece & us and piece & 7 in (slider, QUEEN):
                            pinned.append(shield)
                        break
                    cell += step
        return pinned


def _placed(placement: str) -> bytearray:
    cells, rows = bytearray(128), placement.encode().split(b"/")  # MicroPython walks a str slowly
    if len(rows) != 8:
        raise ValueError("a position needs eight ranks")
    for rank in range(8):
        file = 0
        for letter in rows[7 - rank]:
            if letter in _PIECES and file < 8:
                cells[16 * rank + file] = _PIECES[letter]
                file += 1
            elif _DIGIT_0 < letter <= _DIGIT_0 + 8:
                file += letter - _DIGIT_0
            else:
                raise ValueError("a rank needs eight squares")
        if file != 8:
            raise ValueError("a rank needs eight squares")
    return cells
