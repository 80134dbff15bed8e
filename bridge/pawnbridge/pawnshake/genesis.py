"""CHALLENGE, ACCEPT and START: the three signed messages that fix a game's players and terms."""

import struct
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import chess
from nacl.signing import SigningKey

from pawnbridge.game import TimeControl, why_unplayable
from pawnbridge.pawnshake import keys
from pawnbridge.pawnshake.encoding import HASH_BYTES, Invalid, Reader, digest, parse
from pawnbridge.pawnshake.keys import Certificate
from pawnbridge.pawnshake.profile import PAWNBRIDGE, Profile, profile_for, start_of, whitepawn
from pawnbridge.start import Start

CHALLENGE_TAG = b"PSCHAL01"
ACCEPT_TAG = b"PSACPT01"
START_TAG = b"PSSTRT01"
NONCE_BYTES = 16
_COLORS = (None, chess.WHITE, chess.BLACK)


@dataclass(frozen=True)
class GameTerms:
    time_control: TimeControl | None = None
    color: chess.Color | None = None  # the challenger's; None leaves it to both players' nonces
    profile: Profile = PAWNBRIDGE
    rated: bool = False
    arbiter: int = 0

    @classmethod
    def read(cls, reader: Reader) -> Self:
        clock = TimeControl(reader.uint(4), reader.uint(4))
        rated, arbiter, color = reader.uint(1, 1), reader.uint(1, 2), reader.uint(1, 2)
        timed = clock if clock.initial_ms else None
        return cls(timed, _COLORS[color], Profile.read(reader), bool(rated), arbiter)

    def encode(self) -> bytes:
        choices = (self.rated, self.arbiter, _COLORS.index(self.color))
        return struct.pack(">IIBBB", *self._clock_ms, *choices) + self.profile.encode()

    @property
    def _clock_ms(self) -> tuple[int, int]:
        clock = self.time_control
        return (clock.initial_ms, clock.increment_ms) if clock else (0, 0)

    @cached_property
    def start(self) -> Start:
        return start_of(self.profile)

    def check(self) -> None:
        if self.rated:
            raise Invalid("the game is rated, and only unrated games are played here")
        if self.arbiter:
            raise Invalid("the game needs an arbiter server")
        if self.profile not in (profile_for(self.start), whitepawn(*self._clock_ms)):
            raise Invalid("its profile is not one that this version knows, with its usual values")
        if not self.start.is_standard and (why := why_unplayable(self.start.board())):
            raise Invalid(f"in its start position {why}")


def _read_signature(reader: Reader, start: int, certificate: Certificate) -> bytes:
    """Checks the signature that ends a message, and returns the whole message."""
    message = reader.since(start)
    if not keys.verify(certificate.device_key, message, reader.take(keys.SIGNATURE_BYTES)):
        raise Invalid("a signature on the game's terms is wrong")
    return reader.since(start)


@dataclass(frozen=True)
class Challenge:
    certificate: Certificate
    terms: GameTerms
    nonce_hash: bytes
    encoded: bytes

    @classmethod
    def make(cls, key: SigningKey, certificate: Certificate, terms: GameTerms, nonce: bytes) -> Self:
        message = CHALLENGE_TAG + certificate.encode() + terms.encode() + digest(nonce)
        return cls(certificate, terms, digest(nonce), keys.signed(key, message))

    @classmethod
    def read(cls, reader: Reader) -> Self:
        start = reader.offset
        reader.expect(CHALLENGE_TAG)
        certificate, terms, nonce_hash = (
            Certificate.read(reader),
            GameTerms.read(reader),
            reader.take(HASH_BYTES),
        )
        return cls(certificate, terms, nonce_hash, _read_signature(reader, start, certificate))

    def check(self) -> None:
        self.certificate.check()
        self.terms.check()

    def accept(self, key: SigningKey, certificate: Certificate, nonce: bytes) -> bytes:
        return keys.signed(key, ACCEPT_TAG + digest(self.encoded) + certificate.encode() + nonce)

    def start(self, key: SigningKey, accept: bytes, nonce: bytes) -> "Genesis":
        start = keys.signed(key, START_TAG + digest(accept) + nonce)
        return parse(self.encoded + accept + start, Genesis.read)


@dataclass(frozen=True)
class Genesis:
    challenge: Challenge
    accepter: Certificate
    challenger_color: chess.Color
    encoded: bytes

    @classmethod
    def read(cls, reader: Reader) -> Self:
        """Checks the three signatures and what ties the messages together."""
        beginning = reader.offset
        challenge = Challenge.read(reader)

        start = reader.offset
        reader.expect(ACCEPT_TAG)
        challenge_hash, accepter = reader.take(HASH_BYTES), Certificate.read(reader)
        accepter_nonce = reader.take(NONCE_BYTES)
        accept = _read_signature(reader, start, accepter)

        start = reader.offset
        reader.expect(START_TAG)
        accept_hash, nonce = reader.take(HASH_BYTES), reader.take(NONCE_BYTES)
        _read_signature(reader, start, challenge.certificate)

        promised = (challenge_hash, accept_hash, challenge.nonce_hash)
        if promised != (digest(challenge.encoded), digest(accept), digest(nonce)):
            raise Invalid("its opening messages belong to different games")
        color = challenge.terms.color
        if color is None:
            color = digest(nonce + accepter_nonce)[0] % 2 == 0
        return cls(challenge, accepter, color, reader.since(beginning))

    def check(self) -> None:
        """Refuses, saying why, any game that cannot be played without a server."""
        self.challenge.check()
        self.accepter.check()
        if self.key(chess.WHITE) == self.key(chess.BLACK):
            raise Invalid("both players have the same key")

    @cached_property
    def hash(self) -> bytes:
        return digest(self.encoded)

    @property
    def game_id(self) -> str:
        return self.hash[:16].hex()

    @property
    def terms(self) -> GameTerms:
        return self.challenge.terms

    def player(self, color: chess.Color) -> Certificate:
        return self.challenge.certificate if color == self.challenger_color else self.accepter

    def key(self, color: chess.Color) -> bytes:
        return self.player(color).device_key
