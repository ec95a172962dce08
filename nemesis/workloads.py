"""What clients ask for, and how that reads in a history.

Written values are unique. With few values, one timed-out write explains nearly any stale read.
"""

from collections.abc import Sequence
from random import Random
from typing import Any

from raftlab.checker.models.custom import Model
from raftlab.node.client import Outcome

Command = list[Any]  # a name, a key, and any arguments


class Workload:
    model: str | Model | None = None  # None leaves the history unjudged

    def read(self, key: str) -> Command:
        return ["get", key]

    def write(self, random: Random, key: str, unique: int, seen: Any) -> Command:
        """`unique` is used nowhere else in the run; `seen` is what the key was last read as."""
        raise NotImplementedError(f"{type(self).__name__} needs a write method")

    def invocation(self, command: Command) -> tuple[str, Any, Any]:
        """The `f`, `key` and `value` of the command's events."""
        name, key, *arguments = command
        return name, key, arguments[0] if len(arguments) == 1 else arguments or None

    def completion(self, command: Command, result: Any) -> tuple[Outcome, Any]:
        """The `type` and `value` of the event for a command that was answered."""
        if command == self.read(command[1]):
            return "ok", result
        outcome: Outcome = "fail" if command[0] == "cas" and not result else "ok"
        return outcome, self.invocation(command)[2]


class Register(Workload):
    model = "register"

    def __init__(self, writes: Sequence[str] = ("put", "put", "cas")) -> None:
        self.writes = writes

    def write(self, random: Random, key: str, unique: int, seen: Any) -> Command:
        if random.choice(self.writes) == "cas":
            return ["cas", key, seen, unique]
        return ["put", key, unique]

    def invocation(self, command: Command) -> tuple[str, Any, Any]:
        name, key, value = super().invocation(command)
        return {"get": "read", "put": "write"}.get(name, name), key, value


class KeyValue(Workload):
    """In the history an absent key is the empty string, as the kv model has it."""

    model = "kv"

    def __init__(self, writes: Sequence[str] = ("append",) * 5 + ("put", "cas", "delete")) -> None:
        self.writes = writes

    def write(self, random: Random, key: str, unique: int, seen: Any) -> Command:
        name, value = random.choice(self.writes), f"[{unique}]"
        if name == "delete":
            return [name, key]
        return [name, key, seen, value] if name == "cas" else [name, key, value]

    def invocation(self, command: Command) -> tuple[str, Any, Any]:
        name, key, value = super().invocation(command)
        return name, key, [value[0] or "", value[1]] if name == "cas" else value

    def completion(self, command: Command, result: Any) -> tuple[Outcome, Any]:
        absent = command[0] == "get" and result is None
        return super().completion(command, "" if absent else result)


class Counter(Workload):
    model = "counter"

    def write(self, random: Random, key: str, unique: int, seen: Any) -> Command:
        return ["add", key, unique]

    def invocation(self, command: Command) -> tuple[str, Any, Any]:
        name, key, value = super().invocation(command)
        return "read" if name == "get" else name, key, value

    def completion(self, command: Command, result: Any) -> tuple[Outcome, Any]:
        return super().completion(command, 0 if result is None else result)


WORKLOADS: dict[str, Workload] = {"register": Register(), "kv": KeyValue(), "counter": Counter()}
