"""Agreeing on a game, over a channel or by turns through a relay. No I/O.

Each side stores its message and its nonce before sending, so the other may answer days later. The host
stores the game first and then repeats its whole genesis.
"""

from collections.abc import Callable
from contextlib import suppress

from nacl.signing import SigningKey

from pawnbridge.errors import PawnbridgeError
from pawnbridge.opponents.friend.channel import ChannelHandler, MessageType, SecureChannel, read_text
from pawnbridge.pawnshake.encoding import Invalid, digest, parse
from pawnbridge.pawnshake.genesis import Challenge, Genesis
from pawnbridge.pawnshake.keys import BACKDATE_S, Certificate, public_key
from pawnbridge.start import Start
from pawnbridge.store.invitations import GOOD_DAYS, GOOD_S, Ending, StoredInvitation

TAKEN = "Somebody else has already used that invitation. Ask for a new one."
EXPIRED = f"That invitation has run out, as it is more than {GOOD_DAYS} days old. Start with a new one."


class InvitationEnded(PawnbridgeError):
    """It can never become a game. The other side should find `last_word`."""

    def __init__(self, why: str, ending: Ending = "declined", last_word: bytes = b"") -> None:
        super().__init__(why)
        self.ending, self.last_word = ending, last_word


class Handshake(ChannelHandler):
    channel: SecureChannel

    def __init__(
        self,
        key: SigningKey,
        name: str,
        invitation: StoredInvitation,
        clock: Callable[[], float],
        accepted: Callable[[bytes, str], None],
        agreed: Callable[[Genesis], None],
        board_takes: Callable[[Start], bool],
    ) -> None:
        """`accepted` must store a guest's ACCEPT with the host's name, and `agreed` the game."""
        self._key, self._name, self._invitation, self._clock = key, name, invitation, clock
        self._accepted, self._agreed = accepted, agreed
        self._board_takes = board_takes
        self._held_back: Challenge | None = None  # until the board has said whether it can play this
        self._hosting, self._message = invitation.hosting, invitation.message

    @property
    def saying(self) -> bytes:
        """Empty while a guest has not seen the CHALLENGE."""
        kind = MessageType.CHALLENGE if self._hosting else MessageType.ACCEPT
        return self._message and kind.message(self._message)

    def closed(self) -> None:
        self.channel.peer = self._invitation.peer  # only a stored ACCEPT binds an invitation

    def beat(self) -> None:
        self.channel.send(self.saying or MessageType.WAITING.message())

    def turned_away(self) -> None:
        if not self._hosting:
            raise InvitationEnded(TAKEN)

    def hear(self, kind: int, payload: bytes) -> None:
        try:
            self._take(kind, payload, self.channel.peer)
        except Invalid as error:
            raise self._decline(error) from error

    def read(self, message: bytes) -> None:
        """From a mailbox, where whatever does not belong to this invitation is ignored."""
        kind, payload = message[0] if message else MessageType.WAITING, message[1:]
        if kind == MessageType.TAKEN and payload != digest(public_key(self._key)):
            raise InvitationEnded(TAKEN)
        if kind == MessageType.WITHDRAWN:
            raise InvitationEnded("That invitation has been withdrawn. Ask for a new one.")
        with suppress(Invalid):
            self._take(kind, payload, self._invitation.peer)

    def _take(self, kind: int, payload: bytes, peer: bytes | None) -> None:
        if kind == MessageType.DECLINE:
            who = self._invitation.name or "The other side"
            why = f": {read_text(payload)}" * bool(payload)
            advice = " For a game from this start, they need to upgrade pawnbridge." * ("profile" in why)
            raise InvitationEnded(f"{who} declined the game{why}.{advice}")
        if kind == MessageType.ACCEPT and self._hosting:
            genesis = parse(self._message, Challenge.read).start(self._key, payload, self._invitation.nonce)
            self._check(genesis, genesis.accepter, genesis.challenge.certificate, peer)
            self._judge(lambda: genesis.accepter.check_date(self._clock()))
            self._agreed(genesis)
        elif kind == MessageType.CHALLENGE and not self._hosting:
            self._accept(parse(payload, Challenge.read))
        elif kind == MessageType.GENESIS and not self._hosting:
            genesis = parse(payload, Genesis.read)
            self._check(genesis, genesis.challenge.certificate, genesis.accepter, peer)
            self._require_terms(genesis.challenge)
            self._agreed(genesis)

    def _accept(self, challenge: Challenge) -> None:
        if not self._message:
            host, now = challenge.certificate, self._clock()
            if host.device_key != self._invitation.peer:
                raise Invalid("its host is not the one who invited")
            if now > host.issued + BACKDATE_S + GOOD_S:
                raise InvitationEnded(f"{EXPIRED} If it is newer, check both computers' dates.", "expired")
            self._judge(challenge.check)
            self._judge(lambda: host.check_date(now))
            self._require_terms(challenge)
            if not self._ask_board(challenge):
                return
            ours = Certificate.own(self._key, self._name, now)
            message = challenge.accept(self._key, ours, self._invitation.nonce)
            self._accepted(message, host.name)
            self._message = message
        self.beat()

    def try_again(self) -> None:
        if self._held_back:
            self._accept(self._held_back)

    def _ask_board(self, challenge: Challenge) -> bool:
        try:
            self._held_back = None if self._board_takes(challenge.terms.start) else challenge
        except PawnbridgeError as error:
            word = self._decline(Invalid("their board's firmware is too old for Chess960")).last_word
            raise InvitationEnded(f"{error} Then ask for a new invitation.", last_word=word) from error
        return self._held_back is None

    def _check(self, genesis: Genesis, theirs: Certificate, ours: Certificate, peer: bytes | None) -> None:
        genesis.check()
        if peer not in (None, theirs.device_key) or ours.device_key != public_key(self._key):
            raise Invalid("its players are not the two on this link")

    def _require_terms(self, challenge: Challenge) -> None:
        if self._invitation.terms not in (b"", challenge.terms.encode()):
            raise InvitationEnded("The game's terms are not those of the challenge. Ask for a new one.")

    def _judge(self, check: Callable[[], None]) -> None:
        """The message is truly the other side's, so they are told why it will not do."""
        try:
            check()
        except Invalid as error:
            raise self._decline(error) from error

    def _decline(self, error: Invalid) -> InvitationEnded:
        self.channel.send(word := MessageType.DECLINE.saying(str(error)))
        return InvitationEnded(f"The game was declined: {error}.", last_word=word)
