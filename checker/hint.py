"""Verify a claimed commit order against the model and real time, without searching."""

from collections import defaultdict
from collections.abc import Hashable, Mapping

from raftlab.checker.machine import ILLEGAL, QUERY, READ, Machine, Order
from raftlab.checker.operation import NEVER


def hinted_updates(machine: Machine, ranks: Mapping[int, int]) -> Order:
    """The machine's updates as a hint orders them. `ranks` maps a call's position to its place."""
    operations, actions = machine.operations, machine.actions
    updates = [i for i, op in enumerate(operations) if op.call in ranks and actions[i][0] > QUERY]
    return sorted(updates, key=lambda index: ranks[operations[index].call])


def complete_order(machine: Machine, updates: Order) -> list[int] | None:
    """A legal order of all operations that keeps the updates in sequence, or None.

    Each read goes to the first state that suits it, once all that returned before its call is
    placed. An info update that cannot take effect in its turn is left out.
    """
    operations, actions = machine.operations, machine.actions
    placer = _Placer(machine)
    state = machine.initial
    for index in updates:
        placer.place_reads(state)
        after = machine.step(state, actions[index])
        if after is not ILLEGAL and operations[index].call < placer.deadline():
            state = after
            placer.place(index)
        elif operations[index].ret != NEVER:
            return None
    placer.place_reads(state)
    return placer.order if placer.deadline() == NEVER else None


class _Placer:
    def __init__(self, machine: Machine) -> None:
        self.order: list[int] = []
        self._machine = machine
        self._returns = sorted([(op.ret, i) for i, op in enumerate(machine.operations)])[::-1]
        self._placed = bytearray(len(machine.operations))
        self._called = 0
        self._reads: defaultdict[Hashable, list[int]] = defaultdict(list)
        self._queries: list[int] = []

    def deadline(self) -> int:
        """The first return among unplaced operations: only calls before it may come next."""
        returns = self._returns
        while returns and self._placed[returns[-1][1]]:
            returns.pop()
        return returns[-1][0] if returns else NEVER

    def place(self, index: int) -> None:
        self._placed[index] = True
        self.order.append(index)

    def place_reads(self, state: Hashable) -> None:
        step, actions = self._machine.step, self._machine.actions
        while True:
            self._admit_reads()
            suited = self._reads.pop(state, [])
            suited += [i for i in self._queries if step(state, actions[i]) is not ILLEGAL]
            if not suited:
                return
            for index in suited:
                self.place(index)
            self._queries = [i for i in self._queries if not self._placed[i]]

    def _admit_reads(self) -> None:
        operations, deadline = self._machine.operations, self.deadline()
        while self._called < len(operations) and operations[self._called].call < deadline:
            kind, needs, _ = self._machine.actions[self._called]
            if kind == READ:
                self._reads[needs].append(self._called)
            elif kind == QUERY:
                self._queries.append(self._called)
            self._called += 1
