"""The leaderless quorum store, as the lab sees it."""

from msgspec.structs import replace

from raftlab.checker.durability import QUORUM_PROPERTIES, QuorumAuditor
from raftlab.nemesis.glance import Glance
from raftlab.nemesis.protocol import Protocol
from raftlab.nemesis.scenario import Scenario
from raftlab.nemesis.workloads import KeyValue, Register
from raftlab.node.quorum.coordinator import QuorumStore
from raftlab.node.quorum.messages import Version

LARGEST_SUM = 2**61 - 1  # a prime, so that doubling never wraps round to zero and stays there
LONGEST_TEXT = 64


class MergeAddsValues(QuorumStore):
    """Merging adds the two values, so it is not idempotent and anti-entropy never settles.

    Sums wrap round and texts are cut short, or they would soon outgrow a message.
    """

    def _merge(self, held: Version, offered: Version) -> Version:
        newer = super()._merge(held, offered)
        if isinstance(held.value, int) and isinstance(offered.value, int):
            return replace(newer, value=(held.value + offered.value) % LARGEST_SUM)
        return replace(newer, value=f"{held.value}{offered.value}"[:LONGEST_TEXT])


class MergeKeepsOlder(QuorumStore):
    """Merging keeps the lower timestamp, so an acknowledged write is lost."""

    def _merge(self, held: Version, offered: Version) -> Version:
        return min(held, offered, key=Version.stamp)


def _view(node: QuorumStore) -> dict[str, tuple[object, int, str]]:
    return {key: (each.value, *each.stamp()) for key, each in node.tree.versions().items()}


SCENARIOS = {
    # The search holds clocks still, so only the disk keeps the two timestamps apart.
    "timestamps": Scenario(
        nodes=2,
        options={"w": 1},
        operations={"c1": [["put", "k0", 1], ["put", "k1", 2]]},
        crashes={"n1": 1},
        slow_disks=True,
        properties=("unique-timestamps",),
    ),
    # Quorums overlap, and yet a read can go back on an earlier one.
    "stale-read": Scenario(
        nodes=3,
        options={},
        operations={"c1": [["put", "k0", 1]], "c3": ["read"], "c4": ["read"]},
        properties=("linearizable",),
    ),
}

PROTOCOL = Protocol(
    name="quorum",
    server=QuorumStore,
    promises=("convergence", *QUORUM_PROPERTIES),
    auditor=QuorumAuditor,
    properties=QUORUM_PROPERTIES,
    judged_once_converged=("durability",),
    view=_view,
    workloads={"register": Register(["put"]), "kv": KeyValue(["put", "put", "put", "delete"])},
    sizes=(5,),
    options=lambda random, nodes: {"compact_after": random.choice((8, 50, 10_000))},
    pipelines=True,
    triggers=("stamped", "stored", "acknowledged"),
    bugs={"merge-adds-values": MergeAddsValues, "merge-keeps-older": MergeKeepsOlder},
    scenarios=SCENARIOS,
    glance=lambda node: Glance(facts=_view(node)),
    rare=("read-repaired", "exchanged", "no-quorum", "compacted", "halted"),
    words={
        "stored": "stores {0} = {1!r}, stamped {2} by {3}",
        "acknowledged": "acknowledges {0} = {1!r}",
        "read-repaired": "repairs {0} on {1}",
        "exchanged": "finds that {0} holds other versions",
        "no-quorum": "gives up on {0} with {1} of the replicas heard",
        "halted": "halts: {0}",
    },
)
