"""What each record does at its place in the canonical order. One that may do nothing there is void."""

from collections.abc import Callable
from dataclasses import replace

import chess

from pawnbridge.game import Outcome
from pawnbridge.pawnshake.records import Linked, Op
from pawnbridge.pawnshake.state import FREE_PLIES, GameState, Turn

CANCELLED = Outcome("*", "cancelled")
DISPUTED = Outcome("*", "disputed")

# Codes from 128 up are ours; the protocol publishes none for these.
RESULT_CODES = {"1-0": 1, "0-1": 2, "1/2-1/2": 3, "*": 128}
TERMINATION_CODES = {
    "checkmate": 1,
    "time": 3,
    "agreement": 11,
    "resignation": 128,
    "stalemate": 129,
    "threefold repetition": 130,
    "fifty moves": 131,
    "insufficient material": 132,
    "aborted": 133,
    "cancelled": 134,
    "disputed": 135,
}


def end_args(outcome: Outcome) -> bytes:
    return bytes([RESULT_CODES[outcome.result], TERMINATION_CODES[outcome.reason]])


def apply(state: GameState, linked: Linked) -> GameState:
    if state.final:
        return state
    state = _start_clock(_sample(state, linked), linked)
    op = linked.record.op
    if op in _AT_ANY_TIME:
        return _AT_ANY_TIME[op](state, linked)
    # A record that merely crossed the news of an outage still counts, or a move would be lost to it.
    if op == Op.ACK or state.outcome or (state.outage and linked.knew_outage):
        return state
    return _WHILE_RUNNING.get(op, _move)(state, linked)


def _sample(state: GameState, linked: Linked) -> GameState:
    if linked.answers_at is None or state.ended or not state.terms.time_control:
        return state
    transit = state.transit.sampled(linked.color, linked.record.at - linked.answers_at)
    return replace(state, transit=transit, outage=state.outage or transit.overdrawn)


def _start_clock(state: GameState, linked: Linked) -> GameState:
    turn = state.turn
    if linked.color != state.mover or turn.started_at is not None or linked.sees < turn.given_by:
        return state
    return state if state.outage else replace(state, turn=replace(turn, started_at=linked.record.at))


def _finish(state: GameState, linked: Linked, outcome: Outcome) -> GameState:
    return replace(
        state, outcome=outcome, ending=linked, ended=frozenset(), draw_offer=None, takeback_offer=None
    )


def _give_up(state: GameState, linked: Linked, outcome: Outcome) -> GameState:
    """Ends the game on one player's word, which needs no RESUME."""
    return _finish(_refill(state), linked, outcome)


def _refill(state: GameState) -> GameState:
    return replace(state, outage=False, resumed=frozenset(), transit=replace(state.transit, drained_ms=0))


def _lose_on_time(state: GameState, linked: Linked, loser: chess.Color) -> GameState:
    cannot_mate = state.position.board.has_insufficient_material(not loser)
    return _finish(state, linked, Outcome.draw("time") if cannot_mate else Outcome.win(not loser, "time"))


def _answers(linked: Linked, offer: Linked | None) -> bool:
    return offer is not None and offer.color != linked.color and offer.record.seq <= linked.sees


def _move(state: GameState, linked: Linked) -> GameState:
    position, record, clock = state.position, linked.record, state.terms.time_control
    if linked.color != state.mover or linked.made_in != position.fen or record.op >= len(position.moves):
        return state
    left_ms = state.left_ms(record.at)
    if left_ms < 0:
        return _lose_on_time(state, linked, linked.color)
    if clock and state.on_the_clock:
        left_ms += clock.increment_ms
    own_offer = state.draw_offer if state.draw_offer and state.draw_offer.color == linked.color else None
    position = position.after(linked, left_ms if clock else None)
    state = replace(
        state, position=position, turn=Turn(record.seq), draw_offer=own_offer, takeback_offer=None
    )
    outcome = position.outcome
    return _finish(state, linked, outcome) if outcome else state


