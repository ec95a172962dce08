"""Looks at an experiment. Nothing here takes a step, and what it returns is a copy."""

from copy import copy, deepcopy
from typing import Any, NamedTuple, get_args

from raftlab.checker.violation import Violation
from raftlab.nemesis.experiment.stepper import Flight, Kind, Pattern
from raftlab.nemesis.judge import Judge
from raftlab.transport.errors import BadInput, choose
from raftlab.transport.steps import NEMESIS, AnyStep, Step, Transit
from raftlab.transport.world import World


class Observed(NamedTuple):
    step: int  # from 1
    node: str
    kind: str
    details: tuple[Any, ...]


class Probes:
    def __init__(self, judge: Judge, world: World) -> None:
        self._judge, self._world = judge, world

    def node(self, name: str) -> Any:
        """The state of a running node."""
        node = choose("node", name, self._world.actors).node
        if node is None:
            raise BadInput(f"{name} is not running")
        twin = deepcopy(node)
        twin.random = float  # a copy would still draw from the node's own generator
        return twin

    def is_up(self, name: str) -> bool:
        return self._world.is_up(name)

    def leader(self) -> str | None:
        """The node that was elected last. It may have crashed or been cut off since."""
        return self._judge.survey.leader

    def views(self) -> dict[str, object]:
        """What the protocol's `view` makes of each running member."""
        protocol = self._judge.protocol
        if protocol.view is None:
            raise BadInput(f"{protocol.name} has no `view`")
        members = filter(self.is_up, self._judge.survey.members())
        return {name: protocol.view(self.node(name)) for name in members}

    def in_flight(
        self, kind: Kind | None = None, *, sender: str | None = None, receiver: str | None = None
    ) -> list[Flight]:
        pattern, flights = self._pattern(kind, sender, receiver), self._world.flights.items()
        return [Flight(*id[:2], deepcopy(each)) for id, each in flights if pattern.matches(id)]

    def observed(self, kind: str | None = None, *, node: str | None = None) -> list[Observed]:
        """What nodes have observed so far, oldest first."""
        self._demand_known(node)
        return [
            Observed(index + 1, actor, observation[0], deepcopy(observation[1:]))
            for index, actor, observation in self._judge.log or ()
            if kind in (None, observation[0]) and node in (None, actor)
        ]

    def trace(
        self, step: str | None = None, *, node: str | None = None, kind: Kind | None = None
    ) -> list[Step]:
        """The steps so far: all, or those such as `trace("drop", node="n2", kind="Append")`."""
        pattern = self._pattern(kind)
        self._demand_known(node)
        if step is not None:
            choose("step", step, {each.__name__.lower(): each for each in get_args(AnyStep)})
        return [
            copy(each)
            for each in self._world.trace
            if step in (None, type(each).__name__.lower()) and node in (None, each.actor)
            if kind is None or (isinstance(each, Transit) and pattern.matches(each.message_id()))
        ]

    def violation(self) -> Violation | None:
        """The first property that has broken. The history is judged only at the end."""
        return self._judge.violation

    def _pattern(self, kind: Kind | None, *ends: str | None) -> Pattern:
        pattern = Pattern.within(self._world, kind, *ends)
        for end in ends:
            self._demand_known(end)
        return pattern

    def _demand_known(self, name: str | None) -> None:
        """A misspelt name would match nothing, and a test for an absence would pass."""
        if name not in (None, NEMESIS, *self._world.actors):
            addressed = (receiver for _, receiver, *_ in self._world.attempts)
            choose("node", str(name), dict.fromkeys((*self._world.actors, *addressed)))
