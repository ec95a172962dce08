"""Breadth-first search, so that the first counterexample has the fewest actions."""

from collections.abc import Callable
from itertools import pairwise
from typing import Literal

import attrs

from raftlab.checker.budget import DEFAULT_MEMORY_MB, Budget, Exhausted
from raftlab.nemesis.explore.actions import Action
from raftlab.nemesis.explore.origin import Origin
from raftlab.nemesis.explore.space import Space, State, is_broken
from raftlab.nemesis.run import Run
from raftlab.transport.errors import BadInput
from raftlab.transport.world import NotEnabled

Result = Literal[
    "COUNTEREXAMPLE", "EXHAUSTED_NO_COUNTEREXAMPLE", "NO_COUNTEREXAMPLE_WITHIN_DEPTH", "UNKNOWN"
]

STATES_PER_REPORT = 64


@attrs.frozen(kw_only=True)
class Limits:
    depth: int | None = None
    states: int | None = None
    seconds: float | None = None
    memory_mb: float = DEFAULT_MEMORY_MB


@attrs.frozen
class Finding:
    result: Result
    visited: int  # distinct states
    expanded: int  # of which all successors were looked at
    depth: int  # in actions: how far every ordering was tried
    doubt: str | None = None  # why the result is unknown
    run: Run | None = None  # the counterexample
    length: int | None = None  # in actions

    @property
    def frontier(self) -> int:
        return self.visited - self.expanded


class Search:
    def __init__(self, origin: Origin, limits: Limits = Limits()) -> None:
        self._origin, self._limits = origin, limits
        self._budget = Budget(limits.seconds)
        self._budget.limit_memory(limits.memory_mb)
        self.space = Space(origin)
        self.parents: dict[State, State | None] = {self.space.root: None}
        self._expanded = self._depth = 0

    def run(self, on_progress: Callable[[int], object] = lambda visited: None) -> Finding:
        if is_broken(self.space.root):
            return self._counterexample([])
        level = [self.space.root]
        try:
            while level and self._depth != self._limits.depth:
                level = self._next_level(level, on_progress)
                self._depth += bool(level)
        except _Found as found:
            return self._counterexample(self._path_to(*found.args))
        except Exhausted as limit:
            return self._finding("UNKNOWN", str(limit))
        except KeyboardInterrupt:
            return self._finding("UNKNOWN", "interrupted")
        stopped = bool(level)
        return self._finding(
            "NO_COUNTEREXAMPLE_WITHIN_DEPTH" if stopped else "EXHAUSTED_NO_COUNTEREXAMPLE"
        )

    def _next_level(self, level: list[State], on_progress: Callable[[int], object]) -> list[State]:
        parents, successors, most = self.parents, self.space.successors, self._limits.states
        fresh = []
        for state in level:
            self._budget.spend(1)
            if not self._expanded % STATES_PER_REPORT:
                on_progress(len(parents))
            for _, successor in successors(state):
                if successor not in parents:
                    if len(parents) == most:
                        raise Exhausted(f"the limit on states, {most:,}, was reached")
                    if is_broken(successor):
                        raise _Found(state, successor)
                    parents[successor] = state
                    fresh.append(successor)
            self._expanded += 1
        return fresh

    def _path_to(self, last: State, broken: State) -> list[Action]:
        """Moves are found again here, which spares every state the memory for one."""
        path = [broken, last]
        while parent := self.parents[path[-1]]:
            path.append(parent)
        moves = (
            next(move for move, each in self.space.successors(before) if each == after)
            for before, after in pairwise(reversed(path))
        )
        return [self.space.action_of(move) for move in moves]

    def _counterexample(self, actions: list[Action]) -> Finding:
        """It counts only if a whole world, with no copy and no memory of the search, agrees."""
        try:
            judge, world = self._origin.enact(actions, recorded=True)
        except NotEnabled as reason:
            raise _unrepeatable(str(reason)) from None
        if judge.conclude() != "invalid":
            raise _unrepeatable("no property breaks")
        run = Run(judge, world, "invalid")
        return attrs.evolve(self._finding("COUNTEREXAMPLE"), run=run, length=len(actions))

    def _finding(self, result: Result, doubt: str | None = None) -> Finding:
        return Finding(result, len(self.parents), self._expanded, self._depth, doubt)


class _Found(Exception):
    """Holds a state, and a broken successor of it."""


def _unrepeatable(problem: str) -> BadInput:
    return BadInput(
        f"the search's counterexample does not happen again ({problem}); the protocol is not "
        "deterministic, or keeps state outside its nodes' attributes"
    )
