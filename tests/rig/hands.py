"""Untidy hands that play whole games at a Desk."""

import random

import chess

from pawnbridge.moves import move_effects
from pawnbridge.sensing.reading import Senses


class Hands:
    """A player with every habit that docs/reading.md lists, each up to its bound."""

    def __init__(self, desk, seed):
        self.desk = desk
        self.chance = random.Random(seed)
        self.swapped = False  # the last capture never left its square empty

    def pause(self, least, most):
        """The bounds themselves come up often, since that is where reading breaks."""
        self.desk.wait(
            self.chance.choice([least, most, *(self.chance.randint(least, most) for _ in range(6))])
        )

    def sometimes(self, share):
        return self.chance.random() < share

    def fidget(self, position):
        """Things that are no move."""
        desk, chance = self.desk, self.chance
        own = sorted(
            at for at, piece in desk.pieces.items() if piece.color == position.turn or self.sometimes(0.2)
        )
        if self.sometimes(0.08):
            self._lift_and_return(chance.choice(sorted(desk.pieces)), 150, 700)
            self.pause(300, 2000)
        if self.sometimes(0.08):
            square = chance.choice(own)
            piece = desk.set(square, None)
            self.pause(200, 3000)
            if self.sometimes(0.5):
                victims = [move.to_square for move in position.generate_legal_captures(1 << square)]
                self._lift_and_return(chance.choice(victims or sorted(desk.pieces)), 10, 50)
            if self.sometimes(0.3):
                self._brush(piece, self._free_beside(square))
            self.pause(200, 4000)
            self._land(square, piece)
            self.pause(300, 2000)
        if self.sometimes(0.04):
            self._knock()
            self.pause(400, 2000)

    def misplay(self, before, move):
        """Sets the piece down on a wrong square first. Returns where it now stands."""
        wrong = self._free_beside(move.to_square)
        if wrong is None or before.is_castling(move):
            return move.from_square
        self._carry(move.from_square, wrong, slides=False)
        self.pause(1000, 4000)
        return wrong

    def move(self, before, move, start=None):
        """Returns as the hand lets go."""
        start = move.from_square if start is None else start
        if before.is_castling(move):
            self._castle(before, move)
        elif before.is_en_passant(move):
            victim = move.to_square + (-8 if before.turn else 8)
            first = self.sometimes(0.5)
            if first:
                self.desk.set(victim, None)
                self.pause(150, 700)
            self._carry(start, move.to_square)
            if not first:
                self.pause(200, 2500)
                self.desk.set(victim, None)
        else:
            promoted = move.promotion and chess.Piece(move.promotion, before.turn)
            pawn_first = promoted and self.sometimes(0.5)
            self._carry(start, move.to_square, becomes=None if pawn_first else promoted)
            if pawn_first:
                self.pause(500, 2000)
                self.desk.set(move.to_square, None)
                self.pause(300, 1500)
                self._land(move.to_square, promoted)

    def recapture_at_once(self, theirs, ours):
        """Takes both doomed pieces off, and moves only the one that survives."""
        for square in self.chance.sample([theirs.from_square, theirs.to_square], 2):
            self.desk.set(square, None)
            self.pause(200, 700)
        self._carry(ours.from_square, ours.to_square)

    def overlap(self, theirs, ours):
        """Two hands, each with a move that captures nothing."""
        their_piece = self.desk.set(theirs.from_square, None)
        self.pause(50, 400)
        our_piece = self.desk.set(ours.from_square, None)
        for square, piece in self.chance.sample(
            [(theirs.to_square, their_piece), (ours.to_square, our_piece)], 2
        ):
            self.pause(100, 500)
            self._land(square, piece)

    def slip(self, position):
        """An illegal or out-of-turn move, put back after a while."""
        start = self.chance.choice(sorted(self.desk.pieces))
        legal = {move.to_square for move in position.generate_legal_moves(1 << start)}
        end = self.chance.choice(
            [at for at in chess.SQUARES if at not in self.desk.pieces and at not in legal]
        )
        for there, back in ((start, end), (end, start)):
            self._carry(there, back, slides=False)
            self.pause(700, 9000)

    def try_and_take_back(self, position):
        moves = [move for move in position.legal_moves if not move.promotion]
        if not moves:
            return
        self.move(position, self.chance.choice(moves))
        self.pause(1500, 6000)
        wanted, pieces = position.piece_map(), self.desk.pieces
        changed = [square for square in chess.SQUARES if pieces.get(square) != wanted.get(square)]
        steps = [(square, None) for square in changed if square in pieces]
        steps += [(at, wanted[at]) for at in self.chance.sample(changed, len(changed)) if at in wanted]
        for square, piece in steps:
            self.desk.set(square, piece)
            self.pause(250, 900)

    def press_again(self, square):
        self._lift_and_return(square, 300, 700)

    def _carry(self, start, end, *, becomes=None, slides=True):
        desk = self.desk
        order = self.chance.choice(["victim", "attacker", "swap"]) if end in desk.pieces else None
        self.swapped = order == "swap"
        if order == "victim":
            desk.set(end, None)
            self.pause(130, 700)
        piece = desk.set(start, None)
        passed = [
            square for square in chess.SquareSet(chess.between(start, end)) if square not in desk.pieces
        ]
        passed.sort(key=lambda square: chess.square_distance(start, square))
        if slides and passed and self.sometimes(0.3):
            for square in passed:
                self.pause(0, 160)
                if self.sometimes(0.8):
                    desk.set(square, piece)
                    self.pause(40, 350)
                    desk.set(square, None)
            self.pause(20, 160)
        else:
            self.pause(80, 400)
            if self.sometimes(0.2):
                self._brush(piece, self.chance.choice([*passed, self._free_beside(end)]))
            self.pause(60, 400)
        if order == "attacker":
            desk.set(end, None)
            self.pause(120, 600)
        self._land(end, becomes or piece)

    def _castle(self, before, move):
        """In Chess960 one of the two may stay where it is, or stand in the other's way."""
        paths = [(one.from_square, one.to_square) for one in move_effects(before, move).carried]
        if len(paths) == 1:
            self._carry(*paths[0])
            return
        king, rook = paths
        order = self.chance.choice(["king", "rook", "both"])
        if order == "both" or (king[1] == rook[0] if order == "king" else rook[1] == king[0]):
            lifted = []
            for start, end in self.chance.sample([king, rook], 2):
                lifted.append((end, self.desk.set(start, None)))
                self.pause(0, 150)
            for end, piece in self.chance.sample(lifted, 2):
                self.pause(60, 500)
                self._land(end, piece)
        elif order == "king":
            self._carry(*king)
            self.pause(100, 2500)
            self._carry(*rook)
        else:
            self._carry(*rook)
            self.pause(100, 850)
            self._carry(*king)

    def _land(self, square, piece):
        self.desk.set(square, piece)
        if self.sometimes(0.1):
            self.pause(10, 50)
            self._lift_and_return(square, 10, 50)

    def _brush(self, piece, square):
        if square is not None:
            self.desk.set(square, piece)
            self.pause(10, 80)
            self.desk.set(square, None)

    def _lift_and_return(self, square, least, most):
        piece = self.desk.set(square, None)
        self.pause(least, most)
        self.desk.set(square, piece)

    def _knock(self):
        """Three neighbours fall. One may roll onto a free square and lie there until the rest are back."""
        desk, chance = self.desk, self.chance
        centre = chance.choice(sorted(desk.pieces))
        nearest = sorted(desk.pieces, key=lambda square: (chess.square_distance(centre, square), square))[:3]
        if len(nearest) < 3 or not desk.faults.keys().isdisjoint(nearest):
            return
        fallen = []
        for square in chance.sample(nearest, 3):
            fallen.append((square, desk.set(square, None)))
            self.pause(0, 60)
        chance.shuffle(fallen)
        rolled = self._free_beside(fallen[-1][0]) if self.sometimes(0.4) else None
        rolled = None if rolled in nearest else rolled
        if rolled is not None:
            self.pause(50, 300)
            desk.set(rolled, fallen[-1][1])
        for square, piece in fallen:
            self.pause(1100, 3000)
            if rolled is not None and square == fallen[-1][0]:
                desk.set(rolled, None)
                self.pause(200, 600)
            self._land(square, piece)

    def _free_beside(self, square):
        free = [
            near for near in chess.SquareSet(chess.BB_KING_ATTACKS[square]) if near not in self.desk.pieces
        ]
        return self.chance.choice(free) if free else None


