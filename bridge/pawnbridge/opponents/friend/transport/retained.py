"""Retained messages: a few topics that are read at every relay, and kept as their owner wants them."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pawnbridge.opponents.friend.transport.mqtt import RelayConnection

OTHERS_WAIT_S = 2  # for the slower relays, once one has been read
LONGEST_PAUSE_S = 600  # between tries at one message, which somebody else may keep replacing


@dataclass
class RelayCopy:
    """What one connection to a relay has shown of the topics. An empty message is none."""

    is_read: bool = False
    held: dict[bytes, bytes] = field(default_factory=dict)
    kept: dict[bytes, bytes] = field(default_factory=dict)  # those that it served as retained
    arrived: set[bytes] = field(default_factory=set)  # the topics that had a message since we last asked
    tries: dict[bytes, tuple[int, float]] = field(default_factory=dict)  # how many, and when the next is due


class RetainedTopics:
    """`heard` gets each message with its topic. `changed` is told when a relay is read, written or lost.

    Neither may raise. Nothing is written to a relay before it has been read.
    """

    def __init__(
        self,
        relays: Iterable["RelayConnection"],
        topics: Iterable[bytes],
        heard: Callable[[bytes, bytes], None],
        changed: Callable[[], None],
    ) -> None:
        self.topics, self._heard, self._changed = tuple(topics), heard, changed
        self.copies = {relay: RelayCopy() for relay in relays}
        self.wanted: dict[bytes, bytes] = {}
        self.was_read = False  # every relay that works has been read, or the others took too long
        self._others_timer: asyncio.TimerHandle | None = None
        self._news = asyncio.Event()
        self._troubles: dict[RelayConnection, str] = {}
        for relay in self.copies:
            relay.watch(self)

    def close(self) -> None:
        if self._others_timer:
            self._others_timer.cancel()
        while self.copies:
            self.copies.popitem()[0].unwatch(self)
        self._news.set()

    # The owner

    def put(self, topic: bytes, message: bytes) -> None:
        """An empty message clears the topic."""
        if self.wanted.get(topic) != message:
            self.wanted[topic] = message
            for relay, copy in self.copies.items():
                copy.tries.pop(topic, None)
                relay.wake.set()

    def held(self, topic: bytes) -> list[bytes]:
        return [message for copy in self.copies.values() if (message := copy.held.get(topic))]

    def is_relayed(self, topic: bytes) -> bool:
        """Whether a relay has shown that it keeps what was put."""
        wanted = self.wanted.get(topic)
        return bool(wanted) and any(copy.kept.get(topic) == wanted for copy in self.copies.values())

    @property
    def is_current(self) -> bool:
        """Whether a relay would pass on any change at once."""
        return any(copy.is_read for copy in self.copies.values())

    @property
    def is_written(self) -> bool:
        return any(copy.is_read and not self._differing(copy) for copy in self.copies.values())

    @property
    def is_settled(self) -> bool:
        """Whether each relay holds what was put, or cannot just now."""
        return all(
            relay.trouble or relay.keeps_nothing or (copy.is_read and not self._differing(copy))
            for relay, copy in self.copies.items()
        )

    async def until(self, condition: Callable[[], object], longest_s: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(longest_s):
                while not condition():
                    self._news.clear()
                    await self._news.wait()

    async def settle(self, longest_s: float) -> None:
        await self.until(lambda: self.is_settled, longest_s)

    def refusals(self) -> list[str]:
        return [
            f"The relay {relay.name} does not keep messages, so it works only while you are both online. "
            "Have its owner allow retained messages, or move the game to another relay."
            for relay in self.copies
            if relay.keeps_nothing
        ]

    # A relay

    def take(self, relay: "RelayConnection", topic: bytes, message: bytes, *, is_retained: bool) -> None:
        copy = self.copies[relay]
        is_new = message != copy.held.get(topic, b"")
        copy.held[topic] = message
        copy.arrived.add(topic)
        if is_retained:
            copy.kept[topic] = message
        elif message != copy.kept.get(topic):
            copy.kept.pop(topic, None)
        if is_new and message != self.wanted.get(topic):
            self._heard(topic, message)
            self._news.set()
            if topic in self.wanted:
                relay.wake.set()

    def due_at(self, relay: "RelayConnection") -> dict[bytes, float]:
        """When each topic that is not as wanted may be written to this relay."""
        copy = self.copies[relay]
        differing = self._differing(copy) if copy.is_read else ()
        return {topic: copy.tries.get(topic, (0, -math.inf))[1] for topic in differing}

    def note_try(self, relay: "RelayConnection", topic: bytes) -> None:
        tries = self.copies[relay].tries
        count = tries.get(topic, (0, 0))[0]
        tries[topic] = (count + 1, time.monotonic() + min(2**count / 2, LONGEST_PAUSE_S))

    def note_read(self, relay: "RelayConnection") -> None:
        copy = self.copies[relay]
        copy.is_read = True
        for topic in copy.held.keys() - copy.arrived:
            del copy.held[topic]
            copy.kept.pop(topic, None)
        if not self.was_read and not self._others_timer:
            self._others_timer = asyncio.get_running_loop().call_later(OTHERS_WAIT_S, self._tell, True)
        self._tell()

    def note_lost(self, relay: "RelayConnection") -> None:
        was_read, self.copies[relay] = self.copies[relay].is_read, RelayCopy()
        if was_read or relay.trouble != self._troubles.get(relay):
            self._troubles[relay] = relay.trouble
            self._tell()

    def _differing(self, copy: RelayCopy) -> list[bytes]:
        return [
            topic
            for topic, message in self.wanted.items()
            if (copy.kept.get(topic) != message if message else copy.held.get(topic))
        ]

    def _tell(self, has_waited: bool = False) -> None:
        has_all = all(copy.is_read or relay.trouble for relay, copy in self.copies.items())
        self.was_read = self.was_read or (self.is_current and (has_all or has_waited))
        self._news.set()
        self._changed()
