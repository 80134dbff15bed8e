"""Players' keys and certificates. Signatures are Ed25519, and ZIP-215 decides which are valid."""

import struct
from dataclasses import dataclass
from typing import Self

from nacl.bindings import crypto_core_ed25519_is_valid_point
from nacl.exceptions import BadSignatureError
from nacl.signing import SigningKey, VerifyKey

from pawnboard.crypto import ed25519
from pawnbridge.pawnshake.encoding import Invalid, Reader, digest, string
from pawnbridge.support.text import MAX_NAME_CHARS, printable

KEY_BYTES = 32
SIGNATURE_BYTES = 64
_GROUP_ORDER = 2**252 + 27742317777372353535851937790883648493


def public_key(key: SigningKey) -> bytes:
    return bytes(key.verify_key)


def signed(key: SigningKey, message: bytes) -> bytes:
    """The message with its signature at the end."""
    return message + key.sign(message).signature


def verify(key: bytes, message: bytes, signature: bytes) -> bool:
    try:
        VerifyKey(key).verify(message, signature)
    except BadSignatureError:
        # libsodium is fast, but accepts only a subset of what ZIP-215 does.
        return ed25519.verify(key, message, signature)
    return True


def could_be_signature(signature: bytes) -> bool:
    """What shows without the message. Under a sound key, no signature's second half is 0 or too large."""
    return 0 < int.from_bytes(signature[32:], "little") < _GROUP_ORDER


def is_sound(key: bytes) -> bool:
    """False for a key of small order, under which anybody can sign, and for what is no key at all."""
    return crypto_core_ed25519_is_valid_point(key)


def fingerprint(key: bytes) -> str:
    """80 bits for people to compare."""
    return digest(key)[:10].hex("-", 2)


TAG = b"PSCERT01"
SELF_ISSUED = 0
BACKDATE_S = 86_400  # the other computer's clock may be behind
LIFE_S = 30 * 86_400


@dataclass(frozen=True)
class Certificate:
    """With no server, each player issues their own, so the name in it is only a claim."""

    key_id: int
    user_id: str
    device_key: bytes
    issued: int
    expires: int
    signature: bytes

    @classmethod
    def issue(
        cls, issuer: SigningKey, key_id: int, user_id: str, device_key: bytes, issued: int, expires: int
    ) -> Self:
        claims = cls(key_id, user_id, device_key, issued, expires, b"").encode()
        return cls(key_id, user_id, device_key, issued, expires, issuer.sign(claims).signature)

    @classmethod
    def own(cls, key: SigningKey, name: str, now: float) -> Self:
        issued = max(0, int(now) - BACKDATE_S)
        return cls.issue(key, SELF_ISSUED, name, public_key(key), issued, int(now) + LIFE_S)

    @classmethod
    def read(cls, reader: Reader) -> Self:
        reader.expect(TAG)
        return cls(
            reader.uint(1),
            reader.string(),
            reader.take(KEY_BYTES),
            reader.uint(4),
            reader.uint(4),
            reader.take(SIGNATURE_BYTES),
        )

    def encode(self) -> bytes:
        who = bytes([self.key_id]) + string(self.user_id) + self.device_key
        return TAG + who + struct.pack(">II", self.issued, self.expires) + self.signature

    @property
    def name(self) -> str:
        """The claimed name, safe to show."""
        return printable(self.user_id, MAX_NAME_CHARS) or "?"

    def check(self) -> None:
        if self.key_id != SELF_ISSUED:
            raise Invalid("a certificate comes from a server, and only self-issued ones are accepted")
        if not is_sound(self.device_key):
            raise Invalid("a player's key is one that anybody could sign with")
        if not verify(self.device_key, self.encode()[:-SIGNATURE_BYTES], self.signature):
            raise Invalid("a certificate's signature is wrong")

    def check_date(self, now: float) -> None:
        if not self.issued <= now <= self.expires:
            raise Invalid("a certificate is out of date, so one of the two computers has the wrong date")
