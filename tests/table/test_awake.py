"""The real wakepy, against a desktop's stand-in on a private session bus."""

import pytest
from dbus_fast import Message, MessageType

from pawnbridge.support.awake import Wakefulness
from tests.rig.bus import private_bus
from tests.rig.seat import until

COOKIE = 7
GNOME_SUSPEND = 4


@pytest.mark.parametrize("service", ["org.gnome.SessionManager", "org.freedesktop.PowerManagement"])
async def test_the_desktop_is_asked_not_to_sleep_and_let_go_again(monkeypatch, service):
    calls = []

    def answer(call):
        if call.message_type is not MessageType.METHOD_CALL:
            return None
        calls.append(call)
        return Message.new_method_return(call, *(("u", [COOKIE]) if call.member == "Inhibit" else ()))

    monkeypatch.delenv("XDG_SESSION_DESKTOP", raising=False)
    async with private_bus(monkeypatch, "DBUS_SESSION_BUS_ADDRESS") as bus:
        bus.add_message_handler(answer)
        await bus.request_name(service)
        wakefulness = Wakefulness()
        wakefulness.want(True)
        wakefulness.want(True)
        await until(lambda: calls)
        wakefulness.want(False)
        await until(lambda: len(calls) == 2)
    inhibit, release = calls
    assert (inhibit.member, release.member.lower(), release.body) == ("Inhibit", "uninhibit", [COOKIE])
    assert release.sender == inhibit.sender, "a desktop drops the request of a connection that has closed"
    assert "gnome" not in service or inhibit.body[-1] & GNOME_SUSPEND
