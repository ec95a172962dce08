"""Find a get that misses text which was certainly there."""

from raftlab.checker.machine import EXTEND, READ, Conflict, Machine
from raftlab.checker.values import show


def find_lost_text(machine: Machine) -> Conflict | None:
    """Compare each get with the last append and the last get that ended before it began.

    The comparison holds only if no put, delete or cas could have come between the two.
    """
    operations, actions = machine.operations, machine.actions
    last_ended: dict[int, int] = {}
    predecessors: dict[int, list[int]] = {}
    replaceable_until = -1
    for moment in machine.moments():
        index = moment if moment >= 0 else ~moment
        op, kind = operations[index], actions[index][0]
        if moment >= 0:
            if kind == READ:
                predecessors[index] = list(last_ended.values())
            elif kind != EXTEND:
                replaceable_until = max(replaceable_until, op.ret)
            continue
        if kind == READ and isinstance(op.result or "", str):
            for earlier in predecessors.pop(index):
                if operations[earlier].call > replaceable_until and (
                    reason := _compare(machine, earlier, op.result or "")
                ):
                    return Conflict(index, [earlier, index], reason)
        elif kind != EXTEND:
            continue
        last_ended[kind] = max(index, last_ended.get(kind, index))
    return None


def _compare(machine: Machine, earlier: int, text: str) -> str | None:
    op = machine.operations[earlier]
    if machine.actions[earlier][0] == EXTEND:
        if text.rfind(op.value) < 0:
            return f"it lacks {show(op.value)}, appended on line {op.line} before this get began"
    elif not text.startswith(op.result or ""):
        return f"it does not extend what the get on line {op.line} saw before this one began"
    return None
