"""Linearizable reads that skip the log, by ReadIndex (thesis §6.4). No clock is trusted."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from raftlab.node.raft.messages import Answer, Busy, Read
from raftlab.node.raft.replication import ENTRY_OVERHEAD_BYTES
from raftlab.node.raft.sessions import run_commands
from raftlab.node.raft.writes import Writes, size_of
from raftlab.node.values import MAX_COMMAND_BYTES


@attrs.define
class WaitingRead:
    client: str
    read: Read
    size: int
    round: int  # a quorum must answer this round of heartbeats, sent after the read arrived
    index: int  # and the machine must have applied this much


class Reads(Writes):
    def __init__(self, name: str, cluster: Sequence[str], options: Mapping[str, Any]) -> None:
        super().__init__(name, cluster, options)
        self.reads: list[WaitingRead] = []
        self.read_bytes = 0
        self.wants_round = False

    def on_read(self, client: str, read: Read) -> None:
        size = size_of(read)
        if not self._admits(client, read.id, size):
            return
        if self.read_bytes > self.settings.backlog_bytes:
            self.send(client, Busy(read.id))
            return
        size += ENTRY_OVERHEAD_BYTES
        self.reads.append(WaitingRead(client, read, size, self._next_round(), self._read_index()))
        self.read_bytes += size
        self.wants_round = True

    def _next_round(self) -> int:
        return self.own.round + 1

    def _read_index(self) -> int:
        """Until its own first entry commits, a leader does not know all that has committed."""
        return max(self.commit, self.term_start)

    def on_batch_end(self) -> None:
        if self.wants_round:
            self.wants_round = False
            self.own.round = self._next_round()
            self.observe("confirming", self.own.round)
            self._send_heartbeats()
            self._serve_reads()
        self._release_proposals()

    def on_reads_timer(self) -> None:
        self._serve_reads()

    def _round_advanced(self) -> None:
        self._serve_reads()

    def _applied_advanced(self) -> None:
        super()._applied_advanced()
        self._serve_reads()

    def _confirmed_round(self) -> int:
        return self.configuration.agreed(lambda member: self._progress_of(member).round)

    def _serve_reads(self) -> None:
        if not self.reads:
            return
        confirmed, served, room = self._confirmed_round(), 0, MAX_COMMAND_BYTES
        for waiting in self.reads:
            if waiting.round > confirmed or waiting.index > self.applied:
                break
            if room < 0:  # small reads of large values must not fill the memory in one input
                self.set_timer("reads", 0)
                break
            results = run_commands(self.machine.query, waiting.read.commands)
            room -= sum(map(len, results))
            self.send(waiting.client, Answer(waiting.read.id, results))
            self.read_bytes -= waiting.size
            served += 1
        del self.reads[:served]

    def _stop_leading(self) -> None:
        super()._stop_leading()
        for waiting in self.reads:
            self._redirect(waiting.client, waiting.read.id)
        self.reads, self.read_bytes, self.wants_round = [], 0, False
