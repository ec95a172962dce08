"""Operations with no known outcome, which the search uses only when it needs one."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable

from raftlab.checker.machine import QUERY, SWAP, UNSEEN, WRITE, Action, Machine
from raftlab.checker.operation import NEVER


class InfoClass:
    """Identical info operations. Being interchangeable, they are used in the order of their calls.

    Each has a bit in `spent`, so using fewer of every class is the same as being a subset.
    """

    def __init__(self, action: Action, members: list[int], first_bit: int) -> None:
        self.action, self.members, self._first_bit = action, members, first_bit
        self._all = (1 << len(members)) - 1

    def take(self, spent: int, horizon: int) -> tuple[int, int] | None:
        """The next unused member up to the index `horizon`, and `spent` with it."""
        used = (spent >> self._first_bit & self._all).bit_length()
        if used == len(self.members) or self.members[used] > horizon:
            return None
        return self.members[used], spent | 1 << self._first_bit + used

    def unused(self, spent: int, horizon: int) -> int:
        """How many members up to the index `horizon` are unused."""
        used = spent >> self._first_bit & self._all
        return bisect_right(self.members, horizon) - used.bit_count()


class InfoPool:
    def __init__(self, machine: Machine) -> None:
        groups: defaultdict[Action, list[int]] = defaultdict(list)
        for index, ret in enumerate(machine.returns):
            if ret == NEVER and machine.actions[index][0] > QUERY:
                groups[machine.actions[index]].append(index)
        self.classes: dict[Action, InfoClass] = {}
        self.writes: dict[Hashable, InfoClass] = {}
        self.swaps_from: dict[Hashable, list[InfoClass]] = {}
        self.swaps_to: dict[Hashable, list[InfoClass]] = {}
        self.stepped: dict[Action, InfoClass] = {}
        first_bit = 0
        for action, members in groups.items():
            group = InfoClass(action, members, first_bit)
            first_bit += len(members)
            kind, needs, gives = action
            if gives is UNSEEN or (kind == SWAP and needs == gives):
                continue
            self.classes[action] = group
            if kind == WRITE:
                self.writes[gives] = group
            elif kind == SWAP:
                self.swaps_from.setdefault(needs, []).append(group)
                self.swaps_to.setdefault(gives, []).append(group)
            else:
                self.stepped[action] = group

    def unused(self, spent: int, horizon: int) -> dict[Action, int]:
        return {action: group.unused(spent, horizon) for action, group in self.classes.items()}

    def leading_to(self, wanted: list[Hashable], horizon: int) -> dict[Hashable, None]:
        """The values from which a chain of info swaps reaches a wanted one, in a fixed order."""
        found: dict[Hashable, None] = {}
        queue = list(wanted)
        for value in queue:
            for group in self.swaps_to.get(value, ()):
                if group.members[0] <= horizon and group.action[1] not in found:
                    found[group.action[1]] = None
                    queue.append(group.action[1])
        return found
