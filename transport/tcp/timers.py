"""A node's timers, on the node's own clock."""

import logging
from collections.abc import Callable, Iterator
from math import inf

import trio

LONGEST_SLEEP_US = 50_000  # the clock may run fast or jump, so it is read at least this often
STALL_SECONDS = 0.1

log = logging.getLogger("raftlab.host")


class Timers:
    """Most timers are put off again and again, which here costs only a write to a dict."""

    def __init__(
        self, clock: Callable[[], int], on_due: Callable[[int], None], speed: float = 1.0
    ) -> None:
        self._clock, self._on_due, self._speed = clock, on_due, speed
        self._deadlines_us: dict[str, int] = {}
        self._waking_us: float = -inf
        self._sleep = trio.CancelScope()

    def set(self, name: str, delay_us: int | None) -> None:
        if delay_us is None:
            self._deadlines_us.pop(name, None)
            return
        self._deadlines_us[name] = deadline_us = self._clock() + delay_us
        if deadline_us < self._waking_us:
            self._sleep.cancel()

    def take_due(self, time_us: int) -> Iterator[str]:
        """One by one, since each may cancel the next."""
        deadlines_us = self._deadlines_us
        for name in sorted(deadlines_us, key=deadlines_us.__getitem__):
            if deadlines_us.get(name, inf) <= time_us:
                del deadlines_us[name]
                yield name

    async def run(self) -> None:
        while True:
            now_us = self._clock()
            first_us = min(self._deadlines_us.values(), default=inf)
            if first_us <= now_us:
                self._on_due(now_us)
                await trio.lowlevel.checkpoint()
                continue
            self._waking_us = inf if first_us == inf else min(first_us, now_us + LONGEST_SLEEP_US)
            waking = trio.current_time() + (self._waking_us - now_us) / 1e6 / self._speed
            with trio.move_on_at(waking) as self._sleep:
                await trio.sleep_forever()
            if (late_seconds := trio.current_time() - waking) > STALL_SECONDS:
                log.info("this process stalled for at least %.0f ms", late_seconds * 1000)
