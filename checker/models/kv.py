"""One key of a key-value store. An absent key holds the empty string, and nil means the same."""

from bisect import bisect_left
from collections.abc import Hashable, Iterator
from operator import itemgetter
from typing import Any

from raftlab.checker.machine import EXTEND, READ, SWAP, WRITE, Action, Conflict, Machine, Order
from raftlab.checker.models.pieces import as_register
from raftlab.checker.models.prefixes import Prefixes
from raftlab.checker.models.register import Register, cas_pair
from raftlab.checker.operation import BadHistory, Operation
from raftlab.checker.shortcuts.appends import find_lost_text
from raftlab.checker.shortcuts.spelling import decide_by_spelling
from raftlab.checker.values import freeze, show

_OLDER_WRITERS = 8


class Entry(Register):
    """Without appends, it is a register."""

    def __init__(self, operations: list[Operation], initial: Any) -> None:
        super().__init__(operations, initial)
        self._appended = EXTEND in map(itemgetter(0), self.actions)
        if not self._appended:
            return
        for action in self.actions:
            if action[0] != READ and type(action[2]) is not str:
                op = self.operations[self.actions.index(action)]
                cause = f"a key with appends holds strings, not {show(action[2])}"
                raise BadHistory(cause, op.line)
        if type(initial) is not str:
            raise BadHistory(f"a key with appends starts as a string, not {show(initial)}")

    def action(self, op: Operation) -> Action:
        if op.f == "get":
            return READ, op.result if type(op.result) is str else stored(op.result), None
        if op.f == "append":
            return EXTEND, None, op.value
        if op.f == "cas":
            old, new = cas_pair(op)
            return SWAP, stored(old), stored(new)
        return WRITE, None, stored(op.value) if op.f == "put" else ""

    def step(self, state: Any, action: Action) -> Any:
        return state + action[2] if action[0] == EXTEND else super().step(state, action)

    def simplifications(self) -> Iterator[tuple[Machine, bool]]:
        if self._appended and (register := as_register(self)):
            yield register
        yield Prefixes(self) if self._appended else self, True

    def shortcut(self) -> Order | Conflict | None:
        if not self._appended:
            return super().shortcut()
        return find_lost_text(self) or decide_by_spelling(self)

    def is_link(self, index: int) -> bool:
        return not self._appended and super().is_link(index)

    def possible_writers(self, observer: int) -> list[int]:
        """With appends: the writes that the text starts with, and the appends that occur in it."""
        text = self.actions[observer][1]
        if not self._appended or type(text) is not str:
            return super().possible_writers(observer)
        called = self.actions[: bisect_left(self.calls, self.returns[observer])]
        found = [
            index
            for index, (kind, _, gives) in enumerate(called)
            if kind != READ and (gives in text if kind == EXTEND else text.startswith(gives))
        ]
        # Older ones cannot have built the text. The last few stay, to show where it came from.
        floor = self.floor(observer)
        older = [index for index in found if self.returns[index] < floor and called[index][2]]
        return older[-_OLDER_WRITERS:] + [index for index in found if self.returns[index] > floor]


def stored(value: Any) -> Hashable:
    return "" if value is None else freeze(value)
