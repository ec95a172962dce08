"""A write's way from the client into the log, onto the machine, and back as an answer."""

from collections.abc import Mapping, Sequence
from typing import Any
from zlib import crc32

from raftlab.node.raft.messages import Busy, OpenSession, Read, Redirect, Refused, Reply, Write
from raftlab.node.raft.sessions import Sessions
from raftlab.node.raft.state import LEADER
from raftlab.node.values import MAX_COMMAND_BYTES, pack

COMMAND_OVERHEAD_BYTES = 40
MAX_REQUEST_BYTES = MAX_COMMAND_BYTES + COMMAND_OVERHEAD_BYTES


def size_of(request: Write | Read) -> int:
    return sum(map(len, request.commands)) + COMMAND_OVERHEAD_BYTES * len(request.commands)


class Writes(Sessions):
    def __init__(self, name: str, cluster: Sequence[str], options: Mapping[str, Any]) -> None:
        super().__init__(name, cluster, options)
        self.applied = 0
        self.waiters: dict[int, tuple[str, int]] = {}  # by index: the client and its request

    def on_open_session(self, client: str, request: OpenSession) -> None:
        self._submit(client, request, 0)

    def on_write(self, client: str, write: Write) -> None:
        self._submit(client, write, size_of(write))

    def _submit(self, client: str, request: Write | OpenSession, size: int) -> None:
        if not self._admits(client, request.id, size):
            return
        if self._is_busy():
            self.send(client, Busy(request.id))
        else:
            self._propose(request, size)
            self.waiters[self.log.last_index] = (client, request.id)

    def _admits(self, client: str, id: int, size: int = 0) -> bool:
        """Turn a request away unless this node leads and the request is within the limit."""
        if size > MAX_REQUEST_BYTES:
            self.send(client, Refused(id, f"a request is limited to {MAX_COMMAND_BYTES} bytes"))
        elif self.role is not LEADER:
            self._redirect(client, id)
        else:
            return True
        return False

    def _is_busy(self) -> bool:
        settled = self.log[max(min(self.applied, self.own.match), self.log.base)]
        return self.log.entries[-1].end_bytes - settled.end_bytes > self.settings.backlog_bytes

    def _redirect(self, client: str, id: int) -> None:
        locate = self.configuration.locate
        known = self.leader in self.configuration.members()
        leader = locate(self.leader) if self.leader and known else None
        self.send(client, Redirect(id, leader, tuple(map(locate, self.configuration.voters))))

    def _truncate_log(self, first: int) -> None:
        super()._truncate_log(first)
        self._release_waiters(first)

    def _release_waiters(self, first: int) -> None:
        """Their entries are gone from here, but may yet commit from another node's log."""
        for index in [index for index in self.waiters if index >= first]:
            self._redirect(*self.waiters.pop(index))

    def _commit_to(self, index: int) -> None:
        super()._commit_to(index)
        self._apply_committed()

    def on_apply_timer(self) -> None:
        self._apply_committed()

    def _apply_committed(self) -> None:
        settings = self.settings
        count = self.commit - self.applied
        if not count:
            return
        # A long backlog is applied in slices, or heartbeats would be missed meanwhile.
        for entry in self.log.batch_after(self.applied, count, settings.append_bytes):
            self.applied = index = self.applied + 1
            reply = self._execute(index, entry)
            waiter = self.waiters.pop(index, None)
            if waiter and reply:
                self._answer(*waiter, reply)
            if settings.audit_every and not index % settings.audit_every:
                self._audit_state()
        self.observe("applied", self.applied)
        if self.applied < self.commit:
            self.set_timer("apply", 0)
        self._applied_advanced()

    def _answer(self, client: str, id: int, reply: Reply) -> None:
        self.send(client, reply)

    def _applied_advanced(self) -> None:
        """For the layers that wait for entries to be applied."""

    def _audit_state(self) -> None:
        self.observe("state", self.applied, self.digest())

    def digest(self) -> int:
        """Sums up the replicated state, which is equal on replicas that have applied as much."""
        sessions = [
            (id, each.lifetime_us, each.used_at_us, each.floor, each.answers)
            for id, each in self.sessions.items()
        ]
        groups = self.log.head_at(self.applied).configuration.groups()
        return crc32(pack((sessions, groups, self.machine.snapshot())))
