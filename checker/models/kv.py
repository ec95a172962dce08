"""One key of a key-value store. An absent key holds the empty string, and nil means the same."""

from bisect import bisect_left
from collections.abc import Hashable
from itertools import pairwise
from typing import Any

from raftlab.checker.machine import (
    EXTEND,
    READ,
    SWAP,
    UNSEEN,
    WRITE,
    Action,
    Conflict,
    Machine,
    Order,
)
from raftlab.checker.models.register import Register, cas_pair
from raftlab.checker.operation import Operation
from raftlab.checker.shortcuts.appends import find_lost_text
from raftlab.checker.values import freeze, show

_OLDER_WRITERS = 8


def bind_kv(operations: list[Operation], initial: Any) -> Machine:
    appended = any(op.f == "append" and op.outcome != "fail" for op in operations)
    return (Text if appended else Entry)(operations, initial)


class Entry(Register):
    """A key that is never appended to is a register."""

    def action(self, op: Operation) -> Action:
        if op.f == "get":
            return READ, self.state_of(op.result), None
        if op.f == "cas":
            old, new = cas_pair(op)
            return SWAP, self.state_of(old), self.state_of(new)
        return WRITE, None, self.state_of(op.value if op.f == "put" else "")

    def state_of(self, value: Any) -> Hashable:
        if type(value) is str:
            return value
        return "" if value is None else freeze(value)


class Text(Entry):
    """A string matters only while it is the start of one that something observes.

    So a state is (number of the first observed string that starts with it, its length), and every
    other string is UNSEEN. Appends in a wrong order then all lead to one state.
    """

    def __init__(self, operations: list[Operation], initial: Any) -> None:
        seen = [op.result for op in operations if op.f == "get"]
        seen += [op.value[0] for op in operations if op.f == "cas" and _has_old(op)]
        texts = sorted(["", *(text for text in seen if isinstance(text, str))])
        self._observed = [a for a, b in pairwise(texts) if not b.startswith(a)] + texts[-1:]
        self._initial_text = initial
        super().__init__(operations, initial)
        self.initial = self.state_of(initial)

    def action(self, op: Operation) -> Action:
        if op.f not in ("get", "delete"):
            text = cas_pair(op)[1] if op.f == "cas" else op.value
            if not isinstance(text, str) and (text is not None or op.f == "append"):
                raise ValueError(f"a key with appends holds strings, not {show(text)}")
        if op.f != "append":
            return super().action(op)
        if not isinstance(self._initial_text, str):
            raise ValueError("append needs an initial value that is a string")
        return EXTEND, None, op.value

    def state_of(self, value: Any) -> Hashable:
        text = "" if value is None else value
        if not isinstance(text, str):
            return "no string", freeze(text)
        number = bisect_left(self._observed, text)
        if number < len(self._observed) and self._observed[number].startswith(text):
            return number, len(text)
        return UNSEEN

    def step(self, state: Any, action: Action) -> Any:
        if action[0] != EXTEND:
            return super().step(state, action)
        if state is UNSEEN:
            return UNSEEN
        number, length = state
        if self._observed[number].startswith(action[2], length):
            return number, length + len(action[2])
        if number + 1 == len(self._observed):
            return UNSEEN
        return self.state_of(self._observed[number][:length] + action[2])

    def shortcut(self) -> Order | Conflict | None:
        return find_lost_text(self)

    def rebuild(self, operations: list[Operation]) -> Machine:
        return Text(operations, self._initial_text)

    def is_link(self, index: int) -> bool:
        return False

    def possible_writers(self, observer: int) -> list[int]:
        """The writes that the observed text starts with, and the appends that occur in it."""
        op = self.operations[observer]
        text = (op.result if op.f == "get" else op.value[0]) or ""
        if not isinstance(text, str):
            return []
        found = [
            (index, other)
            for index, other in enumerate(self.operations)
            if other.call < op.ret and _contributes(other, text)
        ]
        # Older ones cannot have built the text. The last few stay, to show where it came from.
        floor = self.floor(observer)
        recent = [index for index, other in found if other.ret > floor]
        older = [index for index, other in found if other.ret < floor and other.f != "delete"]
        return older[-_OLDER_WRITERS:] + recent if text else recent


def _has_old(op: Operation) -> bool:
    return isinstance(op.value, list | tuple) and bool(op.value)


def _contributes(op: Operation, text: str) -> bool:
    if op.f == "append":
        return op.value in text
    if op.f in ("get", "delete"):
        return op.f == "delete"
    return text.startswith((op.value[1] if op.f == "cas" else op.value) or "")
