"""Several registers, read and written together in transactions."""

from collections.abc import Hashable
from typing import Any

from raftlab.checker.machine import EXTEND, ILLEGAL, QUERY, UPDATE, Action, Machine
from raftlab.checker.operation import Operation
from raftlab.checker.values import freeze, show

_WRITES = {"read": False, "r": False, "write": True, "w": True}


class MultiRegister(Machine):
    """A state is a tuple of values. An action holds its steps, each (writes, register, value)."""

    def __init__(self, operations: list[Operation], initial: Any) -> None:
        self._given = initial
        self._numbers: dict[Hashable, int] = {}
        super().__init__(operations, None)
        values = {freeze(name): freeze(value) for name, value in initial.items()}
        # JSON has only strings for keys, so "1" also sets register 1.
        self.initial = tuple(values.get(name, values.get(str(name))) for name in self._numbers)

    def action(self, op: Operation) -> Action:
        known = op.outcome == "ok"
        steps = self._steps(op.result if known and op.result is not None else op.value)
        if not known:
            steps = [step for step in steps if step[0]]
        writes = [step[0] for step in steps]
        kind = QUERY if not any(writes) else EXTEND if all(writes) else UPDATE
        return kind, tuple(steps), None

    def _steps(self, value: Any) -> list[tuple[bool, int, Hashable]]:
        if not isinstance(value, list | tuple):
            raise ValueError(f"txn needs a list of [f, register, value], not {show(value)}")
        steps = []
        for step in value:
            match step:
                case [str(f), name, content] if f in _WRITES:
                    number = self._numbers.setdefault(freeze(name), len(self._numbers))
                    steps.append((_WRITES[f], number, freeze(content)))
                case _:
                    raise ValueError(f"expected [read or write, register, value], not {show(step)}")
        return steps

    def step(self, state: Any, action: Action) -> Any:
        values = list(state)
        for writes, number, value in action[1]:
            if writes:
                values[number] = value
            elif values[number] != value:
                return ILLEGAL
        return tuple(values)

    def rebuild(self, operations: list[Operation]) -> Machine:
        return MultiRegister(operations, self._given)
