"""Certificates. With no server, each player issues their own, so the name in it is only a claim."""

import struct
from dataclasses import dataclass
from typing import Self

from nacl.signing import SigningKey

from pawnbridge.pawnshake import keys
from pawnbridge.pawnshake.encoding import Invalid, Reader, string
from pawnbridge.support.text import MAX_NAME_CHARS, printable

TAG = b"PSCERT01"
SELF_ISSUED = 0
BACKDATE_S = 86_400  # the other computer's clock may be behind
LIFE_S = 30 * 86_400


@dataclass(frozen=True)
class Certificate:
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
        return cls.issue(key, SELF_ISSUED, name, keys.public_key(key), issued, int(now) + LIFE_S)

    @classmethod
    def read(cls, reader: Reader) -> Self:
        reader.expect(TAG)
        return cls(
            reader.uint(1),
            reader.string(),
            reader.take(keys.KEY_BYTES),
            reader.uint(4),
            reader.uint(4),
            reader.take(keys.SIGNATURE_BYTES),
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
        if not keys.is_sound(self.device_key):
            raise Invalid("a player's key is one that anybody could sign with")
        if not keys.verify(self.device_key, self.encode()[: -keys.SIGNATURE_BYTES], self.signature):
            raise Invalid("a certificate's signature is wrong")

    def check_date(self, now: float) -> None:
        if not self.issued <= now <= self.expires:
            raise Invalid("a certificate is out of date, so one of the two computers has the wrong date")
