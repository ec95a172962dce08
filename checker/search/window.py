"""The operations around a stretch of returns, as bit masks."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any, NamedTuple

from raftlab.checker.machine import (
    EXTEND,
    ILLEGAL,
    QUERY,
    READ,
    SWAP,
    WRITE,
    Action,
    Machine,
    Order,
)
from raftlab.checker.operation import NEVER

RETURNS_PER_WINDOW = 96

# The updates placed so far, last first: (index, rest), or (~index, rest) for a hidden one.
Trail = tuple[int, "Trail"] | None
# (state, done, covered, horizon, spent, trail). `done` and `covered` are masks over a window.
# Info operations up to the index `horizon` are covered, and `spent` marks those used.
Config = tuple[Any, int, int, int, int, Trail]


def unwind(trail: Trail, machine: Machine) -> Order:
    """The trail's updates, each hidden one just before its covering WRITE."""
    backwards: Order = []
    hidden: Order = []
    actions = machine.actions
    while trail:
        index, trail = trail
        if index < 0:
            hidden.append(~index)
            continue
        backwards.append(index)
        if hidden and actions[index][0] == WRITE:
            backwards += hidden
            hidden = []
    return backwards[::-1]


class Schedule:
    """The operations that must take effect, ranked by their returns."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.calls = [*machine.calls, NEVER]
        self.returns = returns = machine.returns
        self.due = sorted(range(len(returns)), key=returns.__getitem__)
        self.ranks = sorted(range(len(returns)), key=self.due.__getitem__)
        del self.due[len(returns) - returns.count(NEVER) :]


class Start(NamedTuple):
    """Where a window begins."""

    base: int = 0
    still_open: tuple[int, ...] = ()
    next_call: int = 0
    last_info: int = -1


class Window:
    """Bit n stands for the operation of rank `base + n`, so the lowest bit is the one due first.

    At the window's nth return, `called[n]` holds the operations called so far, and `horizons[n]`
    is the last info operation called. The tables also hold a few that are yet to be called.
    """

    def __init__(self, schedule: Schedule, start: Start) -> None:
        self.schedule, self.start, self.base = schedule, start, start.base
        self.machine = schedule.machine
        # Many open operations are costly to carry over, so they get a longer window.
        self.size = min(RETURNS_PER_WINDOW + len(start.still_open), len(schedule.due) - self.base)
        self.called: list[int] = []
        self.horizons: list[int] = []
        self.reads: dict[Hashable, int] = {}
        self.writes: dict[Hashable, int] = {}
        self.swaps: dict[Hashable, int] = {}
        self.queries: dict[Action, int] = {}
        self.stepped: dict[Action, int] = {}
        self._tabulate(self._admit())

    def _admit(self) -> list[int]:
        calls, returns, ranks = self.schedule.calls, self.schedule.returns, self.schedule.ranks
        base, still_open, index, horizon = self.start
        due, end = self.schedule.due, base + self.size
        required, called, horizons = len(due), self.called, self.horizons
        now = sum([1 << ranks[i] - base for i in still_open])
        for target in due[base:end]:
            deadline = returns[target]
            while calls[index] < deadline:
                if ranks[index] < required:
                    now |= 1 << ranks[index] - base
                else:
                    horizon = index
                index += 1
            called.append(now)
            horizons.append(horizon)
        members = [*still_open, *range(self.start.next_call, index)]
        carried = tuple([i for i in members if end <= ranks[i] < required])
        self.following = Start(end, carried, index, horizon)
        members += range(index, min(index + 2 * len(carried) + 2, len(ranks)))
        return members

    def _tabulate(self, members: list[int]) -> None:
        actions, ranks, base = self.machine.actions, self.schedule.ranks, self.base
        reads, writes, required = self.reads, self.writes, len(self.schedule.due)
        for index in members:
            if ranks[index] >= required:
                continue
            bit = 1 << ranks[index] - base
            kind, needs, gives = action = actions[index]
            if kind == READ:
                reads[needs] = reads.get(needs, 0) | bit
            elif kind == WRITE:
                writes[gives] = writes.get(gives, 0) | bit
            elif kind == SWAP:
                self.swaps[needs] = self.swaps.get(needs, 0) | bit
            else:
                table = self.queries if kind == QUERY else self.stepped
                table[action] = table.get(action, 0) | bit

    def index_of(self, bit: int) -> int:
        return self.schedule.due[self.base + bit.bit_length() - 1]

    def satisfied(self, state: Hashable, among: int) -> int:
        """The reads that suit the state. Taking them at once loses nothing."""
        suited = self.reads.get(state, 0)
        for action, mask in self.queries.items():
            if mask & among and self.machine.step(state, action) is not ILLEGAL:
                suited |= mask
        return suited & among

    def take_reads(self, config: Config, offset: int) -> Config:
        state, done, covered, horizon, spent, trail = config
        done |= self.satisfied(state, self.called[offset] & ~done)
        return state, done, covered, horizon, spent, trail

    def lowest_read(self, done: int) -> tuple[Any, int]:
        """For a state that only grows: the lowest value still to be read, and who reads it."""
        for value, mask in self._reads_by_value:
            if mask & ~done:
                return value, mask & ~done
        return float("inf"), 0

    def carry(self, config: Config) -> Config:
        """The configuration as the following window numbers it."""
        state, done, covered, horizon, spent, trail = config
        return state, done >> self.size, covered >> self.size, horizon, spent, trail

    @cached_property
    def _reads_by_value(self) -> list[tuple[Any, int]]:
        return sorted(self.reads.items())

    @cached_property
    def read_mask(self) -> int:
        return sum(self.reads.values()) + sum(self.queries.values())

    @cached_property
    def write_mask(self) -> int:
        return sum(self.writes.values())

    @cached_property
    def extend_mask(self) -> int:
        return sum(mask for action, mask in self.stepped.items() if action[0] == EXTEND)
