"""Which Lichess, and the token for it. A token is filed under its address, and so goes to no other."""

import os
from dataclasses import dataclass, field

from yarl import URL

from pawnbridge.errors import PawnbridgeError
from pawnbridge.store.home import Home

DEFAULT_SITE = "https://lichess.org"
SITE_VARIABLE = "PAWNBRIDGE_LICHESS_URL"
LOOPBACK_HOSTS = ("127.0.0.1", "::1", "localhost")


class NotLoggedIn(PawnbridgeError):
    """There is no token for the account."""


class LoginEnded(NotLoggedIn):
    """The token was revoked or has expired, and is now forgotten."""

    def __init__(self) -> None:
        super().__init__(
            "Lichess no longer accepts your login. "
            "Log in again, on the page or with `pawnbridge lichess login`."
        )


@dataclass(frozen=True)
class Account:
    site: str
    id: str = ""
    username: str = ""
    token: str = field(default="", repr=False)


def current_site() -> str:
    try:
        url = URL(os.environ.get(SITE_VARIABLE, "").strip() or DEFAULT_SITE)
        if url.scheme == "https" or (url.scheme == "http" and url.host in LOOPBACK_HOSTS):
            return str(url.origin())
    except ValueError:
        pass
    raise PawnbridgeError(
        f"{SITE_VARIABLE} must be an https address, or an http one on this computer. Correct or unset it."
    )


def logged_in_as(home: Home) -> str | None:
    stored = home.vault.get(_name(current_site()))
    return str(stored["username"]) if stored else None


def load_account(home: Home) -> Account:
    site = current_site()
    stored = home.vault.get(_name(site))
    if not stored:
        raise NotLoggedIn(
            f"You are not logged in to {site}. Log in on the page, or with `pawnbridge lichess login`."
        )
    return Account(site, stored["id"], stored["username"], stored["token"])


def store_account(home: Home, account: Account) -> None:
    stored = {"id": account.id, "username": account.username, "token": account.token}
    home.vault.put(_name(account.site), stored)


def forget_account(home: Home, account: Account) -> None:
    home.vault.remove(_name(account.site))


def _name(site: str) -> str:
    return f"lichess-token {site}"
