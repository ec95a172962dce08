"""The state machine that Raft replicates."""

from collections.abc import Mapping
from typing import Any, ClassVar


class Refusal(Exception):
    """Raised by a machine, before it changes anything, to say that a command did not happen."""


class BrokenMachine(Exception):
    """A machine failed in a way that no client can be told of, so its node cannot go on."""


class StateMachine:
    """Must be deterministic. Commands, results and state are what msgpack holds.

    That is None, booleans, numbers, text, bytes, lists and dicts. A tuple comes back as a list,
    unless it is a key.
    """

    # True promises that no value of `snapshot()` is ever changed in place, which saves a deep copy.
    frozen_values: ClassVar[bool] = False

    def apply(self, command: Any) -> Any:
        """Carry out a command, and return its result."""
        raise NotImplementedError

    def query(self, command: Any) -> Any:
        """Answer a command without changing anything. Queries skip the log."""
        raise Refusal(f"{type(self).__name__} answers no queries")

    def snapshot(self) -> Mapping[Any, Any]:
        """The whole state, under keys that are text, bytes, numbers or tuples of these."""
        raise NotImplementedError

    def restore(self, items: dict[Any, Any]) -> None:
        """Take in some of a snapshot's items. A new machine gets all of them, in slices."""
        raise NotImplementedError