class Misread(AssertionError):
    pass


def play_game(desk, moves, local, seed):
    """Plays the moves with untidy hands, and gives help only once a move has plainly not been read.

    Raises Misread as soon as a move is committed that was not made. Returns each local move's delay
    in ms, or the help that it needed: "pressed", "answered" or "entered".
    """
    hands, position, outcomes = Hands(desk, seed), chess.Board(), []
    theirs = None

    def check(*allowed):
        stack = desk.reader.position.move_stack
        if len(stack) - len(position.move_stack) not in allowed or stack != moves[: len(stack)]:
            raise Misread(f"read {stack[-2:]} at {desk.now} ms, in {position.fen()}")

    for move in moves:
        if local not in (None, position.turn):
            hands.pause(100, 1500)
            if hands.sometimes(0.3):
                hands.fidget(position)
            desk.do(f"!{move.uci()}")
            hands.pause(400, 1500)
            if hands.sometimes(0.3):
                hands.fidget(position)
            theirs = (position.copy(stack=False), move)
            position.push(move)
            continue
        if not reply_early(hands, theirs, position, move):
            if theirs:
                start = hands.misplay(*theirs) if hands.sometimes(0.05) else None
                hands.move(*theirs, start)
            hands.pause(200, 600) if hands.sometimes(0.3) else hands.pause(600, 4000)
            hands.fidget(position)
            check(0)
            hands.move(position, move)
        # These can be certain before the hand has quite finished.
        check(0, 1) if position.is_castling(move) or move.promotion or desk.is_faulty else check(0)
        outcomes.append(_see_it_read(hands, move, len(position.move_stack) + 1))
        check(1)
        position.push(move)
    return outcomes


