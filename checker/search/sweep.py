"""A place in one key's history, with the configurations that got there and a way back."""

from bisect import bisect_right
from functools import cached_property

from raftlab.checker.budget import Budget
from raftlab.checker.machine import WRITE, Machine, Order
from raftlab.checker.search.frontier import pass_return
from raftlab.checker.search.greedy import run_greedily
from raftlab.checker.search.infos import InfoPool
from raftlab.checker.search.moves import Moves
from raftlab.checker.search.window import Config, Schedule, Start, Window


class Sweep:
    """`rank` counts the returns passed. While `exact`, no configuration has been dropped."""

    def __init__(self, machine: Machine, budget: Budget) -> None:
        self.machine, self.budget = machine, budget
        self.schedule = Schedule(machine)
        self.end = len(self.schedule.due)
        self.rank = 0
        self.exact = True
        self._frontier: list[Config] = [(machine.initial, 0, 0, -1, 0, None)]
        self._window = Window(self.schedule, Start())
        self._checkpoints = [(Start(), self._frontier[0])]
        self._last_exact = 0, Start(), self._frontier

    @cached_property
    def _infos(self) -> InfoPool:
        return InfoPool(self.machine)

    def follow_rules_of_thumb(self, stop: int) -> bool:
        """Advance the best configuration to the rank `stop`, if that takes no search."""
        self.exact = False
        while self.rank < stop:
            window = self._current_window()
            limit = min(window.size, stop - window.base)
            first = self.rank - window.base
            offset, config = run_greedily(window, first, limit, self._frontier[0], self.budget)
            self.budget.spend((offset - first) // 4)
            self.rank, self._frontier = window.base + offset, [config]
            if offset < limit:
                return False
        return True

    def go_narrow(self, stop: int) -> bool:
        """Advance one configuration, searching only where the rules of thumb give out."""
        while not self.follow_rules_of_thumb(stop):
            if not self.go_wide(self.rank + 1, 1):
                return False
        return True

    def go_wide(self, stop: int, width: int) -> bool:
        """Advance up to `width` configurations. On failure, none got past `rank`."""
        while self.rank < stop:
            window = self._current_window()
            moves = Moves(window, self.rank - window.base, self._infos, self.budget)
            frontier, complete = pass_return(moves, self._frontier, width)
            self.exact &= complete
            if not frontier:
                return False
            self.rank, self._frontier = self.rank + 1, frontier
            if self.exact:
                self._last_exact = self.rank, window.start, frontier
        return True

    def rewind(self, rank: int) -> None:
        """Go back to about this rank, but never behind the last place that was exact."""
        exact_rank, start, frontier = self._last_exact
        self.exact = rank <= exact_rank
        base = start.base if self.exact else rank
        del self._checkpoints[bisect_right(self._checkpoints, base, key=lambda c: c[0].base) :]
        if self.exact:
            self.rank, self._frontier = exact_rank, frontier
        else:
            start, config = self._checkpoints[-1]
            self.rank, self._frontier = start.base, [config]
        if self._window.base != start.base:
            self._window = Window(self.schedule, start)
        if not self.exact:
            self.go_narrow(rank)

    def _current_window(self) -> Window:
        window = self._window
        if self.rank == window.base + window.size:
            self._frontier = [window.carry(config) for config in self._frontier]
            self._window = Window(self.schedule, window.following)
            self._checkpoints.append((window.following, self._frontier[0]))
        return self._window

    def order(self) -> Order:
        """The best configuration's updates, each hidden one just before its covering WRITE."""
        backwards: Order = []
        hidden: Order = []
        actions, trail = self.machine.actions, self._frontier[0][5]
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
