"""Find a counter read outside the bounds that the adds around it set."""

from typing import Any

from raftlab.checker.machine import READ, Conflict, Machine


def find_out_of_bounds(machine: Machine) -> Conflict | None:
    """A read includes every add that ended before it began, and none that began after it ended."""
    operations, actions = machine.operations, machine.actions
    initial: Any = machine.initial
    raised = lowered = may_raise = may_lower = 0
    highest: int | None = None  # The highest read that has returned.
    at_call = {}
    for moment in machine.moments():
        index = moment if moment >= 0 else ~moment
        kind, value, delta = actions[index]
        if kind != READ and moment >= 0:
            may_raise, may_lower = may_raise + max(delta, 0), may_lower + min(delta, 0)
        elif kind != READ:
            raised, lowered = raised + max(delta, 0), lowered + min(delta, 0)
        elif moment >= 0:
            at_call[index] = raised, lowered, highest
        else:
            surely_raised, surely_lowered, earlier = at_call.pop(index)
            least = initial + surely_raised + may_lower
            most = initial + surely_lowered + may_raise
            if not least <= value <= most:
                bound = f"at least {least}" if value < least else f"at most {most}"
                return Conflict(index, [index], f"the adds make the counter {bound} by then")
            if machine.grows and earlier is not None and value < actions[earlier][1]:
                line = operations[earlier].line
                reason = f"the read on line {line} saw more before it began, and no add is negative"
                return Conflict(index, [earlier, index], reason)
            if highest is None or value > actions[highest][1]:
                highest = index
    return None