def record_game(desk, moves, seed):
    """Two brisk players who never look at the lights, and who slip and put things back."""
    hands, position = Hands(desk, seed), chess.Board()
    for move in moves:
        hands.fidget(position)
        if hands.sometimes(0.06):
            hands.slip(position)
        if hands.sometimes(0.06):
            hands.try_and_take_back(position)
        hands.move(position, move)
        if move.promotion and desk.senses is not Senses.IDENTITY:
            _see_it_read(hands, move, len(position.move_stack) + 1)
        elif position.is_capture(move) and desk.senses is Senses.OCCUPANCY and hands.swapped:
            hands.pause(500, 3000)
            hands.press_again(move.to_square)
        hands.pause(200, 600) if hands.sometimes(0.5) else hands.pause(600, 5000)
        position.push(move)
    desk.wait(5000)


def reply_early(hands, theirs, position, move):
    if not theirs or move.promotion or theirs[1].promotion or position.is_castling(move):
        return False
    before, their_move = theirs
    if before.is_castling(their_move) or before.is_en_passant(their_move) or position.is_en_passant(move):
        return False
    if before.is_capture(their_move) and move.to_square == their_move.to_square and hands.sometimes(0.3):
        hands.recapture_at_once(their_move, move)
        return True
    if move.to_square in (their_move.from_square, their_move.to_square) or not hands.sometimes(0.1):
        return False
    if before.is_capture(their_move) or position.is_capture(move) or hands.sometimes(0.5):
        hands.move(position, move)
        hands.pause(300, 3000)
        hands.move(before, their_move)
    else:
        hands.overlap(their_move, move)
    return True


def _see_it_read(hands, move, ply_count):
    desk = hands.desk
    done = (desk.now // desk.scan_ms + 1) * desk.scan_ms  # the first reading that can show it

    def read_within(ms):
        for _ in range(ms // 100):
            if len(desk.reader.position.move_stack) >= ply_count:
                return True
            desk.wait(100)
        return False

    if read_within(3000):
        return max(0, desk.findings[-1].t_ms - done)
    if not move.promotion and move.to_square not in desk.faults:
        hands.press_again(move.to_square)
        if read_within(3000):
            return "pressed"
    if read_within(4000):
        return "pressed"
    if desk.reader.question and move in desk.reader.question.moves:
        desk.answer(move.uci())
        return "answered"
    desk.do(f"!{move.uci()}")
    return "entered"
