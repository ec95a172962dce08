"""Mistakes in changing the members."""

from msgspec.structs import replace

from raftlab.node.raft.image import Cutter
from raftlab.node.raft.messages import Reconfigure, SnapshotHead
from raftlab.node.raft.quorum import Configuration
from raftlab.node.raft.server import Raft


class ReconfigBeforeTermCommit(Raft):
    """One-voter changes skip the joint phase, and may start before the term's first commit."""

    def _may_change(self, change: Reconfigure) -> bool:
        committed = self.commit >= self.log.configurations[-1][0]
        return committed and not self.configuration.outgoing

    def _move_to(self, target: Configuration) -> None:
        if target.learners[-1:] and target.learners[-1] not in self.configuration.learners:
            # A single-server change adds a voter outright.
            voters = (*target.voters, target.learners[-1])
            target = replace(target, voters=voters, learners=target.learners[:-1])
        if len(set(target.voters) ^ set(self.configuration.voters)) == 1:
            self._propose(target)
        else:
            super()._move_to(target)


class OverlappingRemovals(Raft):
    """Removals bypass the one-pending-change rule, so an isolated leader can shrink its quorum."""

    def _may_change(self, change: Reconfigure) -> bool:
        return not change.add or super()._may_change(change)


class JointConfigLostOnRestore(Raft):
    """A node restored from a snapshot taken in mid-change has lost the outgoing voters."""

    def _freeze(self, head: SnapshotHead) -> Cutter:
        return super()._freeze(
            replace(head, configuration=replace(head.configuration, outgoing=()))
        )
