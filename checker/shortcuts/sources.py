"""Find a read or a cas that has no possible writer."""

from collections.abc import Hashable

from raftlab.checker.machine import READ, WRITE, Conflict, Machine

_AT_START = -1


def find_unexplained(machine: Machine) -> Conflict | None:
    """For machines that only READ, WRITE and SWAP.

    An observer's *floor* is the last-called update that returned before the observer's call. A
    writer that returned before the floor was called has been overwritten for certain.
    """
    operations, actions = machine.operations, machine.actions
    # For each value, the writer called so far that returns last: its return and its index.
    latest: dict[Hashable, tuple[int, int]] = {machine.initial: (_AT_START, _AT_START)}
    floor = _AT_START
    floors = [floor] * len(operations)
    for moment in machine.moments():
        if moment >= 0:
            kind, _, gives = actions[moment]
            floors[moment] = floor
            if kind != READ and (gives not in latest or latest[gives][0] < operations[moment].ret):
                latest[gives] = operations[moment].ret, moment
            continue
        index = ~moment
        kind, needs, _ = actions[index]
        if kind != WRITE:
            if needs not in latest:
                return Conflict(index, [index], "nothing had written that value")
            (written, writer), overwriter = latest[needs], floors[index]
            if overwriter != _AT_START and written < operations[overwriter].call:
                return _stale(machine, index, writer, overwriter)
        if kind != READ and index > floor:
            floor = index
    return None


def _stale(machine: Machine, observer: int, writer: int, overwriter: int) -> Conflict:
    line = machine.operations[overwriter].line
    replaced = f"the operation on line {line} had replaced it before this one began"
    if writer == _AT_START:
        reason = f"only the initial state allows that, and {replaced}"
        return Conflict(observer, [overwriter, observer], reason)
    reason = f"the state it needs was last set on line {machine.operations[writer].line}, and "
    return Conflict(observer, [writer, overwriter, observer], reason + replaced)
