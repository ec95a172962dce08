"""Gibbons and Korach's zone test, extended to cas, for histories that write no value twice.

Every observer then names its writer. A write, the chain of cas that follows it, and their reads
form a *cluster*, which any legal order keeps together. Cluster a must precede cluster b if a's
first return is before b's last call, and an order exists unless two must precede each other.
"""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from raftlab.checker.machine import READ, SWAP, WRITE, Conflict, Machine, Order
from raftlab.checker.operation import NEVER


class _Cluster(NamedTuple):
    first_return: int
    last_call: int
    members: list[int]


def decide_by_zones(machine: Machine) -> Order | Conflict | None:
    """For machines that only READ, WRITE and SWAP. None if an observed value has two writers."""
    actions = machine.actions
    writers: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index, (kind, _, gives) in enumerate(actions):
        if kind != READ:
            writers[gives].append(index)
    needed = [index for index, op in enumerate(machine.operations) if op.ret != NEVER]
    observers: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index in needed:  # Grows by the info operations that were observed. The rest can go.
        kind, needs, _ = actions[index]
        if kind == WRITE:
            continue
        if needs not in observers:
            if len(writers[needs]) + (needs == machine.initial) > 1:
                return None
            needed += [w for w in writers[needs] if machine.operations[w].ret == NEVER]
        observers[needs].append(index)
    roots = [None, *(index for index in needed if actions[index][0] == WRITE)]
    clusters = []
    for root in roots:
        cluster = _gather(machine, root, observers)
        if isinstance(cluster, Conflict):
            return cluster
        clusters.append(cluster)
    if observers:  # No write leads to these values: they are unwritten, or a ring of cas.
        return _conflict(machine, [index for group in observers.values() for index in group])
    return _arrange(machine, clusters)


def _gather(
    machine: Machine, root: int | None, observers: dict[Hashable, list[int]]
) -> _Cluster | Conflict:
    """The cluster of a write, or of the initial state, in the only order that it can have."""
    operations, actions = machine.operations, machine.actions
    members = [] if root is None else [root]
    value = machine.initial if root is None else actions[root][2]
    while group := observers.pop(value, None):
        swaps = [index for index in group if actions[index][0] == SWAP]
        if len(swaps) > 1:
            return _conflict(machine, members + swaps)
        members += [index for index in group if actions[index][0] == READ] + swaps
        if not swaps:
            break
        value = actions[swaps[0]][2]
    first_return, last_call = -2 if root is None else NEVER, -1
    for index in members:
        op = operations[index]
        if op.ret < last_call:
            return _conflict(machine, members)
        first_return, last_call = min(first_return, op.ret), max(last_call, op.call)
    return _Cluster(first_return, last_call, members)


def _arrange(machine: Machine, clusters: list[_Cluster]) -> Order | Conflict:
    # A cluster whose operations all overlap can shrink to its last call. Any other spans the time
    # from its first return to its last call, and nothing else fits wholly inside that.
    ordered = sorted(clusters, key=lambda cluster: min(cluster.first_return, cluster.last_call))
    holder = ordered[0]
    for cluster in ordered[1:]:
        if cluster.first_return < holder.last_call:
            return _conflict(machine, holder.members + cluster.members)
        if cluster.last_call > holder.last_call:
            holder = cluster
    return [i for cluster in ordered for i in cluster.members if machine.actions[i][0] != READ]


def _conflict(machine: Machine, suspects: list[int]) -> Conflict:
    operations = machine.operations
    culprit = max(suspects, key=lambda i: (operations[i].ret != NEVER, operations[i].call))
    return Conflict(culprit, suspects)
