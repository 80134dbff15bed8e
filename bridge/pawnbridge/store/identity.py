"""The device key, which is who this player is to their friends."""

from nacl.signing import SigningKey

from pawnbridge.errors import PawnbridgeError
from pawnbridge.pawnshake.keys import public_key
from pawnbridge.store.home import Home

NAME = "device-key"


def device_key(home: Home) -> SigningKey:
    """Made on first use."""
    seed = home.vault.get_or_make(NAME, lambda: bytes(SigningKey.generate()).hex())
    try:
        return SigningKey(bytes.fromhex(seed))
    except (TypeError, ValueError) as error:
        raise PawnbridgeError(f"{home.vault.path(NAME)} is damaged. Restore it from a backup.") from error


def is_own_key(home: Home, key: bytes) -> bool:
    """Makes no key where there is none."""
    return home.vault.get(NAME) is not None and public_key(device_key(home)) == key
