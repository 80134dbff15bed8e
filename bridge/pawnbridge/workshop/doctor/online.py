"""Checks this user's relays and Lichess login, with the clients that games use."""

import asyncio
import secrets
import time

from pawnbridge.errors import PawnbridgeError
from pawnbridge.opponents import friend
from pawnbridge.opponents.friend.channel import TOPIC_BYTES
from pawnbridge.opponents.friend.endpoints import Endpoints, Relay
from pawnbridge.opponents.friend.transport.mqtt import TOPIC_ROOT, RelayConnection
from pawnbridge.opponents.friend.transport.retained import RetainedTopics
from pawnbridge.opponents.lichess import logged_in_as, login_with_token
from pawnbridge.opponents.lichess.account import load_account
from pawnbridge.store.friends import Friends
from pawnbridge.store.home import Home
from pawnbridge.support.addresses import is_loopback
from pawnbridge.workshop.findings import Finding, fault, ok, untested, warning

ANSWER_S = 25
CLEAR_S = 5
ENCRYPTED = ("mqtts", "wss")
# By words in the connection's trouble.
REMEDIES = {
    "certificate": "Check this computer's date, and that the relay's certificate is for this host name. "
    "For a certificate of your own, set SSL_CERT_FILE to it.",
    "ssl": "This port may not use TLS. Check the port, or use mqtt:// or ws:// for it.",
    "authorized": "Put the right USER:PASSWORD@ before the host in its address.",
    "password": "Put the right USER:PASSWORD@ before the host in its address.",
    TOPIC_ROOT: f"Have its owner let you read and write {TOPIC_ROOT}#.",
}
OTHERWISE = (
    "Check its host, its port and whether that port uses TLS (mqtts, wss), and that the relay is running."
)


async def check_online(home: Home) -> list[Finding]:
    relays = agreed_relays(home)
    about_relays = await asyncio.gather(*map(relay_findings, relays))
    none = untested("relay", "You have no relay.", "`pawnbridge host` offers public ones, or set `relays`.")
    return [*([each for found in about_relays for each in found] or [none]), await lichess_finding(home)]


def agreed_relays(home: Home) -> list[Relay]:
    """Those in the settings, and those where friends were last played. Public ones are never assumed."""
    settings, public = home.settings, list(map(Relay.parse, friend.PUBLIC_RELAYS))
    own = list(map(Relay.parse, settings.relays)) or (public if settings.public_relays else [])
    met_at = [relay for each in Friends(home).all() for relay in Endpoints.from_json(each.endpoints).relays]
    return list(
        dict.fromkeys(own + [each for each in met_at if settings.public_relays or each not in public])
    )


async def relay_findings(relay: Relay) -> list[Finding]:
    """Leaves random bytes under a random topic, reads them back and clears them."""
    connection, topic = RelayConnection(relay), secrets.token_bytes(TOPIC_BYTES)
    mailbox = RetainedTopics([connection], [topic], lambda *_: None, lambda: None)
    try:
        started = time.monotonic()
        await mailbox.until(lambda: mailbox.is_current or connection.trouble, ANSWER_S)
        if not mailbox.is_current:
            trouble = connection.trouble or "no answer"
            remedy = next((text for words, text in REMEDIES.items() if words in trouble.lower()), OTHERWISE)
            return [fault("relay", f"The relay {relay} cannot be used: {trouble}.", remedy)]
        took_ms = round((time.monotonic() - started) * 1000)
        findings = [ok("relay", f"The relay {relay} connects and passes a message back, in {took_ms} ms.")]
        findings.append(_tls_finding(relay))
        mailbox.put(topic, secrets.token_bytes(16))
        await mailbox.until(lambda: mailbox.is_relayed(topic) or connection.keeps_nothing, ANSWER_S)
        if not mailbox.is_relayed(topic):
            summary = f"The relay {relay} keeps no messages, so it works only while both players are online."
            remedy = "Have its owner allow retained messages, or use another relay."
            return [*findings, fault("relay-retained", summary, remedy)]
        mailbox.put(topic, b"")
        await mailbox.settle(CLEAR_S)
        return [*findings, ok("relay-retained", f"The relay {relay} keeps moves for a friend who is away.")]
    finally:
        mailbox.close()


def _tls_finding(relay: Relay) -> Finding:
    if relay.scheme in ENCRYPTED:
        return ok("relay-tls", f"The relay {relay} has a valid certificate.")
    if is_loopback(relay.address.host):
        return ok("relay-tls", f"The relay {relay} is on this computer, and needs no TLS.")
    exposed = "your login to it can be read on the way" if relay.has_login else "others can see when you play"
    summary = f"The relay {relay} has no TLS. Moves and chat stay sealed, but {exposed}."
    return warning("relay-tls", summary, "Use its mqtts:// or wss:// address.")


async def lichess_finding(home: Home) -> Finding:
    try:
        if not logged_in_as(home):
            return untested("lichess", "You are not logged in to Lichess.", "Run pawnbridge lichess login.")
        name = await login_with_token(home, load_account(home).token)
    except PawnbridgeError as error:
        return fault("lichess", str(error))
    return ok("lichess", f"Lichess knows you as {name}, and lets you play on a board.")
