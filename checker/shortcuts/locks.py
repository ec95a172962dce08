"""Find a moment by which a lock was taken more often than it was let go, or the reverse."""

from collections import Counter, defaultdict
from collections.abc import Hashable

from raftlab.checker.machine import SWAP, Conflict, Machine


def find_surplus(machine: Machine) -> Conflict | None:
    """Each swap uses up the state that it needs, so as many must have been called that give it."""
    supplied = Counter([machine.initial])
    returned: defaultdict[Hashable, list[int]] = defaultdict(list)
    for moment in machine.moments():
        index = moment if moment >= 0 else ~moment
        kind, needs, gives = machine.actions[index]
        if moment >= 0:
            supplied[gives] += 1
        elif kind == SWAP:
            returned[needs].append(index)
            if len(returned[needs]) > supplied[needs]:
                f = machine.operations[index].f
                other = "release" if f == "acquire" else "acquire"
                called = supplied[needs] - (needs == machine.initial)
                count = f"it is {f} number {len(returned[needs])} to succeed"
                reason = f"{count}, with only {called} {other}s that could have happened by then"
                return Conflict(index, returned[needs], reason)
    return None
