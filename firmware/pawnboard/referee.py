"""Runs the game's requests in slices, and decides what the LEDs may show.

A move is lit from here only once it has passed. While a check runs the host's pictures are ignored,
and after a failure the error pattern stays until the host starts or forgets a game.
"""

from pawnboard import protocol, roles, rules
from pawnboard.checker import Checker
from pawnboard.protocol import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from pawnboard.interfaces import Picture, Slices

ERROR_PATTERN = {square: roles.ERROR for rank in range(8) for square in (9 * rank, 7 * rank + 7)}


class Referee:
    def __init__(
        self, show: "Callable[[Picture], None]", answer: "Callable[[bytes, bytes | Refusal], None]"
    ) -> None:
        """`answer` is given a request's tag and its outcome."""
        self._show = show
        self._answer = answer
        self._checker: Checker | None = None
        self.reset()

    def reset(self) -> None:
        """Ends the game. Its checker stays, as the next game may use the same tables."""
        self.job: Slices[None] | None = None
        self._playing = self._failed = self._move_is_lit = False
        self._request: tuple[int, bytes] | None = None
        self._tag = b""
        self._outcome: bytes | Refusal = b""

    @property
    def checks_move(self) -> bool:
        return bool(self.job and self._request and self._request[0] == protocol.MOVE)

    def show_for_host(self, picture: "Picture") -> None:
        if not (self.job or self._failed):
            self._light(picture)

    def request(self, tag: bytes, kind: int, message: bytes) -> None:
        if (kind, message) == self._request:
            self._tag = tag
            if not self.job:
                self._answer(tag, self._outcome)
        elif self.job:
            self._answer(tag, Refusal(protocol.BUSY, "a check is running"))
        else:
            self.job = self._carry_out(kind, message)
            self._tag, self._request = tag, (kind, message)

    def work(self) -> bool:
        """Does one slice. False if there was nothing to do."""
        if not self.job:
            return bool(self._playing and self._checker and self._checker.work_ahead())
        try:
            next(self.job)
        except StopIteration:
            self.job = None
            self._answer(self._tag, self._outcome)
        return True

    def _carry_out(self, kind: int, message: bytes) -> "Slices[None]":
        self._outcome = b""
        try:
            if kind in (protocol.START, protocol.FORGET):
                self._playing = self._failed = False
                self._light({})
                if kind == protocol.START:
                    self._checker, self._playing = Checker(message, self._checker), True
            elif not (self._playing and self._checker):
                raise Refusal(protocol.NO_GAME, "no game is running")
            elif kind == protocol.REPLAY:
                yield from self._checker.replay(message)
            else:
                move, picture = yield from self._checker.check(message)
                if picture or self._move_is_lit:
                    self._light(picture, is_move=True)
                self._outcome = bytes(rules.parts(move))
        except Refusal as refusal:
            self._playing, self._failed, self._outcome = False, True, refusal
            self._light(ERROR_PATTERN)

    def _light(self, picture: "Picture", is_move: bool = False) -> None:
        self._move_is_lit = is_move
        self._show(picture)
