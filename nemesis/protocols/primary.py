"""Asynchronous primary-backup, as the lab sees it. The nemesis is the operator who promotes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from raftlab.checker.durability import PRIMARY_PROPERTIES, PrimaryAuditor
from raftlab.nemesis.faults import FAULTS
from raftlab.nemesis.glance import Glance
from raftlab.nemesis.protocol import Protocol
from raftlab.nemesis.scenario import Scenario
from raftlab.nemesis.script import Fault, Script
from raftlab.nemesis.survey import Survey
from raftlab.node.contract import Message
from raftlab.node.primary import Entry, PrimaryBackup, Promote, Reign

if TYPE_CHECKING:
    from raftlab.nemesis.attack import Attack


class PrimarySurvey(Survey):
    def __init__(self, cluster: Sequence[str]) -> None:
        super().__init__(cluster)
        self._generation = 1

    def on_elected(self, node: str, *details: object) -> None:
        (generation,) = details
        if isinstance(generation, int) and generation >= self._generation:
            self.leader, self._generation = node, generation

    def promotion(self, name: str) -> Message:
        return Promote(self._generation + 1)


def promote(attack: "Attack", target: str) -> Script:
    """The primary has died, or else the operator is wrong to think so."""
    primary = attack.survey.leader or target
    heir, dies = attack.others(primary)[0], attack.random.random() < 0.6
    attack.note("promote", f"{heir} is to replace {primary}")
    if dies:
        attack.lab.kill(primary, counted=False)
        yield attack.beats(0.001, 1)
    if command := attack.survey.promotion(heir):
        attack.lab.command(heir, command)
    yield from attack.restart(primary, attack.span())
    attack.note("promote", f"{primary} may rejoin", ends=True)


class View(NamedTuple):
    reign: Reign
    log: tuple[Entry, ...]
    owed: tuple[Entry, ...]  # nothing is settled while a write is still being handed back

    def __str__(self) -> str:
        reign = self.reign
        entries = f"{len(self.log)} entries, {len(self.owed)} to hand back"
        return f"generation {reign.generation} of {reign.primary}, {entries}"


def _glance(node: PrimaryBackup) -> Glance:
    items = {f"key {key!r}": value for key, value in node.machine.items.items()}
    return Glance(
        role="primary" if node.is_primary() else "backup",
        leads=node.is_primary(),
        facts={"generation": node.reign.generation, "entries": len(node.log), **items},
    )


_WRITE_AND_READ: dict[str, list[object]] = {"c1": [["put", "k0", 1]], "c2": ["read"]}
SCENARIOS = {
    # While the primary stays the same, even its crashes do no harm.
    "restart": Scenario(
        nodes=2,
        operations=_WRITE_AND_READ,
        crashes=1,
        duplicates=1,
        slow_disks=True,
        properties=("linearizable",),
    ),
    "failover": Scenario(
        nodes=2,
        operations=_WRITE_AND_READ,
        commands=[("n2", Promote(2))],
        properties=("linearizable",),
    ),
}

PROTOCOL = Protocol(
    name="primary",
    server=PrimaryBackup,
    promises=("convergence",),
    auditor=PrimaryAuditor,
    properties=PRIMARY_PROPERTIES,
    judged_once_converged=("durability",),
    view=lambda node: View(node.reign, tuple(node.log), tuple(node.left_behind)),
    faults={**FAULTS, "promote": Fault(promote, least_nodes=2, weight=2.0, evidence="deposed")},
    sizes=(2, 3, 3, 5),
    pipelines=True,
    survey=PrimarySurvey,
    triggers=("acknowledged", "acknowledged", "elected"),
    scenarios=SCENARIOS,
    glance=_glance,
    rare=("rejected", "deposed", "handed-back", "halted"),
    words={
        "elected": "is the primary of generation {0}",
        "deposed": "yields to {0}, the primary of generation {1}",
        "acknowledged": "acknowledges {2} to {0}, before any backup has it",
        "copied": "copies the log of {1}, of length {0}",
        "rejected": "rejects what {0} sent in the past generation {1}",
        "handed-back": "hands {1} the writes that it lacks",
        "halted": "halts: {0}",
    },
)
