"""Decide a set from which nothing is removed.

Its reads must form a chain, each holding the one before. That gives every read a *level*, and
every element the level just below the first read that holds it. An order exists unless real time
runs against the levels.
"""

from collections.abc import Iterator
from typing import Any

from raftlab.checker.machine import READ, Conflict, Machine, Order
from raftlab.checker.operation import NEVER


def decide_growing_set(machine: Machine) -> Order | Conflict:
    """States are bit masks, and an add gives its element's bit number."""
    actions = machine.actions
    first_adds = {a[2]: i for i, a in reversed(list(enumerate(actions))) if a[0] != READ}
    reads = sorted((i for i, a in enumerate(actions) if a[0] == READ), key=lambda i: actions[i][1])
    levels: dict[int, int] = {}
    # For a first add, the reads just below and above it, which fix its level.
    witnesses: dict[int, list[int]] = {}
    held: Any = machine.initial
    level, below = 0, list[int]()
    for read in reads:
        elements = actions[read][1]
        if held & ~elements:
            return Conflict(read, [*below, read])
        level += 2 * (elements != held)
        for element in bits(elements & ~held):
            if element not in first_adds:
                return Conflict(read, [read], "it holds an element that nothing added")
            levels[first_adds[element]] = level - 1
            witnesses[first_adds[element]] = [*below, read]
        levels[read], held, below = level, elements, [read]
    for element, add in first_adds.items():
        if add not in levels:
            present = machine.initial >> element & 1
            levels[add], witnesses[add] = (-1, []) if present else (NEVER, below)
    return _follow_real_time(machine, levels, witnesses, first_adds)


def _follow_real_time(
    machine: Machine,
    levels: dict[int, int],
    witnesses: dict[int, list[int]],
    first_adds: dict[int, int],
) -> Order | Conflict:
    actions = machine.actions
    floor, holder = -1, 0  # The highest level that has returned, and whose it is.
    for moment in machine.moments():
        if moment < 0:
            if levels[~moment] > floor:
                floor, holder = levels[~moment], ~moment
        elif moment not in levels or levels[moment] < 0:  # It adds nothing, so it can go later.
            first = first_adds[actions[moment][2]]
            levels[moment], witnesses[moment] = max(floor, levels[first]), witnesses[first]
        elif levels[moment] < floor:
            suspects = [holder, moment, *witnesses.get(holder, ()), *witnesses.get(moment, ())]
            return Conflict(next(i for i in suspects[::-1] if actions[i][0] == READ), suspects)
    adds = [index for index, action in enumerate(actions) if action[0] != READ]
    return sorted(adds, key=levels.__getitem__)


def bits(mask: int) -> Iterator[int]:
    """The numbers of the bits that are set."""
    digits = f"{mask:b}"[::-1]
    number = digits.find("1")
    while number >= 0:
        yield number
        number = digits.find("1", number + 1)
