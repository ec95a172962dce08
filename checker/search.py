"""Depth-first search for a legal order."""

from collections.abc import Hashable
from typing import Any

from raftlab.checker.budget import Budget
from raftlab.checker.machine import ILLEGAL, READ, Machine
from raftlab.checker.operation import NEVER


def search(machine: Machine, budget: Budget) -> list[int] | int:
    """A legal order, or the operation that no order gets past."""
    ops, actions = machine.operations, machine.actions
    due = sorted((i for i, op in enumerate(ops) if op.ret != NEVER), key=lambda i: ops[i].ret)
    stack: list[tuple[int, int, Hashable, Any]] = [(0, 0, machine.initial, None)]
    seen = set()
    furthest = 0
    while stack:
        at, done, state, trail = stack.pop()
        while at < len(due) and done >> due[at] & 1:
            at += 1
        if at == len(due):
            order = []
            while trail:
                index, trail = trail
                order.append(index)
            return order[::-1]
        furthest = max(furthest, at)
        deadline = ops[due[at]].ret
        moves = [i for i, op in enumerate(ops) if op.call < deadline and not done >> i & 1]
        budget.spend(len(moves))
        reads = [i for i in moves if actions[i][0] == READ and actions[i][1] == state]
        for i in reads[:1] or sorted(moves, key=lambda i: -ops[i].ret):
            after = machine.step(state, actions[i])
            if after is not ILLEGAL and (done | 1 << i, after) not in seen:
                seen.add((done | 1 << i, after))
                stack.append((at, done | 1 << i, after, (i, trail)))
    return due[furthest]
