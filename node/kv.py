"""The key-value machine: get, put, delete, cas, append and add."""

from collections.abc import Callable, Mapping
from typing import Any

from raftlab.node.machine import Refusal, StateMachine

MAX_KEY_LENGTH = 4096
MAX_APPENDED_BYTES = 2 << 20

Key = str | bytes | int


class KeyValue(StateMachine):
    """A command is `[name, key, *arguments]`. An absent key reads as None."""

    frozen_values = True

    def __init__(self) -> None:
        self.items: dict[Key, Any] = {}

    def apply(self, command: Any) -> Any:
        return self._run(_COMMANDS, command)

    def query(self, command: Any) -> Any:
        return self._run(_QUERIES, command)

    def snapshot(self) -> Mapping[Key, Any]:
        return self.items

    def restore(self, items: dict[Key, Any]) -> None:
        self.items.update(items)

    def _run(self, table: Mapping[tuple[str, int], Callable[..., Any]], command: Any) -> Any:
        try:
            operation = table[command[0], len(command)]
            arguments = command[1:]
        except (LookupError, TypeError):
            names = ", ".join(name for name, _ in table)
            raise Refusal(f"not a command with the right arguments; choose from: {names}") from None
        key = arguments[0]
        if type(key) is str or type(key) is bytes:
            if len(key) > MAX_KEY_LENGTH:
                raise Refusal(f"a key's length is {len(key)}; the limit is {MAX_KEY_LENGTH}")
        elif type(key) is not int:
            raise Refusal(f"a key is text, bytes or an integer, not {type(key).__name__}")
        return operation(self, *arguments)

    def get(self, key: Key) -> Any:
        return self.items.get(key)

    def put(self, key: Key, value: Any) -> None:
        self.items[key] = value

    def delete(self, key: Key) -> bool:
        present = key in self.items
        self.items.pop(key, None)
        return present

    def cas(self, key: Key, expected: Any, value: Any) -> bool:
        if not _same(self.items.get(key), expected):
            return False
        self.items[key] = value
        return True

    def append(self, key: Key, suffix: Any) -> None:
        value = self.items.get(key)
        if type(suffix) not in (str, bytes) or type(value) not in (type(suffix), type(None)):
            raise Refusal(f"cannot append {type(suffix).__name__} to {type(value).__name__}")
        value = suffix if value is None else value + suffix
        if len(value.encode() if type(value) is str else value) > MAX_APPENDED_BYTES:
            raise Refusal(f"appending would pass the limit of {MAX_APPENDED_BYTES} bytes")
        self.items[key] = value

    def add(self, key: Key, amount: Any) -> int | float:
        value = self.items.get(key)
        if type(amount) not in (int, float) or type(value) not in (int, float, type(None)):
            raise Refusal(f"cannot add {type(amount).__name__} to {type(value).__name__}")
        total: int | float = (value or 0) + amount
        if type(total) is int and not -(1 << 63) <= total < 1 << 63:
            raise Refusal("the sum does not fit in 64 bits")
        self.items[key] = total
        return total


_QUERIES: dict[tuple[str, int], Callable[..., Any]] = {("get", 2): KeyValue.get}
_COMMANDS: dict[tuple[str, int], Callable[..., Any]] = {
    **_QUERIES,
    ("put", 3): KeyValue.put,
    ("delete", 2): KeyValue.delete,
    ("cas", 4): KeyValue.cas,
    ("append", 3): KeyValue.append,
    ("add", 3): KeyValue.add,
}


def _same(a: Any, b: Any) -> bool:
    """Equality as in JSON, where true is not 1."""
    if type(a) is list is type(b):
        return len(a) == len(b) and all(map(_same, a, b))
    if type(a) is dict is type(b):
        return a.keys() == b.keys() and all(_same(value, b[key]) for key, value in a.items())
    return bool(a == b) and (type(a) is bool) == (type(b) is bool)
