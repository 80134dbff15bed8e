"""Two players' logs, which exchange records only when told to."""

import chess

from pawnbridge.pawnshake.record_log import MAX_RECORDS, RecordLog
from pawnbridge.pawnshake.records import Op
from pawnbridge.pawnshake.rules import end_args
from pawnbridge.pawnshake.state import changes
from tests.rig.friends import KEYS, genesis_of

BLACKS_LEAD_MS = 70_000  # no two clocks start together


class Pair:
    def __init__(self, time_control=None, **terms):
        genesis = genesis_of(time_control, **terms)
        self.logs = {color: RecordLog(genesis) for color in chess.COLORS}
        self.now = 0

    def sign(self, color, what, args=b""):
        """`what` is an op, a move code or SAN."""
        log = self.logs[color]
        position = log.state.position
        op = position.moves.index(position.board.parse_san(what)) if isinstance(what, str) else what
        return log.sign(color, KEYS[color], self.now + (0 if color else BLACKS_LEAD_MS), op, args)

    def exchange(self):
        for color, log in self.logs.items():
            counts = {signer: log.count(signer) for signer in chess.COLORS}
            for linked in self.logs[not color].after(counts, MAX_RECORDS):
                log.add(linked.color, linked.record)

    def send(self, color, what, args=b"", transit_ms=0):
        """Signs a record, and has it acknowledged."""
        self.sign(color, what, args)
        self.exchange()
        self.now += transit_ms
        self.sign(not color, Op.ACK)
        self.exchange()
        return self

    def play(self, text, think_ms=0):
        for san in text.split():
            self.now += think_ms
            self.send(self.state.mover, san)
        return self

    def end(self):
        for color in chess.COLORS:
            self.sign(color, Op.END, end_args(self.state.outcome))
        return self

    @property
    def state(self):
        """The game once everything has arrived, which must be the same on both sides."""
        self.exchange()
        white, black = (log.state for log in self.logs.values())
        assert _essence(white) == _essence(black)
        return white

    @property
    def sans(self):
        return " ".join(played.ply.san for played in changes(None, self.state.position)[1])


def _essence(state):
    return {**vars(state), "position": (state.position.fen, state.position.left_ms)}
