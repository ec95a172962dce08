"""The limits on one check: time, work and memory."""

import math
import time

DEFAULT_MEMORY_MB = 1024
_MEMORY_POLL_SECONDS = 0.05


class Exhausted(Exception):
    """A limit was reached. The message says which."""


class PortionSpent(Exception):
    """An attempt used up its share, while the check as a whole may go on."""


class Budget:
    """Work is counted in steps, so that a check without a timeout ends alike on every machine."""

    def __init__(self, timeout: float | None = None, max_steps: int | None = None) -> None:
        self.steps = 0
        self._timeout = timeout
        self._deadline = math.inf if timeout is None else time.monotonic() + timeout
        self._max_steps = math.inf if max_steps is None else max_steps
        self._max_memory_mb = math.inf
        self._next_poll = math.inf
        self._baseline_mb: float | None = None

    def limit_memory(self, megabytes: float) -> None:
        """From now on, let the process grow by no more than this."""
        self._max_memory_mb = megabytes
        self._next_poll = time.monotonic() + _MEMORY_POLL_SECONDS

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self._max_steps:
            raise Exhausted(f"the budget of {self._max_steps} steps ran out")
        now = time.monotonic()
        if now > self._deadline:
            raise Exhausted(f"the timeout of {self._timeout:g} s passed")
        if now > self._next_poll:
            self._next_poll = now + _MEMORY_POLL_SECONDS
            self._poll_memory()

    def _poll_memory(self) -> None:
        used_mb = _resident_mb()
        if self._baseline_mb is None:
            self._baseline_mb = used_mb
        if used_mb - self._baseline_mb > self._max_memory_mb:
            raise Exhausted(f"the search outgrew its {self._max_memory_mb:g} MB of memory")


def _resident_mb() -> float:
    import psutil  # Most checks end before the first poll, and never pay for the import.

    return psutil.Process().memory_info().rss / 2**20


class Portion(Budget):
    """The share of a budget that one attempt may spend."""

    def __init__(self, whole: Budget, max_steps: int) -> None:
        super().__init__(max_steps=max_steps)
        self._whole = whole

    def spend(self, steps: int) -> None:
        self._whole.spend(steps)
        self.steps += steps
        if self.steps > self._max_steps:
            raise PortionSpent
