"""The record that tells the lab everything about a protocol. Users write the same one."""

from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import Any, ClassVar, Self

import attrs

from raftlab.checker.violation import Auditor
from raftlab.nemesis.faults import FAULTS
from raftlab.nemesis.glance import Glance, plain_glance
from raftlab.nemesis.scenario import DEFAULT, Scenario
from raftlab.nemesis.script import Fault
from raftlab.nemesis.survey import Survey
from raftlab.nemesis.workloads import WORKLOADS, Workload
from raftlab.node.calls import SimpleClient
from raftlab.node.client import Client
from raftlab.node.contract import Node, Observation
from raftlab.transport.errors import BadInput, choose
from raftlab.transport.storage import Storage
from raftlab.transport.wal import WriteAheadLog
from raftlab.transport.world import System

Options = Mapping[str, Any]
# A subclass of the server, the client, the storage or the log, whose docstring says what is wrong.
Bug = type[Node] | type[Storage] | type[WriteAheadLog]

# What the lab itself can judge. A protocol's auditor adds more.
PROPERTIES = {
    "linearizable": "Each operation takes effect at one instant between its call and its return.",
    "liveness": "After healing, reads and writes succeed again.",
    "convergence": "After healing, the nodes come to agree, and stay so.",
}
# Required of every protocol.
GROUND_RULES = {
    "no-crash": "A node's code raises no exception.",
    "bounded-work": "A node neither loops for ever nor floods the network.",
    "recovery": "A node refuses to start only if its synced data was damaged.",
    "determinism": "A seed gives the same run every time, and messages survive being sent.",
}


@attrs.frozen(kw_only=True, eq=False)
class Protocol:
    replayable: ClassVar[bool] = True  # not so an outside system, which only runs for real

    name: str
    server: type[Node]
    client: type[Client] = SimpleClient
    storage: type[Storage] = Storage

    # What it claims
    promises: Sequence[str] = ("linearizable",)
    auditor: type[Auditor] = Auditor
    properties: Mapping[str, str] = attrs.Factory(dict)  # the auditor's, each in plain words
    judged_once_converged: Sequence[str] = ()  # those of them that a search cannot judge
    view: Callable[[Any], object] | None = None  # of a server; equal views mean convergence
    # Whether, with these options, a healed majority recovers though the rest stay broken.
    majority_recovers: Callable[[Options], bool] = lambda options: False

    # How to attack it
    workloads: Mapping[str, Workload] = WORKLOADS
    faults: Mapping[str, Fault] = FAULTS
    sizes: Sequence[int] = (3, 5)  # each run draws its number of nodes from these
    options: Callable[[Random, int], Options] = lambda random, nodes: {}  # and its nodes' options
    beat_us: int = 200_000  # its typical timeout, by which faults and deadlines are scaled
    patience_beats: int = 5  # after so long an operation is abandoned, and its client with it
    pipelines: bool = False  # whether one client can have several operations open
    survey: type[Survey] = Survey
    triggers: Sequence[str] = ()  # kinds of observation that faults are aimed at
    bugs: Mapping[str, Bug] = attrs.Factory(dict)
    scenarios: Mapping[str, Scenario] = {"default": DEFAULT}  # to search; the first unless named

    # How to tell of it
    rare: Sequence[str] = ()  # kinds of observation that a thorough campaign reaches
    words: Mapping[str, str] = attrs.Factory(dict)  # "voted": "votes for {1} in term {0}"
    glance: Callable[[Any], Glance] = plain_glance  # of a server, for the report

    def __attrs_post_init__(self) -> None:
        for field, base in (("server", Node), ("client", Client), ("auditor", Auditor)):
            given = getattr(self, field)
            if not (isinstance(given, type) and issubclass(given, base)):
                raise BadInput(f"`{field}` must be a subclass of raftlab.{base.__name__}")
        if isinstance(self.promises, str) or not (self.workloads and self.sizes):
            raise BadInput("`promises` must be a list, and `workloads` and `sizes` not empty")

    @property
    def system(self) -> System:
        return System(self.server, self.client, self.storage)

    def all_properties(self) -> dict[str, str]:
        return {**PROPERTIES, **self.properties, **GROUND_RULES}

    def with_bug(self, name: str | None) -> Self:
        if name is None:
            return self
        bug = choose(f"{self.name} bug", name, self.bugs)
        if issubclass(bug, Client):
            return attrs.evolve(self, client=bug)
        if issubclass(bug, Node):
            return attrs.evolve(self, server=bug)
        if issubclass(bug, WriteAheadLog):
            storage = type(bug.__name__, (self.storage,), {"log_type": bug})
            return attrs.evolve(self, storage=storage)
        return attrs.evolve(self, storage=bug)

    def phrase(self, observation: Observation) -> str | None:
        """The observation in the protocol's own words, if it has any for it."""
        words = self.words.get(observation[0])
        try:
            return None if words is None else words.format(*observation[1:])
        except (LookupError, AttributeError, TypeError, ValueError) as error:
            raise BadInput(
                f"the words {words!r} do not fit {observation!r:.200}: {error}"
            ) from None
