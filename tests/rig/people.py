"""People whose timings have no upper bound, and the traces that they leave. They never look at the lights.

Every rate and duration here is an assumption. No public recording has a time on each event.
"""

import chess

from pawnbridge.sensing.reading import Senses
from tests.rig.hands import Hands, reply_early

SPREAD = 0.3  # of the logarithm of a pause: one in a hundred is twice its median
SLOW_SHARE, SLOWEST = 0.2, 2.5
FINGER_MS, FINGER_SPREAD = 550, 0.45  # how long a finger stays on a piece that then moves on, or back
SECOND_THOUGHTS = 0.012  # a move, for the half of all players who have them
# A short clock leaves less time for second thoughts, and makes them shorter.
HESITATION = {None: (1, 1), "15+10": (0.7, 0.9), "3+2": (0.3, 0.7)}
OPPONENT_MS = 15_000


class Sensors:
    """Stands in for a Desk, and only writes down what each scan would see."""

    def __init__(self, senses, scan_ms, start):
        self.senses, self.scan_ms, self.now = senses, scan_ms, 0
        self.pieces, self.faults, self.lines = {}, {}, []
        for square, piece in start.piece_map().items():
            self.set(square, piece)

    @property
    def next_scan(self):
        return -(-self.now // self.scan_ms) * self.scan_ms

    def set(self, square, piece):
        old = self.pieces.pop(square, None)
        if piece:
            self.pieces[square] = piece
        if not self.lines or self.lines[-1]["t"] != self.next_scan or "set" not in self.lines[-1]:
            self.lines.append({"t": self.next_scan, "set": {}})
        self.lines[-1]["set"][chess.square_name(square)] = self.senses.symbol(piece)
        return old

    def wait(self, ms):
        self.now += ms

    def tell(self, **line):
        self.now = self.next_scan
        self.lines.append({"t": self.now, **line})


class Person(Hands):
    """Has the habits of Hands, at a pace of their own, with a long tail on every pause."""

    def __init__(self, sensors, seed, clock):
        super().__init__(sensors, seed)
        self.pace = self.chance.uniform(1, SLOWEST) if self.sometimes(SLOW_SHARE) else 1
        self.swaps = {}  # by square: whether the last piece came there without the square going empty
        how_often, self.how_long = HESITATION[clock]
        self.second_thoughts = SECOND_THOUGHTS * how_often * self.sometimes(0.5)

    def pause(self, least, most):
        pace = self.pace if most > 80 else 1  # a bounce or a fall takes no longer for a slow player
        self.desk.wait(max(least, round((least + most) / 2 * pace * self.chance.lognormvariate(0, SPREAD))))

    def _carry(self, start, end, **how):
        super()._carry(start, end, **how)
        self.swaps[end] = self.swapped

    def hesitate(self, position, move):
        """Tries another move first. Returns where the piece that `move` needs now stands."""
        others = [other for other in position.legal_moves if other != move and not other.promotion]
        quiet = [one for one in others if not (position.is_capture(one) or position.is_castling(one))]
        captures = [one for one in others if position.piece_at(one.to_square) and position.is_capture(one)]
        if captures and self.sometimes(0.25):
            self._lift_both_and_put_them_back(self.chance.choice(captures))
        elif quiet:
            tried = self.chance.choice(quiet)
            self._carry(tried.from_square, tried.to_square)
            finger_ms = FINGER_MS * self.how_long * self.chance.lognormvariate(0, FINGER_SPREAD)
            self.desk.wait(round(finger_ms))
            if tried.from_square == move.from_square and not position.is_castling(move):
                return tried.to_square
            self._carry(tried.to_square, tried.from_square, slides=False)
            self.pause(300, 2000)
        return move.from_square

    def _lift_both_and_put_them_back(self, capture):
        lifted = []
        for square in self.chance.sample([capture.from_square, capture.to_square], 2):
            lifted.append((square, self.desk.set(square, None)))
            self.pause(150, 900)
        for square, piece in self.chance.sample(lifted, 2):
            self._land(square, piece)
            self.pause(150, 700)


def play(moves, senses, scan_ms, local, clock, seed, first=None):
    """Returns a trace's lines, and each local move with the time at which the hand finished it."""
    position = first.copy() if first else chess.Board()
    sensors, made, theirs = Sensors(senses, scan_ms, position), [], None
    person = Person(sensors, seed, clock)
    sensors.wait(2000)
    for move in moves:
        after = position.copy(stack=False)
        after.push(move)
        if position.turn == local and senses.view(after) == senses.view(position):
            break  # a king and a rook change places unseen, and the player must enter that move
        if position.turn != local:
            sensors.tell(remote=move.uci())
            person.pause(400, 1500)
            theirs = (position.copy(stack=False), move)
        else:
            if not reply_early(person, theirs, position, move):
                if theirs:
                    person.move(*theirs, person.misplay(*theirs) if person.sometimes(0.02) else None)
                person.pause(200, 600) if person.sometimes(0.3) else person.pause(600, 4000)
                if person.sometimes(0.25):
                    person.fidget(position)
                start = person.hesitate(position, move) if person.sometimes(person.second_thoughts) else None
                person.move(position, move, start)
            if (
                senses is Senses.OCCUPANCY
                and position.is_capture(move)
                and position.piece_at(move.to_square)
                and person.swaps[move.to_square]
            ):
                person.pause(1500, 3000)
                person.press_again(move.to_square)
            if move.promotion and senses is not Senses.IDENTITY:
                person.pause(1000, 2000)
                sensors.tell(choose=chess.piece_symbol(move.promotion))
            made.append((move, sensors.next_scan))
            sensors.wait(OPPONENT_MS)
        position.push(move)
    header = {"trace": 1, "senses": senses.value, "scan_ms": scan_ms, "fen": position.root().fen()}
    header |= {"local": chess.COLOR_NAMES[local], "clock": clock} | (
        {"chess960": True} if position.chess960 else {}
    )
    return [header, *sensors.lines, {"t": sensors.now}], made
