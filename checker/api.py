"""Decide whether a history is linearizable."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from raftlab.checker.budget import Budget, Exhausted
from raftlab.checker.hint import follow_hint
from raftlab.checker.history import pair, split_by_key, to_events
from raftlab.checker.models.basic import Basic
from raftlab.checker.operation import Operation
from raftlab.checker.search import search


@dataclass
class Result:
    verdict: str
    message: str
    operations: list[Operation]
    excerpt: list[Operation] = field(default_factory=list)
    order: list[Operation] = field(default_factory=list)


def check(
    history: Any,
    model: Any = None,
    *,
    initial: Any = ...,
    timeout: float | None = None,
    max_steps: int | None = None,
    hint: Iterable[int] | None = None,
) -> Result:
    budget = Budget(timeout, max_steps)
    lines = range(1, len(history) + 1)
    operations = pair([(lines, to_events(history, lines))])
    if initial is ...:
        initial = {"register": None, "kv": "", "counter": 0}[model or "register"]
    ranks = {position: rank for rank, position in enumerate(hint or ())}
    order = []
    for part in split_by_key(operations):
        machine = Basic(part, initial)
        try:
            found = follow_hint(machine, ranks) or search(machine, budget)
        except Exhausted as reason:
            return Result("unknown", f"Undecided: {reason}.", operations)
        if isinstance(found, int):
            op = machine.operations[found]
            return Result("invalid", f"No order explains {op} ({op.lines}).", operations, [op])
        order += [machine.operations[index] for index in found]
    return Result("valid", "The history is linearizable.", operations, order=order)
