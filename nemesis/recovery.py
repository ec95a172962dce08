"""The goals that healed nodes must meet, one after another, and how far they have got."""

from collections.abc import Mapping, Sequence
from enum import Enum

from raftlab.checker.violation import Violation

STEADY_BEATS = 3


class Goal(Enum):
    AGREE = "agree"  # before any new write, which could shake a stuck node loose
    SERVE = "serve"
    STAY = "stay"  # agreed, so that endless elections do not pass for health


class Recovery:
    def __init__(self, converges: bool, beat_us: int) -> None:
        self._all_goals = list(Goal) if converges else [Goal.SERVE]
        self._steady_us = STEADY_BEATS * beat_us
        self._goals: list[Goal] = []
        self._writes: set[int] = set()
        self._views: Mapping[str, object] = {}
        self._views_since_us = 0
        self.nodes: Sequence[str] = ()  # none means every member

    @property
    def goal(self) -> Goal | None:
        return self._goals[0] if self._goals else None

    def begin(self, nodes: Sequence[str]) -> None:
        self.nodes, self._goals = nodes, list(self._all_goals)
        self._writes, self._views = set(), {}

    def write_began(self, id: int) -> None:
        if self._goals and self.goal is Goal.SERVE:
            self._writes.add(id)

    def succeeded(self, id: int) -> None:
        if id in self._writes:
            self._advance()

    def probe(self, time_us: int, views: Mapping[str, object]) -> None:
        """A view of None stands for a node that is down."""
        if views != self._views:
            self._views, self._views_since_us = views, time_us
        steady = time_us - self._views_since_us >= self._steady_us
        if self._agreed() and (self.goal is Goal.AGREE or (self.goal is Goal.STAY and steady)):
            self._advance()

    def miss_deadline(self) -> Violation | None:
        goal = self.goal
        who = f"the healed majority {', '.join(self.nodes)}" if self.nodes else "the healed cluster"
        if goal is Goal.SERVE:
            missed = Violation("liveness", f"{who} did not serve its final reads and a write")
        elif self._agreed():
            missed = Violation("convergence", f"{who} never stayed in one state")
        else:
            missed = Violation("convergence", f"{who} did not come to rest: {self._describe()}")
        self._advance()
        return missed if goal else None

    def _agreed(self) -> bool:
        views = list(self._views.values())
        return all(view is not None and view == views[0] for view in views)

    def _describe(self) -> str:
        views = self._views.items()
        return "; ".join(f"{n} is down" if v is None else f"{n} has {v!s:.200}" for n, v in views)

    def _advance(self) -> None:
        self._goals, self._writes, self._views = self._goals[1:], set(), {}
