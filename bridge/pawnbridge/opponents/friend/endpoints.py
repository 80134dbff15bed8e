"""Where two friends meet: at a port on one's computer, at relays, or both."""

from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from pawnbridge.errors import PawnbridgeError
from pawnbridge.pawnshake.encoding import Reader, string
from pawnbridge.support import addresses
from pawnbridge.support.addresses import Address
from pawnbridge.support.text import printable

MAX_RELAYS = 4
MAX_URL_BYTES = 255
DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}

# Their operators allow any application, and promise nothing. The `relays` setting replaces them.
PUBLIC_RELAYS = (
    "mqtts://test.mosquitto.org:8886",
    "wss://test.mosquitto.org:8081",
    "mqtts://async-mqtt.redboltz.net",
    "wss://async-mqtt.redboltz.net",  # on port 443, which few networks block
)


@dataclass(frozen=True)
class Relay:
    url: str = field(repr=False)
    scheme: str
    address: Address
    path: str
    username: str | None
    password: str | None = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        url = text.strip()
        try:
            parts = urlsplit(url)
            host, port = parts.hostname or "", parts.port
            host.encode("idna")
            is_plain = url.isprintable() and " " not in host and len(url.encode()) <= MAX_URL_BYTES
            if not (is_plain and parts.scheme in DEFAULT_PORTS and host) or port == 0 or parts.fragment:
                raise ValueError(url)
        except ValueError:
            # The URL is not repeated, as it may hold a password.
            raise PawnbridgeError(
                f"A relay is mqtt://HOST[:PORT], or with mqtts, ws or wss, in at most {MAX_URL_BYTES} bytes. "
                "Put USER:PASSWORD@ before the host, with / ? # written as %2F %3F %23."
            ) from None
        username, password = (unquote(part) if part else None for part in (parts.username, parts.password))
        path = (parts.path or "/mqtt") + (f"?{parts.query}" if parts.query else "")
        address = Address(host, port or DEFAULT_PORTS[parts.scheme])
        return cls(url, parts.scheme, address, path, username, password)

    @property
    def has_login(self) -> bool:
        """Some brokers take a token as the user name, or in the query."""
        return bool(self.username or self.password or "?" in self.path)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.address}"


@dataclass(frozen=True)
class Endpoints:
    address: Address | None = None  # the one to dial
    relays: tuple[Relay, ...] = ()
    bind: str | None = None  # on the side that listens: the interface

    @classmethod
    def listening(cls, bind: Address, relays: tuple[Relay, ...] = ()) -> Self:
        reached_at = addresses.lan_address() if bind.host in ("0.0.0.0", "::") else bind.host
        return cls(Address(reached_at, bind.port), relays, bind.host)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        address = Address.parse(stored["address"]) if stored["address"] else None
        return cls(address, tuple(map(Relay.parse, stored["relays"])), stored["bind"])

    def to_json(self) -> dict[str, Any]:
        urls = [relay.url for relay in self.relays]
        return {"address": str(self.address or ""), "relays": urls, "bind": self.bind}

    @classmethod
    def read(cls, reader: Reader) -> Self:
        """As the other side needs them."""
        address = reader.string()
        urls = [reader.string() for _ in range(reader.uint(1, MAX_RELAYS))]
        return cls.from_json({"address": address, "relays": urls, "bind": None})

    def encode(self) -> bytes:
        urls = b"".join(string(relay.url) for relay in self.relays)
        return string(str(self.address or "")) + bytes([len(self.relays)]) + urls

    def __str__(self) -> str:
        return printable(", ".join(str(part) for part in (self.address, *self.relays) if part))
