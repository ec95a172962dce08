"""The limits on one check: time, work and memory."""

import math
import time

DEFAULT_MEMORY_MB = 1024


class Exhausted(Exception):
    """A limit was reached. The message says which."""


class Budget:
    """Work is counted in steps, so that a check without a timeout ends alike on every machine."""

    def __init__(
        self,
        timeout: float | None = None,
        max_steps: int | None = None,
        max_memory_mb: float = DEFAULT_MEMORY_MB,
    ) -> None:
        self.steps = 0
        self._timeout = timeout
        self._deadline = math.inf if timeout is None else time.monotonic() + timeout
        self._max_steps = math.inf if max_steps is None else max_steps
        self._max_memory_mb = max_memory_mb

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self._max_steps:
            raise Exhausted(f"the budget of {self._max_steps} steps ran out")
        if time.monotonic() > self._deadline:
            raise Exhausted(f"the timeout of {self._timeout:g} s passed")

    def hold(self, size_bytes: int) -> None:
        """Declare how much memory the search holds now."""
        if size_bytes > self._max_memory_mb * 1e6:
            raise Exhausted(f"the search outgrew its {self._max_memory_mb:g} MB of memory")

    def portion(self, max_steps: int) -> "Budget":
        """A budget for an attempt that may be given up: it spends from this one too."""
        return _Portion(self, max_steps)


class PortionSpent(Exception):
    """An attempt used up its share, while the check as a whole may go on."""


class _Portion(Budget):
    def __init__(self, whole: Budget, max_steps: int) -> None:
        super().__init__(max_steps=max_steps)
        self._whole = whole

    def spend(self, steps: int) -> None:
        self._whole.spend(steps)
        self.steps += steps
        if self.steps > self._max_steps:
            raise PortionSpent

    def hold(self, size_bytes: int) -> None:
        self._whole.hold(size_bytes)
