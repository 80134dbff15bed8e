"""A sample of bench/friend_orders.py."""

import pytest

from pawnbridge.game import Outcome
from pawnbridge.pawnshake.record_log import RecordLog
from tests.rig.orders import SCENARIOS, Search

BY_NAME = {scenario.name: scenario for scenario in SCENARIOS}


@pytest.mark.parametrize("by_mailbox", [False, True])
def test_a_mate_and_a_resignation_agree_in_every_order(by_mailbox):
    search = Search(BY_NAME["a mate and a resignation"], by_mailbox=by_mailbox, restarts=1)
    assert search.run() > 1000
    assert search.outcomes == {Outcome("0-1", "checkmate"), Outcome("0-1", "resignation")}


def test_a_claim_and_a_move_made_in_time_are_never_disputed():
    search = Search(BY_NAME["a claim and a move"], by_mailbox=False, restarts=1)
    assert search.run() > 1000 and search.outcomes == {Outcome("1-0", "time")}


def test_the_search_finds_a_record_that_is_sent_but_not_stored(monkeypatch):
    rebuild = RecordLog.rebuild

    def forget_unanswered(genesis, white, black):
        return rebuild(genesis, white[: black[-1].seen if black else 0], black)

    monkeypatch.setattr(RecordLog, "rebuild", forget_unanswered)
    with pytest.raises(AssertionError, match="its signer does not have"):
        Search(BY_NAME["an abort and a move"], by_mailbox=False, restarts=1).run()
