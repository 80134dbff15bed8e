"""The device key, which is who this player is to their friends."""

from nacl.signing import SigningKey

from pawnbridge.errors import PawnbridgeError
from pawnbridge.pawnshake.keys import public_key
from pawnbridge.store.database import HOW_TO_RECOVER
from pawnbridge.store.home import Home

NAME = "device-key"


def device_key(home: Home) -> SigningKey:
    """Made on first use."""
    refuse_if_key_is_lost(home)
    seed = home.vault.get_or_make(NAME, lambda: bytes(SigningKey.generate()).hex())
    try:
        return SigningKey(bytes.fromhex(seed))
    except (TypeError, ValueError) as error:
        raise PawnbridgeError(f"{home.vault.path(NAME)} is damaged. Restore it from a backup.") from error


def refuse_if_key_is_lost(home: Home) -> None:
    """With a new key, no stored game could go on and no friend would answer."""
    path = home.vault.path(NAME)
    if path.exists() or not home.database_path.exists():
        return
    was_used = home.database.query("SELECT 1 FROM signed_games UNION ALL SELECT 1 FROM friends LIMIT 1")
    if was_used and not path.exists():
        raise PawnbridgeError(
            f"{path} is missing, and your friends know you by that key. "
            f"Put the file back, or {HOW_TO_RECOVER}. "
            "With neither, save your games with `pawnbridge games export --all`, and move the folder away."
        )


def is_own_key(home: Home, key: bytes) -> bool:
    """Makes no key where there is none."""
    return home.vault.get(NAME) is not None and public_key(device_key(home)) == key
