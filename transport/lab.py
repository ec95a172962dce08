"""What the nemesis may do to a cluster, whether it is simulated or real."""

from collections import Counter
from collections.abc import Callable
from typing import Protocol

from raftlab.node.contract import Message
from raftlab.transport.network import Network
from raftlab.transport.simdisk import Failure
from raftlab.transport.steps import Mark


class Lab(Protocol):
    """No call waits, and one that does not apply, such as killing a dead node, does nothing."""

    network: Network
    took_effect: Counter[str]  # by kind of fault; the network counts into it too

    @property
    def now(self) -> int:
        """Microseconds since the run began."""

    def after(self, delay_us: int, action: Callable[[], object]) -> None: ...
    def stop(self) -> None: ...
    def mark(self, mark: Mark) -> None: ...
    def command(self, name: str, message: Message) -> None: ...
    def is_up(self, name: str) -> bool: ...
    def start(self, name: str) -> None: ...
    def kill(self, name: str, counted: bool = True) -> None: ...
    def cut_power(self, name: str) -> None: ...
    def pause(self, name: str) -> None: ...
    def resume(self, name: str) -> None: ...

    def set_clock(self, name: str, rate: float, jump_us: int = 0) -> None:
        """Timers follow the clock, so a jump forward makes them run out early."""

    def set_disk(self, name: str, delay_us: int = 0, failure: Failure | None = None) -> None:
        """Slow each group of writes down, or make the next one fail."""

    def damage(self, name: str) -> None:
        """Stop the node, and flip a byte before its log's last sync mark."""
