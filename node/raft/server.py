"""The whole Raft server."""

from raftlab.node.raft.membership import Membership
from raftlab.node.raft.messages import AskStatus, Status


class Raft(Membership):
    """Set `machine_type` in a subclass to replicate something other than keys and values."""

    def on_ask_status(self, client: str, request: AskStatus) -> None:
        self.send(client, self.status(request.id))

    def status(self, id: int = 0) -> Status:
        configuration = self.configuration
        uncommitted = self.commit < self.log.configurations[-1][0]
        return Status(
            id=id,
            name=self.name,
            role=self.role.value,
            term=self.term,
            leader=self.leader,
            commit=self.commit,
            applied=self.applied,
            last_index=self.log.last_index,
            snapshot_index=self.stored.index,
            configuration=configuration,
            changing=bool(uncommitted or configuration.outgoing or configuration.learners),
            matched={name: progress.match for name, progress in self.followers.items()},
        )
