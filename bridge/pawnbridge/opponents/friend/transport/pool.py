"""A meeting place in use. One process opens each port and each relay once, however many rooms meet there."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from pawnbridge.errors import PawnbridgeError
from pawnbridge.opponents.friend.endpoints import Endpoints, Relay
from pawnbridge.opponents.friend.transport.peer import PeerConnection
from pawnbridge.opponents.friend.transport.tcp import TcpListener, dial
from pawnbridge.store.home import Home
from pawnbridge.support.addresses import Address, describe

if TYPE_CHECKING:
    from pawnbridge.opponents.friend.transport.mqtt import RelayConnection

PORT_WAIT_S = 3  # long enough for a daemon to let go
RELAY_WAIT_S = 12
POLL_S = 0.02

_Key = tuple[Home, Address | Relay]
_hubs: dict[_Key, "TcpListener | RelayConnection"] = {}
_users: Counter[_Key] = Counter()


class TransportPool:
    """Use it with `async with`. It is `urgent` when a player is waiting on it."""

    def __init__(self, home: Home, endpoints: Endpoints, *, urgent: bool) -> None:
        self.endpoints = endpoints
        self._home, self._urgent = home, urgent
        self._listener: TcpListener | None = None
        self._keys: list[_Key] = []
        self._dial_trouble = ""

    async def __aenter__(self) -> Self:
        if self.endpoints.address and self.endpoints.bind:
            self._open_port(Address(self.endpoints.bind, self.endpoints.address.port))
        for relay in self.endpoints.relays:
            from pawnbridge.opponents.friend.transport.mqtt import RelayConnection

            self._use(relay, _hubs.get((self._home, relay)) or RelayConnection(relay))
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._listener:
            self._listener.urgent -= self._urgent
        unused = []
        for key in self._keys:
            _users[key] -= 1
            if not _users[key]:
                del _users[key]
                unused.append(_hubs.pop(key))
        await asyncio.gather(*(hub.close() for hub in unused))

    def _open_port(self, address: Address) -> None:
        known = _hubs.get((self._home, address))
        try:
            self._listener = known if isinstance(known, TcpListener) else TcpListener(self._home, address)
        except OSError as error:
            raise _port_error(address, describe(error)) from error
        self._listener.urgent += self._urgent
        self._use(self._listener.address, self._listener)
        self.endpoints = self.endpoints.at_port(self._listener.address.port)

    def _use(self, where: Address | Relay, hub: "TcpListener | RelayConnection") -> None:
        key = (self._home, where)
        _hubs[key] = hub
        _users[key] += 1
        self._keys.append(key)

    async def require_port(self) -> None:
        if listener := self._listener:
            try:
                await asyncio.wait_for(listener.ready.wait(), PORT_WAIT_S)
            except TimeoutError:
                raise _port_error(listener.address, listener.trouble) from None

    async def working_relays(self) -> list[Relay]:
        """Waits until one works or all have failed."""
        hubs = {relay: _hubs[self._home, relay] for relay in self.endpoints.relays}
        with suppress(TimeoutError):
            async with asyncio.timeout(RELAY_WAIT_S):
                while not any(hub.ready.is_set() for hub in hubs.values()):
                    if all(hub.trouble for hub in hubs.values()):
                        break
                    await asyncio.sleep(POLL_S)
        return [relay for relay, hub in hubs.items() if hub.ready.is_set()]

    def troubles(self, *, dialling: bool = True) -> Iterator[str]:
        if dialling and self._dial_trouble:
            yield f"{self.endpoints.address}: {self._dial_trouble}"
        for key in self._keys:
            if trouble := _hubs[key].trouble:
                yield f"{key[1]}: {trouble}"

    async def attend(self, connection: PeerConnection) -> None:
        """Keeps the room connected until cancelled, or raises what has gone wrong in it."""
        hubs = [_hubs[key] for key in self._keys]
        for hub in hubs:
            hub.add(connection)
        address = None if self._listener else self.endpoints.address
        dialling = asyncio.create_task(dial(address, connection, self._note_trouble)) if address else None
        try:
            await connection.keep()
        finally:
            for hub in hubs:
                hub.remove(connection)
            if dialling:
                dialling.cancel()

    def _note_trouble(self, trouble: str) -> None:
        self._dial_trouble = trouble


def _port_error(address: Address, why: str) -> PawnbridgeError:
    return PawnbridgeError(
        f"Cannot listen on {address}: {why}. Free that port, or for a new game choose another with --listen."
    )
