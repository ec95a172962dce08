"""Models of one cell, whose operations read it, overwrite it or swap it."""

from collections import defaultdict
from collections.abc import Collection, Hashable
from functools import cached_property
from typing import Any

from raftlab.checker.budget import Budget
from raftlab.checker.machine import READ, SWAP, WRITE, Action, Conflict, Machine, Order
from raftlab.checker.operation import NEVER, Operation
from raftlab.checker.shortcuts.locks import find_surplus
from raftlab.checker.shortcuts.sources import find_unexplained
from raftlab.checker.shortcuts.zones import decide_by_zones
from raftlab.checker.values import SCALARS, freeze, is_pair, show


class Register(Machine):
    def action(self, op: Operation) -> Action:
        if op.f == "read":
            value = op.result
            return READ, value if type(value) in SCALARS else freeze(value), None
        if op.f == "write":
            value = op.value
            return WRITE, None, value if type(value) in SCALARS else freeze(value)
        old, new = cas_pair(op)
        return SWAP, freeze(old), freeze(new)

    def shortcut(self) -> Order | Conflict | None:
        verdict = decide_by_zones(self)
        return verdict if isinstance(verdict, list) else find_unexplained(self) or verdict

    def slice(self, suspects: Collection[int], budget: Budget) -> Machine:
        """The suspects and their possible writers, however far into the history they are."""
        kept = set(suspects)
        for index in suspects:
            if self.actions[index][0] in (READ, SWAP):
                writers = self.possible_writers(index)
                budget.spend(1 + len(writers) // 4 + len(self.actions) // 512)
                kept.update(writers)
        indices = sorted(kept)
        part = self.only(indices)
        for at, index in enumerate(indices):
            # What a mere writer swapped from is left out, so it must not be asked for.
            kind, _, gives = part.actions[at]
            if kind == SWAP and index not in suspects and not self.is_link(index):
                part.actions[at] = WRITE, None, gives
        return part

    def is_link(self, index: int) -> bool:
        """Whether `possible_writers` looks behind this swap, for what it swapped from."""
        return self.returns[index] == NEVER

    def possible_writers(self, observer: int) -> list[int]:
        """All that may have set what the observer saw, following chains of info swaps."""
        floor, end = self.floor(observer), self.returns[observer]
        found = []
        values = [self.actions[observer][1]]
        for value in values:
            for index in self._writers.get(value, ()):
                if self.calls[index] > end:
                    break
                if self.returns[index] > floor:
                    found.append(index)
                    kind, needs, _ = self.actions[index]
                    if kind == SWAP and self.is_link(index) and needs not in values:
                        values.append(needs)
        return found

    def floor(self, observer: int) -> int:
        """A position such that whatever returned before it was overwritten for the observer."""
        call = self.calls[observer]
        for index in range(observer - 1, -1, -1):
            if self.returns[index] < call and _overwrites(self.actions[index]):
                return self.calls[index]
        return -1

    @cached_property
    def _writers(self) -> dict[Hashable, list[int]]:
        writers = defaultdict(list)
        for index, action in enumerate(self.actions):
            if _overwrites(action):
                writers[action[2]].append(index)
        return writers


def _overwrites(action: Action) -> bool:
    """A swap of a value for itself is no more than a read."""
    kind, needs, gives = action
    return kind == WRITE or (kind == SWAP and bool(needs != gives))


class Mutex(Register):
    """The state says whether the lock is held."""

    def action(self, op: Operation) -> Action:
        acquires = op.f == "acquire"
        return SWAP, freeze(not acquires), freeze(acquires)

    def shortcut(self) -> Order | Conflict | None:
        return find_unexplained(self) or find_surplus(self)


def cas_pair(op: Operation) -> Any:
    if not is_pair(op.value):
        raise ValueError(f"cas needs [old, new], not {show(op.value)}")
    return op.value
