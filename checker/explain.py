"""Narrow a conflict down to a few operations, and say in plain words what is wrong with them."""

from bisect import bisect_left
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from raftlab.checker.budget import Budget, Exhausted, Portion, PortionSpent
from raftlab.checker.machine import EXTEND, SWAP, WRITE, Conflict, Machine
from raftlab.checker.operation import NEVER, Operation
from raftlab.checker.search.driver import clash, refute_near
from raftlab.checker.values import freeze

_TOTAL_STEPS = 120_000
_STEPS_PER_TRY = 30_000
_LISTED = 12


class Explanation(NamedTuple):
    culprit: Operation
    # The operations that clash, and the same together with all that could have explained them.
    core: list[Operation]
    excerpt: list[Operation]
    reason: str | None


def explain(machine: Machine, conflict: Conflict) -> Explanation:
    """Every candidate is a slice, so the excerpt is a violation and never the effect of a cut."""
    operations = machine.operations
    if conflict.reason is None and isinstance(told := machine.shortcut(), Conflict):
        conflict = told
    suspects, culprit = sorted(conflict.suspects), conflict.culprit
    if conflict.reason is None:
        suspects = _Narrowing(machine).run(conflict)
        observers = [i for i in suspects if machine.actions[i][0] not in (WRITE, EXTEND)]
        if len(suspects) <= _LISTED or culprit not in suspects:
            culprit = max(observers or suspects, key=machine.returns.__getitem__)
    core = [operations[index] for index in suspects]
    excerpt = [operations[index] for index in _with_background(machine, set(suspects))]
    return Explanation(operations[culprit], core, excerpt, conflict.reason)


def _with_background(machine: Machine, suspects: set[int]) -> list[int]:
    """The suspects' slice. While it stays short, it also gets what its swaps swapped from."""

    def members(chosen: set[int]) -> list[int]:
        part = machine.slice(chosen, Budget(max_steps=_TOTAL_STEPS + len(machine.calls)))
        return [bisect_left(machine.calls, call) for call in part.calls]

    # Slicing a large core takes quadratic time, and the whole key is a violation too.
    indices = list(range(len(machine.calls)))
    with suppress(Exhausted):
        indices = members(suspects)
        while len(indices) < _LISTED:
            swaps = {i for i in indices if machine.actions[i][0] == SWAP}
            suspects = suspects | {i for i in swaps if machine.returns[i] != NEVER}
            wider = members(suspects)
            if not len(indices) < len(wider) <= _LISTED:
                break
            if not clash(machine, suspects, Budget(max_steps=_STEPS_PER_TRY)):
                break
            indices = wider
    return indices


class _Narrowing:
    """Its suspects are always known to clash, so it can stop whenever its steps run out."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._budget = Budget(max_steps=_TOTAL_STEPS)
        self._suspects = self._completed(range(len(machine.operations)))

    def run(self, conflict: Conflict) -> list[int]:
        with suppress(Exhausted):
            if not self._adopt(self._completed(conflict.suspects)):
                self._look_near(conflict.culprit)
            self._drop_chunks()
        return self._suspects

    def _completed(self, indices: Collection[int]) -> list[int]:
        return sorted({i for i in indices if self._machine.operations[i].ret != NEVER})

    def _look_near(self, culprit: int) -> None:
        reach = 1
        with suppress(PortionSpent):
            while reach < len(self._machine.operations):
                share = Portion(self._budget, _STEPS_PER_TRY)
                if found := refute_near(self._machine, culprit, reach, share):
                    self._suspects = self._completed(found.suspects)
                    return
                reach *= 2

    def _drop_chunks(self) -> None:
        size = len(self._suspects)
        while size > 1:
            size = (size + 1) // 2
            for start in reversed(range(0, len(self._suspects), size)):
                self._adopt(self._suspects[:start] + self._suspects[start + size :])

    def _adopt(self, suspects: list[int]) -> bool:
        """Take these suspects if they clash."""
        with suppress(PortionSpent):
            share = Portion(self._budget, _STEPS_PER_TRY)
            if suspects and clash(self._machine, set(suspects), share):
                self._suspects = suspects
                return True
        return False


def failed_writers(explanation: Explanation, operations: list[Operation]) -> list[Operation]:
    """The last failed operation that would have set what the culprit saw, if no other did."""
    culprit = explanation.culprit
    if len(explanation.excerpt) > 1 or culprit.result is None:
        return []
    seen = freeze([culprit.key, culprit.result])
    for op in reversed(operations):
        if op.outcome == "fail" and op.call < culprit.ret:
            value = op.value[-1] if op.f == "cas" and isinstance(op.value, list) else op.value
            with suppress(ValueError, IndexError):
                if op.f != culprit.f and freeze([op.key, value]) == seen:
                    return [op]
    return []


def describe(explanation: Explanation, excerpt: list[Operation]) -> str:
    culprit, core, _, reason = explanation
    reason = reason or "no order of the operations that keeps to real time allows it"
    headline = f"Not linearizable: {culprit} ({culprit.lines}) is impossible: {reason}."
    listed = excerpt
    if len(excerpt) > _LISTED:
        nearest = sorted(core, key=lambda op: abs(op.call - culprit.call))[:_LISTED]
        listed = sorted(nearest, key=lambda op: op.call)
    width = max(len(op.lines) for op in listed)
    rows = [f"  {op.lines:<{width}}  {op}{'  <--' if op is culprit else ''}" for op in listed]
    if len(excerpt) > len(listed):
        rows.append(f"  and {len(excerpt) - len(listed)} more operations that bear on these")
    return "\n".join([headline, *rows])
