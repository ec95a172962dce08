"""Mistakes in serving reads, and in making a write happen exactly once."""

from msgspec.structs import replace

from raftlab.node.raft.client import Call, RaftClient
from raftlab.node.raft.messages import Refused, Reply, Write
from raftlab.node.raft.server import Raft
from raftlab.node.raft.sessions import Session


class ReadWithoutQuorum(Raft):
    """A deposed leader answers from local state."""

    def _confirmed_round(self) -> int:
        return self.own.round


class ReadBeforeTermCommit(Raft):
    """A new leader reads before committing in its own term."""

    def _read_index(self) -> int:
        return self.commit


class ReadContextReused(Raft):
    """An unanswered round of heartbeats is retried under its old number, newer reads included."""

    def _next_round(self) -> int:
        return self.own.round if self._confirmed_round() < self.own.round else self.own.round + 1


class DedupExpiresBeforeRetry(Raft):
    """An expired session is silently opened again, so a retry commits again."""

    def _session_of(self, write: Write) -> Session:
        fresh = Session(self.settings.session_us, 0, write.floor)
        return self.sessions.setdefault(write.session, fresh)


class UnknownReportedAsFailed(Raft):
    """A locally truncated write is reported as rejected, yet commits elsewhere."""

    def _release_waiters(self, first: int) -> None:
        for index in [index for index in self.waiters if index >= first]:
            client, id = self.waiters.pop(index)
            self.send(client, Refused(id, "the entry was overwritten"))


class ReplyMatchedByIndex(Raft):
    """A waiter accepts whichever command lands at its index."""

    def _release_waiters(self, first: int) -> None:
        pass

    def _answer(self, client: str, id: int, reply: Reply) -> None:
        self.send(client, replace(reply, id=id))


class RetryWithoutDedup(RaftClient):
    """The client library resends a write under a new sequence number, so it runs twice."""

    def _retry_overdue_calls(self) -> None:
        for call in self.sent.values():
            if call.overdue:
                self._renumber(call)
        super()._retry_overdue_calls()

    def _renumber(self, call: Call) -> None:
        if isinstance(call.request, Write):
            self.last_sequence += 1
            call.request = replace(call.request, sequence=self.last_sequence)
            self.observe("submitted", call.request.session, self.last_sequence, call.operations)
