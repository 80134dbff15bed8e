"""Agreeing on a game over a fresh channel. No I/O.

The host stores the game first and then repeats its whole genesis, so the guest has nothing to remember.
"""

import secrets
from collections.abc import Callable

from nacl.signing import SigningKey

from pawnbridge.errors import PawnbridgeError
from pawnbridge.opponents.friend.channel import ChannelHandler, MessageType, SecureChannel, read_text
from pawnbridge.pawnshake.encoding import Invalid, parse
from pawnbridge.pawnshake.genesis import NONCE_BYTES, Challenge, GameTerms, Genesis
from pawnbridge.pawnshake.keys import Certificate, public_key


class Handshake(ChannelHandler):
    """The host's side if it has `terms`, else the guest's."""

    channel: SecureChannel

    def __init__(
        self,
        key: SigningKey,
        name: str,
        terms: GameTerms | None,
        clock: Callable[[], float],
        agreed: Callable[[Genesis], None],
    ) -> None:
        self._key, self._name, self._terms, self._clock, self._agreed = key, name, terms, clock, agreed
        self._nonce = secrets.token_bytes(NONCE_BYTES)
        self._challenge: Challenge | None = None
        self._saying = MessageType.WAITING.message()

    def opened(self) -> None:
        # Made only now, so that its certificate is fresh however long the invitation has waited.
        if self._terms and not self._challenge:
            self._challenge = Challenge.make(self._key, self._certificate(), self._terms, self._nonce)
            self._saying = MessageType.CHALLENGE.message(self._challenge.encoded)

    def beat(self) -> None:
        self.channel.send(self._saying)

    def turned_away(self) -> None:
        if not self._terms:
            raise PawnbridgeError("Somebody else has already used that invitation. Ask for a new one.")

    def hear(self, kind: int, payload: bytes) -> None:
        try:
            if kind == MessageType.DECLINE:
                raise PawnbridgeError(f"The other side declined the game: {read_text(payload)}.")
            if kind == MessageType.ACCEPT and self._challenge:
                genesis = self._challenge.start(self._key, payload, self._nonce)
                genesis.accepter.check_date(self._clock())
                self._conclude(genesis, genesis.accepter, genesis.challenge.certificate)
            elif kind == MessageType.CHALLENGE and not self._terms:
                self._accept(parse(payload, Challenge.read))
            elif kind == MessageType.GENESIS and not self._terms:
                genesis = parse(payload, Genesis.read)
                self._conclude(genesis, genesis.challenge.certificate, genesis.accepter)
        except Invalid as error:
            self.channel.send(MessageType.DECLINE.saying(str(error)))
            raise PawnbridgeError(f"The game was declined: {error}.") from error

    def _certificate(self) -> Certificate:
        return Certificate.own(self._key, self._name, self._clock())

    def _accept(self, challenge: Challenge) -> None:
        if self._saying[0] != MessageType.ACCEPT:
            challenge.check()
            challenge.certificate.check_date(self._clock())
            self._saying = MessageType.ACCEPT.message(
                challenge.accept(self._key, self._certificate(), self._nonce)
            )
        self.beat()

    def _conclude(self, genesis: Genesis, theirs: Certificate, ours: Certificate) -> None:
        genesis.check()
        if (theirs.device_key, ours.device_key) != (self.channel.peer, public_key(self._key)):
            raise Invalid("its players are not the two on this link")
        self._agreed(genesis)
