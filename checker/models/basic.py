from typing import Any

from raftlab.checker.machine import EXTEND, READ, SWAP, WRITE, Action, Machine
from raftlab.checker.operation import Operation
from raftlab.checker.values import freeze


class Basic(Machine):
    def action(self, op: Operation) -> Action:
        if op.f in ("read", "get"):
            return READ, freeze(op.result), None
        if op.f in ("write", "put"):
            return WRITE, None, freeze(op.value)
        if op.f == "delete":
            return WRITE, None, ""
        if op.f == "cas":
            return SWAP, freeze(op.value[0]), freeze(op.value[1])
        return EXTEND, None, op.value

    def step(self, state: Any, action: Action) -> Any:
        return state + action[2] if action[0] == EXTEND else super().step(state, action)
