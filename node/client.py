"""What every protocol's client shares: how an operation is asked for, and how it ends."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from raftlab.node.contract import COMPLETED, Message, Node

# As in Jepsen: it happened, it did not happen, or it may have happened.
Outcome = Literal["ok", "fail", "info"]
UNANSWERED = "no leader answered"  # starts a reason to which a host may add whom it cannot reach


class Invoke(Message):
    """Start an operation, such as `("put", key, value)`."""

    id: int
    command: Any
    read_only: bool = False


class Meet(Message):
    """These are the servers now."""

    servers: tuple[str, ...]


class Unreachable(Message):
    """The host lost its connection to a server. A hint: it may come late or never."""

    server: str


class Client(Node):
    """A node that turns each `Invoke` into messages, and ends it with one call of `complete`."""

    def __init__(self, name: str, cluster: Sequence[str], options: Mapping[str, Any]) -> None:
        super().__init__(name, cluster, options)
        self.servers = self.cluster

    def on_invoke(self, sender: str, invoke: Invoke) -> None:
        raise NotImplementedError(f"{type(self).__name__} needs an on_invoke method")

    def on_meet(self, sender: str, meet: Meet) -> None:
        self.servers = meet.servers

    def on_unreachable(self, sender: str, unreachable: Unreachable) -> None:
        """Timeouts cover this too, so a client may ignore it."""

    def complete(self, id: int, outcome: Outcome, value: Any = None) -> None:
        """End an operation with its result, or else with the reason that it has none."""
        self.effects.observations.append((COMPLETED, id, outcome, value))
