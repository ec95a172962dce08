"""What the lab may replace or watch in a host. A deployed node takes the defaults."""

import time
from collections.abc import Callable
from typing import Any, Protocol

import attrs

from raftlab.node.contract import Effects

# The kinds of input, each with its details.
START = "start"  # (records, parts)
MESSAGE = "message"  # (sender, the sender's life, the serial of the send, message)
COMMAND = "command"  # (message): from the operator, or an `Unreachable` from the host
TIMER = "timer"  # (name)
DISK = "disk"  # (results): one for each request that is confirmed
DISK_FAILURE = "disk-failure"  # (reason)
BATCH_END = "batch-end"  # ()


class Recorder(Protocol):
    def record(self, kind: str, details: tuple[Any, ...], now_us: int, effects: Effects) -> None:
        """The node took an input, or raised while doing so. Its sends take the next serials."""

    def flush(self) -> None:
        """The effects recorded so far are about to leave the process."""


def monotonic_us() -> int:
    return time.monotonic_ns() // 1000


@attrs.frozen(kw_only=True)
class Seam:
    clock: Callable[[], int] = monotonic_us
    speed: float = 1.0  # the most by which that clock outruns the wall, drift aside
    seed: int | str | None = None  # `node.random` is `random.Random(seed).random`
    life: int = 0
    recorder: Recorder | None = None
    trusting: bool = False  # as in the simulator, anyone may send anything to anyone
