"""What the player is told about a game's end, beyond the result itself."""

import chess

from pawnbridge.game import Outcome
from pawnbridge.pawnshake.record_log import RecordLog
from pawnbridge.pawnshake.records import Op

_RESULTS = {"1-0": "White wins", "0-1": "Black wins", "1/2-1/2": "a draw", "*": "no result"}


def explain_result(log: RecordLog, color: chess.Color, before: Outcome | None) -> str:
    """`before` is the result that this player last saw. Empty if there is nothing to add."""
    state, outcome, friend = log.state, log.outcome, log.genesis.player(not color).name
    if outcome is None:
        clock = " Your clock waits for your next move." if state.terms.time_control else ""
        return (
            f"The game goes on: {friend} had played on before its end reached them.{clock}" if before else ""
        )
    change = f"The result against {friend} has changed to {_RESULTS[outcome.result]}. " if before else ""
    if log.forked or state.ending is None:
        return change.strip()
    op, is_ours = state.ending.record.op, state.ending.color == color
    if state.outage:
        why = f"The link was down too long. The game counts as cancelled until you and {friend} both connect."
    elif op == Op.CANCEL and not is_ours:
        why = f"{friend} cancelled the game."
    elif op == Op.DISPUTE and is_ours:
        why = f"{friend}'s program would have had you lose on time, though your clock showed time left."
    elif op == Op.DISPUTE:
        why = f"{friend}'s program disputes the game."
    else:
        why = ""
    return (change + why).strip()
