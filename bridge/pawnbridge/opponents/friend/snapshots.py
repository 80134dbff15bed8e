"""Turns a log into the snapshots that the store and the table take. No I/O."""

from dataclasses import replace

import chess

from pawnbridge.game import Clocks, Game, Ply, Proof, Signing
from pawnbridge.pawnshake.profile import Key
from pawnbridge.pawnshake.record_log import RecordLog
from pawnbridge.pawnshake.state import Played, Position, changes


class Snapshots:
    def __init__(self, log: RecordLog, color: chess.Color) -> None:
        self._log, self._color = log, color
        signing = Signing(log.genesis.hash, log.genesis.key(not color))
        self.game: Game = replace(log.heading(color), signing=signing)
        self._position: Position | None = None
        self.advance()

    def advance(self) -> int:
        """Brings `game` up to date, and returns how many of its plies stayed the same."""
        state = self._log.state
        kept, added = changes(self._position, state.position)
        self._position = state.position
        self.game = replace(
            self.game,
            plies=self.game.plies[:kept] + tuple(map(self._ply, added)),
            outcome=self._log.outcome,
            draw_offer=state.draw_offer.color if state.draw_offer else None,
            takeback_offer=state.takeback_offer.color if state.takeback_offer else None,
        )
        return kept

    def _ply(self, played: Played) -> Ply:
        linked, record = played.source, played.source.record
        if linked.color == self._color:
            return played.ply
        proof = Proof(record.seq, record.seen, record.at, linked.prev, linked.seen_hash, record.signature)
        return replace(played.ply, proof=proof)

    def clocks(self, at: int, as_of: float) -> Clocks | None:
        """The clocks at this side's `at`, which is the moment `as_of`."""
        state, outcome = self._log.state, self._log.outcome
        if not state.terms.time_control:
            return None
        left, turn = dict(state.position.left_ms), state.turn
        lead_ms = 0 if state.mover == self._color else state.transit.lead_ms(state.mover)
        running = state.on_the_clock and turn.started_at is not None and not (outcome or state.outage)
        movers_at = at + lead_ms if running and lead_ms is not None else turn.started_at or 0
        left[state.mover] = 0 if outcome and outcome.reason == "time" else max(0, state.left_ms(movers_at))
        return Clocks(
            left[chess.WHITE],
            left[chess.BLACK],
            state.mover if running else None,
            as_of,
            grace_ms=max(0, state.terms.profile[Key.HANDLING_MS] - turn.think_ms(movers_at)),
            paused_ms=state.transit.paused_ms,
        )
