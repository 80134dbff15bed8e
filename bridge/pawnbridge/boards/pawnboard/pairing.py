"""The secret that a board and a computer share for Bluetooth. It only ever crosses a USB cable."""

import secrets

from pawnboard import protocol
from pawnboard.seal import SECRET_BYTES
from pawnbridge.boards.links.ble import Gatt
from pawnbridge.boards.pawnboard.client import BoardClient
from pawnbridge.errors import PawnbridgeError
from pawnbridge.store.home import Home

GATT = Gatt(protocol.SERVICE_UUID, protocol.TO_BOARD_UUID, (protocol.TO_HOST_UUID,), acknowledged=False)


def _entry(name: str) -> str:
    return f"board-secret-{name.lower()}"


def secret_for(home: Home, name: str) -> bytes:
    """The secret of the board with this Bluetooth name."""
    stored = home.vault.get(_entry(name))
    if stored is None:
        raise PawnbridgeError(
            f"{name} is not paired with this computer. Plug it in by USB and run pawnbridge pair."
        )
    return bytes.fromhex(stored)


async def pair(client: BoardClient, home: Home, *, renew: bool = False) -> None:
    """Copies the board's secret here, giving it one if it has none. `renew` locks other computers out."""
    secret = b"" if renew else await client.secret()
    if len(secret) != SECRET_BYTES:
        secret = secrets.token_bytes(SECRET_BYTES)
        await client.set_secret(secret)
    home.vault.put(_entry(client.identity.name), secret.hex())
