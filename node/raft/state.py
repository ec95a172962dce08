"""The state that all of Raft shares, how it is saved, and how it is recovered (Figure 2)."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any

from raftlab.node.contract import ROUTE, Message, Node
from raftlab.node.raft.log import Log
from raftlab.node.raft.messages import Ballot, Entries, Entry, SnapshotHead
from raftlab.node.raft.quorum import Configuration
from raftlab.node.raft.settings import Settings


class Role(StrEnum):
    FOLLOWER = "follower"
    PRE_CANDIDATE = "pre-candidate"
    CANDIDATE = "candidate"
    LEADER = "leader"


# Plain names, because looking a member up on its enum is slow.
FOLLOWER, PRE_CANDIDATE, CANDIDATE, LEADER = Role


class State(Node):
    def __init__(self, name: str, cluster: Sequence[str], options: Mapping[str, Any]) -> None:
        super().__init__(name, cluster, options)
        self.settings = Settings(**options)
        self.role = FOLLOWER
        self.term = 0
        self.voted_for: str | None = None
        self.leader: str | None = None
        self.commit = 0
        # A later member learns who the others are from the log.
        founders = self.cluster if name in cluster else ()
        addresses = tuple(sorted(self.settings.addresses.items()))
        self.configuration = Configuration(founders, addresses=addresses)
        self.log = Log(SnapshotHead(0, Entry(0, 0, 0), self.configuration))

    def on_start(self, records: Sequence[Message], parts: Sequence[bytes]) -> None:
        for record in records:
            if isinstance(record, Ballot):
                self.term, self.voted_for = record.term, record.voted_for
            elif isinstance(record, Entries):
                self.log.truncate(record.first)
                self.log.extend(record.entries)
        log = self.log
        self.observe("recovered", self.term, log.head_at(log.base), log.after(log.base))
        self._adopt_configuration()

    def on_timer(self, name: str) -> None:
        getattr(self, f"on_{name}_timer")()

    def on_idle_timer(self) -> None:
        # Only a later write shows that the last one was synced, so that damage to it is noticed.
        self.persist()

    def _save(self, record: Message) -> None:
        self.persist(record)
        self.set_timer("idle", self.settings.election_us // 2)

    def _ballot(self) -> Ballot:
        return Ballot(self.term, self.voted_for)

    def _extend_log(self, entries: Sequence[Entry]) -> None:
        self.observe("appended", self.log.last_index + 1, entries)
        self.log.extend(entries)
        if self.log.configurations[-1][1] is not self.configuration:
            self._adopt_configuration()

    def _truncate_log(self, first: int) -> None:
        self.observe("truncated", first)
        self.log.truncate(first)
        self._adopt_configuration()

    def _adopt_configuration(self) -> None:
        """A configuration is in force as soon as it is in the log, committed or not."""
        index, self.configuration = self.log.configurations[-1]
        term = self.log[max(index, self.log.base)].term
        self.observe("configured", index, term, *self.configuration.groups())
        for name, address in self.configuration.addresses:
            self.observe(ROUTE, name, address)
