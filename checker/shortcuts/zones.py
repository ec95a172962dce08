"""Gibbons and Korach's zone test, extended to cas, for histories that write no value twice.

Every observer then names its writer. A write, the chain of cas that follows it, and their reads
form a *cluster*, which any legal order keeps together. Cluster a must precede cluster b if a's
first return is before b's last call, and an order exists unless two must precede each other.
"""

from collections import Counter
from collections.abc import Hashable

from raftlab.checker.machine import READ, SWAP, UNSEEN, WRITE, Conflict, Machine, Order
from raftlab.checker.operation import NEVER

# (where it starts, first return, last call, members). It spans the time from its first return to
# its last call. If that is negative its members all overlap, and it shrinks to its last call.
_Cluster = tuple[int, int, int, list[int]]
# For each observed value: its reads in the order of their calls, and the swaps from it.
_Observers = dict[Hashable, list[int]]


def decide_by_zones(machine: Machine) -> Order | Conflict | None:
    """For machines that only READ, WRITE and SWAP. None if an observed value has two writers."""
    actions = machine.actions
    written = [gives for kind, _, gives in actions if kind != READ and gives is not UNSEEN]
    written.append(machine.initial)
    if len(set(written)) < len(written):
        counts = Counter(written)
        if any(counts[needs] > 1 for kind, needs, _ in actions if kind != WRITE):
            return None
    roots: list[int] = []
    reads: _Observers = {}
    swaps: _Observers = {}
    for index in _needed(machine):
        kind, needs, _ = actions[index]
        if kind == WRITE:
            roots.append(index)
        else:
            (swaps if kind == SWAP else reads).setdefault(needs, []).append(index)
    clusters = []
    for root in [None, *roots]:
        cluster = _gather(machine, root, reads, swaps)
        if isinstance(cluster, Conflict):
            return cluster
        clusters.append(cluster)
    if reads or swaps:  # No write leads to these values: they are unwritten, or a ring of cas.
        return _conflict(
            machine, [i for group in (*reads.values(), *swaps.values()) for i in group]
        )
    return _arrange(machine, clusters)


def _needed(machine: Machine) -> list[int]:
    """All that must have happened: an info operation must only if something saw its value."""
    actions, returns = machine.actions, machine.returns
    if NEVER not in returns:
        return list(range(len(actions)))
    needed = [index for index, ret in enumerate(returns) if ret != NEVER]
    unseen = {actions[index][2]: index for index, ret in enumerate(returns) if ret == NEVER}
    for index in needed:
        kind, needs, _ = actions[index]
        if kind != WRITE and needs in unseen:
            needed.append(unseen.pop(needs))
    return needed


def _gather(
    machine: Machine, root: int | None, reads: _Observers, swaps: _Observers
) -> _Cluster | Conflict:
    """The cluster of a write, or of the initial state, in the only order that it can have."""
    actions, calls, returns = machine.actions, machine.calls, machine.returns
    members = [] if root is None else [root]
    value = machine.initial if root is None else actions[root][2]
    while True:
        members += reads.pop(value, ())
        if value not in swaps:
            break
        rivals = swaps.pop(value)
        members += rivals
        if len(rivals) > 1:
            return _conflict(machine, rivals)
        value = actions[rivals[0]][2]
    first_return, last_call = -2 if root is None else NEVER, -1
    for index in members:
        if returns[index] < last_call:
            return Conflict(index, members)
        if returns[index] < first_return:
            first_return = returns[index]
        if calls[index] > last_call:
            last_call = calls[index]
    return min(first_return, last_call), first_return, last_call, members


def _arrange(machine: Machine, clusters: list[_Cluster]) -> Order | Conflict:
    clusters.sort()
    busy_until, holders = -1, list[int]()
    for _, first_return, last_call, members in clusters:
        if 0 <= first_return < busy_until:
            return Conflict(min(members, key=machine.returns.__getitem__), holders + members)
        if last_call > busy_until:
            busy_until, holders = last_call, members
    actions = machine.actions
    return [index for cluster in clusters for index in cluster[3] if actions[index][0] != READ]


def _conflict(machine: Machine, suspects: list[int]) -> Conflict:
    culprit = max(suspects, key=lambda index: (machine.returns[index] != NEVER, index))
    return Conflict(culprit, suspects)
