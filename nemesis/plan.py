"""From what the user asked for and a seed, to the parameters of one run."""

from random import Random
from typing import Any, Literal

import attrs
import msgspec

from raftlab.nemesis import protocols
from raftlab.nemesis.protocol import Protocol
from raftlab.transport import loading
from raftlab.transport.errors import BadInput, choose

Mode = Literal["sim", "tcp"]

MAX_NODES = 25
MAX_CONCURRENCY = 1000
DEFAULT_BEATS = 20


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    protocol: str
    bug: str | None = None
    mode: str = "sim"
    seed: int = 0
    nodes: int = 3
    concurrency: int = 1
    clients: int = 1  # that the concurrent processes share
    workload: str = "register"
    keys: int = 1
    faults: tuple[str, ...] = ()
    time_limit_us: int = 0
    properties: tuple[str, ...] = ()  # that are judged, beside the ground rules
    options: dict[str, Any] = {}

    def find_protocol(self) -> Protocol:
        return protocols.find(self.protocol, self.bug)

    def cluster(self) -> tuple[str, ...]:
        return tuple(f"n{number}" for number in range(1, self.nodes + 1))

    def random(self, purpose: str) -> Random:
        """A generator of its own for each purpose, so that no draw shifts another's."""
        return Random(f"{self.seed} {purpose}")


def _few_kinds(protocol: Protocol, random: Random) -> list[str]:
    """Real runs are few, so each has the weightiest kind of fault, and little to drown it out."""
    weights = {kind: fault.weight for kind, fault in protocol.faults.items()}
    first = max(weights, key=weights.__getitem__)
    return [k for k, weight in weights.items() if k == first or random.random() < 0.1 * weight]


def _portable(reference: str) -> str:
    return loading.absolute(reference) if protocols.is_file(reference) else reference


@attrs.frozen(kw_only=True)
class Choices:
    """What is left as None is drawn anew for each seed."""

    protocol: str = attrs.field(default="raft", converter=_portable)
    bug: str | None = None
    mode: Mode = "sim"
    workload: str | None = None
    nemesis: str | None = None  # "all", "none", or kinds with commas between
    require: tuple[str, ...] = ()
    nodes: int | None = None
    concurrency: int | None = None
    time_limit: float | None = None
    options: dict[str, Any] = attrs.Factory(dict)

    def __attrs_post_init__(self) -> None:
        protocol = protocols.find(self.protocol, self.bug)
        if not protocol.replayable:
            object.__setattr__(self, "mode", "tcp")  # it is frozen, but still being made
        if self.workload is not None:
            choose(f"{protocol.name} workload", self.workload, protocol.workloads)
        for name in (*protocol.promises, *self.require):
            choose(f"{protocol.name} property", name, protocol.all_properties())
        if "convergence" in (*protocol.promises, *self.require) and protocol.view is None:
            raise BadInput(f"convergence cannot be judged: {protocol.name} has no `view`")
        for name, most in (("nodes", MAX_NODES), ("concurrency", MAX_CONCURRENCY)):
            if getattr(self, name) is not None and not 1 <= getattr(self, name) <= most:
                raise BadInput(f"--{name} must be from 1 to {most}")
        if self.time_limit is not None and not 1e-6 <= self.time_limit <= 3600:
            raise BadInput("--time-limit must be from 0.000001 to 3600 seconds")
        self._refuse_impossible_faults(protocol)
        if self.options:
            self._refuse_bad_options(protocol)

    def _refuse_bad_options(self, protocol: Protocol) -> None:
        """Or else the user's mistake would be reported as the protocol's crash."""
        cluster = Plan(protocol="", nodes=self.nodes or min(protocol.sizes)).cluster()
        drawn = protocol.options(Random(0), len(cluster))
        for name, value in () if protocol.replayable else self.options.items():
            if type(choose(f"{protocol.name} option", name, drawn)) is not type(value):
                raise BadInput(f"--option {name} must be a {type(drawn[name]).__name__}")
        try:
            protocol.server(cluster[0], cluster, {**drawn, **self.options})
        except (TypeError, ValueError) as error:
            raise BadInput(f"{protocol.name} refuses the options {self.options}: {error}") from None

    def _refuse_impossible_faults(self, protocol: Protocol) -> None:
        for kind in self.faults(protocol) if self.nemesis not in (None, "all") else ():
            least = protocol.faults[kind].least_nodes
            if self.nodes is not None and self.nodes < least:
                raise BadInput(f"--nemesis {kind} needs --nodes {least} or more")

    def faults(self, protocol: Protocol) -> list[str]:
        if self.nemesis in (None, "all", "none"):
            return [] if self.nemesis == "none" else list(protocol.faults)
        kinds = [kind.strip() for kind in str(self.nemesis).split(",")]
        for kind in kinds:
            choose(f"{protocol.name} fault", kind, protocol.faults)
        return [kind for kind in protocol.faults if kind in kinds]

    def draw(self, seed: int) -> Plan:
        """Swarm testing: a run with some faults switched off goes deeper into the others."""
        protocol, random = protocols.find(self.protocol, self.bug), Random(f"{seed} plan")
        faults = self.faults(protocol)
        if self.nemesis is None and faults:
            share = random.choice((0.2, 0.35, 0.5, 0.8))
            drawn = [k for k in faults if random.random() < share * protocol.faults[k].weight]
            if self.mode == "tcp":
                drawn = _few_kinds(protocol, random)
            faults = drawn or [random.choice(faults)]
        least = max((protocol.faults[kind].least_nodes for kind in faults), default=1)
        any_size = self.nemesis is None and self.mode == "sim"
        fitting = [size for size in protocol.sizes if size >= least or any_size]
        nodes = self.nodes or random.choice(fitting or [least])
        if self.mode == "tcp" and not self.nodes and 3 in fitting and random.random() < 0.6:
            nodes = 3  # each costs a process, and it is the fewest that can outvote a leader
        concurrency = self.concurrency or random.choice((2, 3, 4, 5, 6, 8))
        shares = protocol.pipelines and random.random() < 0.3
        return Plan(
            protocol=self.protocol,
            bug=self.bug,
            mode=self.mode,
            seed=seed,
            nodes=nodes,
            concurrency=concurrency,
            clients=random.randint(1, concurrency) if shares else concurrency,
            workload=self.workload or random.choice(list(protocol.workloads)),
            # Many clients on one key make a history that is hard to judge, and no more telling.
            keys=random.choice((1, 1, 2, 3)) * (1 + concurrency // 12),
            faults=tuple(kind for kind in faults if nodes >= protocol.faults[kind].least_nodes),
            time_limit_us=int(1e6 * (self.time_limit or 0)) or DEFAULT_BEATS * protocol.beat_us,
            properties=tuple(dict.fromkeys((*protocol.promises, *self.require))),
            options={**protocol.options(random, nodes), **self.options},
        )
