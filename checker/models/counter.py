"""A number that clients add to and read."""

import math
from typing import Any

from raftlab.checker.machine import EXTEND, READ, Action, Conflict, Machine, Order
from raftlab.checker.operation import Operation
from raftlab.checker.shortcuts.bounds import find_out_of_bounds
from raftlab.checker.values import show


class Counter(Machine):
    commutes = True

    def __init__(self, operations: list[Operation], initial: Any) -> None:
        super().__init__(operations, initial)
        self.grows = all(delta >= 0 for kind, _, delta in self.actions if kind == EXTEND)

    def action(self, op: Operation) -> Action:
        if op.f == "add":
            if not is_number(op.value):
                raise ValueError(f"add needs a number, not {show(op.value)}")
            return EXTEND, None, exact(op.value)
        # A read of anything but a number is a wrong answer, which no sum can match.
        return READ, exact(op.result) if is_number(op.result) else math.inf, None

    def step(self, state: Any, action: Action) -> Any:
        return state + action[2] if action[0] == EXTEND else super().step(state, action)

    def shortcut(self) -> Order | Conflict | None:
        return find_out_of_bounds(self)


def is_number(value: object) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def exact(number: float) -> Any:
    """Floats are added as the decimals they spell, so that the order of adds cannot matter."""
    if number == int(number):
        return int(number)
    from fractions import Fraction

    return Fraction(repr(number))
