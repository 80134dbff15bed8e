"""Which way round the board lies: from the pieces or the first move if certain, else from the setting."""

from pawnbridge.sensing.plans import Plan
from pawnbridge.sensing.reading import EMPTY, ChangeLog, Senses, Sight
from pawnbridge.sensing.sync import SyncState, agree, with_ends

MORE_THAN_A_MOVE = 5  # squares


class Orientation:
    def __init__(self, state: SyncState, stated: bool | None) -> None:
        self.turned = False
        self._state = state
        self._is_stated = stated is not None
        self._is_open = True
        if stated:
            self.turned = True
            state.ignored = state.dead = {63 - square for square in state.dead}

    def in_game_squares(self, squares: str) -> str:
        """Also blanks the dead squares, whose noise must not hold up a move."""
        return with_ends(squares[::-1] if self.turned else squares, dict.fromkeys(self._state.dead, EMPTY))

    def settle(self) -> None:
        self._is_open = False

    def reopen(self) -> None:
        self._is_open = True

    def follow_the_pieces(self, *, setting_up: bool) -> None:
        if self._fits_far_better_turned(setting_up=setting_up):
            self._turn_round()
            state = self._state  # takes this reading as the first
            shown, state.log = state.squares, ChangeLog(state.game.view, state.hand)
            state.log.see(state.now, shown, Sight.FROM_THE_START)

    def follow_the_first_move(self, *, our_turn: bool, binds: bool) -> None:
        state = self._state
        if not self._is_open or self._is_stated or state.senses is not Senses.OCCUPANCY or not state.wrong:
            return
        # Where the move will be sent, give a piece that was nudged by accident time to be put back.
        wait = state.hand.second_hand if binds and not state.to_carry_out else state.hand.brush
        if self._first_move_is_at_the_far_end(our_turn=our_turn) and state.still_for(wait):
            self._turn_round()

    def _turn_round(self) -> None:
        self.turned, state = not self.turned, self._state
        state.log.turn_round(state.now)
        state.ignored = state.dead = {63 - square for square in state.dead}
        state.faults = {63 - square: fault for square, fault in state.faults.items()}
        state.known_pieces = None
        state.compare()

    def _fits_far_better_turned(self, *, setting_up: bool) -> bool:
        state = self._state
        if len(state.wrong) < (2 if setting_up else 2 * MORE_THAN_A_MOVE):
            return False
        views = state.game.views[-1 - len(state.to_carry_out) :]
        as_it_lies, turned = (min(len(state.wrong_against(it[::step])) for it in views) for step in (1, -1))
        if not setting_up:
            return turned == 0 and as_it_lies >= 2 * MORE_THAN_A_MOVE
        if state.game.plies_showing(state.squares):  # the start, or as the game stood earlier
            return False
        if as_it_lies >= 2 * MORE_THAN_A_MOVE and state.game.plies_showing(state.squares[::-1]):
            return True
        if state.senses is not Senses.OCCUPANCY:
            return self._is_being_set_up_turned() or 3 * turned <= min(2 * as_it_lies, 3 * as_it_lies - 9)
        if turned == 0 and not self._is_stated:
            return as_it_lies > 0
        return turned <= 2 and as_it_lies - turned >= MORE_THAN_A_MOVE

    def _is_being_set_up_turned(self) -> bool:
        """Whether the pieces that stand so far are all right only if the board lies the other way."""
        state = self._state
        as_it_lies, turned = (state.wrong_against(state.game.view[::step]) for step in (1, -1))
        return state.missing(turned) == turned and state.missing(as_it_lies) != as_it_lies

    def _first_move_is_at_the_far_end(self, *, our_turn: bool) -> bool:
        """For a position that looks the same both ways round, as the start does to occupancy sensors."""
        state = self._state
        before, position = state.view_before_remote, state.position
        if before != before[::-1] or not state.log.any_landing:
            return False
        if state.to_carry_out:
            # A reply that was made beforehand may be the very mirror of their move.
            remote = state.to_carry_out[0]
            views = [with_ends(before, remote.plan.ends)] if state.log.still_since > remote.since_ms else []
        else:
            moves = position.legal_moves if our_turn else ()
            views = [with_ends(before, Plan.of(position, move, state.senses).ends) for move in moves]
        maybe_dead = {square for square in state.wrong_against(before) if not state.log.watched(square)}
        ignored = maybe_dead.union(state.ignored)
        if any(agree(view, state.squares, ignored) for view in views):
            return False
        return any(agree(view[::-1], state.squares, ignored) for view in views)
