"""A set that clients add to, remove from and read whole."""

from collections.abc import Collection, Hashable, Iterable
from typing import Any

from raftlab.checker.budget import Budget
from raftlab.checker.machine import EXTEND, READ, Action, Conflict, Machine, Order
from raftlab.checker.models.cells import with_recent_writers
from raftlab.checker.operation import Operation
from raftlab.checker.shortcuts.growth import bits, decide_growing_set
from raftlab.checker.values import SCALARS, freeze, show


class Set(Machine):
    """A state is a bit mask. An update is (EXTEND, whether it adds, its element's bit number)."""

    def __init__(self, operations: list[Operation], initial: Any) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._initial_elements = initial
        super().__init__(operations, self._mask(initial))
        self.commutes = all(kind == READ or adds for kind, adds, _ in self.actions)

    def action(self, op: Operation) -> Action:
        if op.f != "read":
            number = self._numbers.setdefault(freeze(op.value), len(self._numbers))
            return EXTEND, op.f == "add", number
        if not isinstance(op.result, list | tuple | set | frozenset | None):
            raise ValueError(f"a read of a set returns a list, not {show(op.result)}")
        return READ, self._mask(op.result or ()), None

    def _mask(self, elements: Iterable[Any]) -> int:
        numbers = self._numbers
        keys = [element if type(element) in SCALARS else freeze(element) for element in elements]
        digits = bytearray(b"0") * (len(numbers) + len(keys) + 1)
        for key in keys:
            digits[numbers.setdefault(key, len(numbers))] = ord("1")
        return int(digits[::-1], 2)

    def step(self, state: Any, action: Action) -> Any:
        kind, adds, number = action
        if kind == READ:
            return super().step(state, action)
        return state | 1 << number if adds else state & ~(1 << number)

    def shortcut(self) -> Order | Conflict | None:
        return decide_growing_set(self) if self.commutes else None

    def rebuild(self, operations: list[Operation]) -> Machine:
        return Set(operations, self._initial_elements)

    def slice(self, suspects: Collection[int], budget: Budget) -> Machine:
        """Elements are independent, so those that no suspect touches can go."""
        budget.spend(len(self.actions) // 4)
        mask: Any = self.initial
        for index in suspects:
            kind, elements, number = self.actions[index]
            mask |= elements if kind == READ else 1 << number
        touched = set(bits(mask))
        indices = with_recent_writers(self, suspects, touched, lambda i: self.actions[i][2:])
        return self.rebuild([self.operations[index] for index in indices])
