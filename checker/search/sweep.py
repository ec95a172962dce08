"""A place in one key's history, with the configurations that got there and a way back."""

from collections import deque
from functools import cached_property

from raftlab.checker.budget import Budget
from raftlab.checker.machine import Machine, Order
from raftlab.checker.search.frontier import pass_return
from raftlab.checker.search.greedy import run_greedily
from raftlab.checker.search.infos import InfoPool
from raftlab.checker.search.moves import Moves
from raftlab.checker.search.window import Config, Schedule, Start, Window, unwind

_NEAR_ENOUGH = 8
_RECENT_PLACES = 64
_CONFIGS_PER_PLACE = 64

# (rank, where its window starts, configurations)
_Place = tuple[int, Start, list[Config]]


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
        self._last_exact: _Place = 0, Start(), self._frontier
        self._window_starts: list[_Place] = []
        self._recent: deque[_Place] = deque(maxlen=_RECENT_PLACES)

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
            offset, config = run_greedily(
                window, first, limit, self._frontier[0], lambda: self._infos, self.budget
            )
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
            offset = self.rank - window.base
            frontier = [window.take_reads(config, offset) for config in self._frontier]
            if not all(config[1] >> offset & 1 for config in frontier):
                moves = Moves(window, offset, self._infos, self.budget)
                frontier, complete = pass_return(moves, frontier, width)
                self.exact &= complete
            if not frontier:
                return False
            self.rank, self._frontier = self.rank + 1, frontier
            self._recent.append((self.rank, window.start, frontier[:_CONFIGS_PER_PLACE]))
            if self.exact:
                self._last_exact = self.rank, window.start, frontier
        return True

    def rewind(self, rank: int) -> None:
        """Go back to about this rank, but never behind the last place that was exact."""
        rank = max(rank, self._last_exact[0])
        candidates = [self._last_exact]
        for places in self._recent, self._window_starts:
            while places and places[-1][0] > rank:
                places.pop()
            if places:
                candidates.append(places[-1])
        place = max(candidates, key=lambda place: place[0])
        self.exact = place is self._last_exact
        self.rank, start, self._frontier = place
        if self._window.base != start.base:
            self._window = Window(self.schedule, start)
        if rank - self.rank > _NEAR_ENOUGH:
            self.follow_rules_of_thumb(rank)

    def _current_window(self) -> Window:
        window = self._window
        if self.rank == window.base + window.size:
            self._frontier = [window.carry(config) for config in self._frontier]
            self._window = Window(self.schedule, window.following)
            self._window_starts.append((self.rank, window.following, self._frontier[:4]))
        return self._window

    def order(self) -> Order:
        """The best configuration's updates."""
        return unwind(self._frontier[0][5], self.machine)
