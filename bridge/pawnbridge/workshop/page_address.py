"""Where a phone finds the daemon's page."""

import secrets

from pawnbridge.store.home import Home
from pawnbridge.support.addresses import lan_address

DEFAULT_PORT = 8464
TOKEN_BYTES = 16


def lasting_token(home: Home) -> str:
    """The page's token. It survives restarts, so that a bookmark or a printed QR code keeps working."""
    return str(home.vault.get_or_make("page-token", lambda: secrets.token_urlsafe(TOKEN_BYTES)))


def lan_url(port: int, token: str) -> str:
    return f"http://{lan_address()}:{port}/?token={token}"
