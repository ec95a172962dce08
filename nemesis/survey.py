"""What the nemesis knows of a cluster's shape, from what the nodes observe."""

from collections.abc import Collection, Sequence
from random import Random

from raftlab.node.contract import Message


class Survey:
    """This one fits a fixed set of members. Observations reach it as they reach an auditor."""

    def __init__(self, cluster: Sequence[str]) -> None:
        self.cluster = list(cluster)
        self.leader: str | None = None
        self.former_leader: str | None = None  # which may not know that it is one
        self.damaged: set[str] = set()

    def on_elected(self, node: str, *details: object) -> None:
        self.former_leader, self.leader = self.leader, node

    def members(self) -> list[str]:
        """Those that must converge."""
        return self.cluster

    def everyone(self) -> list[str]:
        """Those that are members, or may yet turn out to be."""
        return self.cluster

    def suffices(self, names: Collection[str]) -> bool:
        """Whether the cluster can go on with only these."""
        return 2 * sum(name in names for name in self.cluster) > len(self.cluster)

    def can_lose(self, name: str) -> bool:
        """Whether the node's data can be destroyed, and the node be replaced."""
        return False

    def replacement(self, lost: Sequence[str], fresh: Sequence[str]) -> Message:
        """The command that tells the leader to swap members."""
        raise NotImplementedError

    def promotion(self, name: str) -> Message | None:
        """The command that tells this node to lead, if the protocol has one."""
        return None

    def draw_majority(self, random: Random, shunned: str | None = None) -> list[str]:
        """Undamaged nodes that suffice, with none to spare."""
        chosen = [name for name in self.everyone() if name not in self.damaged]
        for name in sorted(random.sample(chosen, len(chosen)), key=lambda name: name != shunned):
            if self.suffices(set(chosen) - {name}):
                chosen.remove(name)
        return chosen