def _resign(state: GameState, linked: Linked) -> GameState:
    ending = state.ending
    if ending is None:
        return _give_up(state, linked, Outcome.win(not linked.color, "resignation"))
    if ending.record.op == Op.RESIGN and ending.color != linked.color and not _answers(linked, ending):
        return _give_up(state, linked, Outcome.draw("resignation"))
    return state


def _offer_draw(state: GameState, linked: Linked) -> GameState:
    return state if state.draw_offer else replace(state, draw_offer=linked)


def _accept_draw(state: GameState, linked: Linked) -> GameState:
    return _finish(state, linked, Outcome.draw("agreement")) if _answers(linked, state.draw_offer) else state


def _offer_takeback(state: GameState, linked: Linked) -> GameState:
    has_moved = state.position.before_last_move_of(linked.color)
    return replace(state, takeback_offer=linked) if has_moved else state


def _accept_takeback(state: GameState, linked: Linked) -> GameState:
    earlier = state.position.before_last_move_of(not linked.color)
    if earlier is None or not _answers(linked, state.takeback_offer):
        return state
    return replace(state, position=earlier, turn=Turn(linked.record.seq), takeback_offer=None)


def _abort(state: GameState, linked: Linked) -> GameState:
    early = state.position.ply_count < FREE_PLIES
    return _finish(state, linked, Outcome("*", "aborted")) if early else state


def _flagged(state: GameState, linked: Linked) -> GameState:
    return _lose_on_time(state, linked, linked.color) if state.terms.time_control else state


def _claim_flag(state: GameState, linked: Linked) -> GameState:
    holds = state.may_claim(linked.color, linked.record.at)
    return _lose_on_time(state, linked, state.mover) if holds else state


def _end(state: GameState, linked: Linked) -> GameState:
    if state.outage or state.outcome is None or linked.record.args != end_args(state.outcome):
        return state
    return replace(state, ended=state.ended | {linked.color})


def _dispute(state: GameState, linked: Linked) -> GameState:
    if linked.color in state.ended or state.outcome == DISPUTED:
        return state
    return _give_up(state, linked, DISPUTED)


def _resume(state: GameState, linked: Linked) -> GameState:
    if not state.outage or linked.color in state.resumed:
        return state
    if linked.color == state.mover:
        turn = state.turn.stopped(linked.record.at)
    else:
        turn = replace(state.turn, given_by=linked.record.seq)
    state = replace(state, turn=turn, resumed=state.resumed | {linked.color})
    return _start_clock(_refill(state), linked) if len(state.resumed) == 2 else state


def _cancel(state: GameState, linked: Linked) -> GameState:
    # Both accepted profiles make leaving (key 10) cancel the game, as the opponent's absence does.
    return state if state.outcome else _give_up(state, linked, replace(CANCELLED, cancelled_by=linked.color))


_Rule = Callable[[GameState, Linked], GameState]
_WHILE_RUNNING: dict[int, _Rule] = {
    Op.DRAW_OFFER: _offer_draw,
    Op.DRAW_ACCEPT: _accept_draw,
    Op.DRAW_DECLINE: lambda state, _: replace(state, draw_offer=None),
    Op.TAKEBACK_OFFER: _offer_takeback,
    Op.TAKEBACK_ACCEPT: _accept_takeback,
    Op.TAKEBACK_DECLINE: lambda state, _: replace(state, takeback_offer=None),
    Op.ABORT: _abort,
    Op.FLAGGED: _flagged,
    Op.FLAG_CLAIM: _claim_flag,
}
_AT_ANY_TIME: dict[int, _Rule] = {
    Op.RESIGN: _resign,
    Op.END: _end,
    Op.DISPUTE: _dispute,
    Op.RESUME: _resume,
    Op.CANCEL: _cancel,
}
