"""Several registers, read and written together in transactions."""

from collections.abc import Collection, Hashable
from typing import Any

from raftlab.checker.budget import Budget
from raftlab.checker.machine import EXTEND, ILLEGAL, QUERY, UPDATE, Action, Machine
from raftlab.checker.models.cells import with_recent_writers
from raftlab.checker.operation import Operation
from raftlab.checker.values import freeze, show

_Step = tuple[bool, int, Hashable]
_WRITES = {"read": False, "r": False, "write": True, "w": True}


class MultiRegister(Machine):
    """A state is a tuple of values. An action holds its steps, each (writes, register, value)."""

    def __init__(self, operations: list[Operation], initial: Any) -> None:
        self._numbers: dict[Hashable, int] = {}
        super().__init__(operations, None)
        values = {freeze(name): freeze(value) for name, value in initial.items()}
        # JSON has only strings for keys, so "1" also sets register 1.
        self.initial = tuple(values.get(name, values.get(str(name))) for name in self._numbers)

    def action(self, op: Operation) -> Action:
        known = op.outcome == "ok"
        steps = self._steps(op.result if known and op.result is not None else op.value)
        return _action([step for step in steps if known or step[0]])

    def _steps(self, value: Any) -> list[_Step]:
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

    def slice(self, suspects: Collection[int], budget: Budget) -> Machine:
        """The suspects, and the writes that they could see. What those writers read is left out."""
        budget.spend(len(self.actions) // 4)
        read = {step[1] for index in suspects for step in self.actions[index][1] if not step[0]}
        indices = with_recent_writers(
            self, suspects, read, lambda i: [step[1] for step in self.actions[i][1] if step[0]]
        )
        part = self.only(indices)
        for at, index in enumerate(indices):
            if index not in suspects:
                part.actions[at] = _action([step for step in self.actions[index][1] if step[0]])
        return part


def _action(steps: list[_Step]) -> Action:
    writes = [step[0] for step in steps]
    return QUERY if not any(writes) else EXTEND if all(writes) else UPDATE, tuple(steps), None
