"""Log replication and commitment (§5.3, §5.4.2), with heartbeats and check-quorum (thesis §6.2).

Heartbeats are apart from appends, and their answers wait for no disk: a slow disk then delays
writes, but neither reads nor the leader's hold on its term.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from raftlab.node.raft.elections import Elections
from raftlab.node.raft.messages import (
    Append,
    AppendAck,
    AppendReject,
    Entries,
    Entry,
    Heartbeat,
    HeartbeatAck,
    OpenSession,
    Shortfall,
    Write,
)
from raftlab.node.raft.progress import Progress
from raftlab.node.raft.quorum import Configuration
from raftlab.node.raft.state import LEADER

ENTRY_OVERHEAD_BYTES = 200  # roughly what an entry takes in memory, beside its commands


class Replication(Elections):
    def __init__(self, name: str, cluster: Sequence[str], options: Mapping[str, Any]) -> None:
        super().__init__(name, cluster, options)
        self._forget_followers()

    def _forget_followers(self) -> None:
        self.followers: dict[str, Progress] = {}
        self.own = Progress(next=0)  # the leader's own disk: `next` is its first unsaved entry
        self.term_start = 0  # the index of this leader's first entry
        self.stamped_at_us = 0

    # Leading

    def _become_leader(self) -> None:
        super()._become_leader()
        self.term_start = self.log.last_index + 1
        self.own = Progress(next=self.term_start, match=self.log.last_index)
        self.stamped_at_us = self.now
        self._track_members()
        # The very first entry names the founders, for those who join later.
        self._propose(None if self.log.last_index else self.configuration)
        self.set_timer("heartbeat", self.settings.heartbeat_us)
        if self.settings.check_quorum:
            self.set_timer("quorum", self.settings.election_us)

    def _stop_leading(self) -> None:
        super()._stop_leading()
        self._save_proposals()
        self._forget_followers()
        self.cancel_timer("heartbeat")
        self.cancel_timer("quorum")

    def _track_members(self) -> None:
        for member in self.configuration.members():
            if member != self.name and member not in self.followers:
                self.followers[member] = Progress(next=self.log.last_index + 1)

    def _propose(self, payload: Write | OpenSession | Configuration | None, size: int = 0) -> None:
        last = self.log.entries[-1]
        time_us = last.time_us + max(0, self.now - self.stamped_at_us)
        self.stamped_at_us = self.now
        end_bytes = last.end_bytes + size + ENTRY_OVERHEAD_BYTES
        self._extend_log((Entry(self.term, time_us, end_bytes, payload),))

    def _release_proposals(self) -> None:
        """At the end of each batch of inputs, so that they share a message and a write."""
        if self.role is LEADER and self.own.next <= self.log.last_index:
            # Followers write while the leader does (thesis §10.2.1).
            for follower, progress in self.followers.items():
                self._replicate(follower, progress)
            self._save_proposals()

    def _save_proposals(self) -> None:
        first, last = self.own.next, self.log.last_index
        if first <= last:
            self.own.next = last + 1
            self._save(Entries(first, self.log.after(first - 1)))
            self._await_own_write(last)

    def _await_own_write(self, index: int) -> None:
        self.when_durable(self._count_own_write, self.term, index)

    def _count_own_write(self, term: int, index: int) -> None:
        if self.role is LEADER and self.term == term:
            self.observe("acknowledged", index)
            self.own.match = index
            self._advance_commit()

    def _replicate(self, follower: str, progress: Progress) -> None:
        window = 1 if progress.probing else self.settings.appends_in_flight
        while progress.next <= self.log.last_index and len(progress.in_flight) < window:
            if self._needs_snapshot(progress):
                self._start_snapshot(follower, progress)
                return
            self._send_append(follower, progress, self.settings.append_entries)

    def _send_append(self, follower: str, progress: Progress, most: int) -> None:
        previous = progress.next - 1
        entries = self.log.batch_after(previous, most, self.settings.append_bytes) if most else ()
        term = self.log[previous].term
        self.send(follower, Append(self.term, previous, term, entries, self.commit))
        if entries:
            progress.in_flight.append(previous + len(entries))
            if not progress.probing:
                progress.next += len(entries)

    def _needs_snapshot(self, progress: Progress) -> bool:
        return progress.next <= self.log.base

    def _start_snapshot(self, follower: str, progress: Progress) -> None:
        raise NotImplementedError

    def _resend(self, follower: str, progress: Progress) -> None:
        """An append or its answer may be lost. An empty one finds out, at little cost."""
        self._send_append(follower, progress, 0)

    def _heard_from(self, follower: str, term: int) -> Progress | None:
        progress = self.followers.get(follower) if term == self.term else None
        if progress is not None:
            progress.heard = True
        return progress

    def on_append_ack(self, follower: str, ack: AppendAck) -> None:
        progress = self._heard_from(follower, ack.term)
        if progress is None:
            return
        if ack.match > progress.match or (progress.probing and ack.match == progress.match):
            progress.acknowledge(ack.match)
            self._replicate(follower, progress)
            if ack.match > self.commit:
                self._advance_commit()
            if self.role is LEADER:
                self._follower_advanced(follower, progress)

    def _follower_advanced(self, follower: str, progress: Progress) -> None:
        """For the layers that wait for a follower to catch up."""

    def on_append_reject(self, follower: str, reject: AppendReject) -> None:
        progress = self._heard_from(follower, reject.term)
        if progress is None or reject.previous_index <= progress.match or progress.snapshot_index:
            return
        if not progress.probing or reject.previous_index == progress.next - 1:
            # Skips a whole term of conflicting entries in one round trip.
            progress.probe_from(self.log.last_within(reject.hint_index, reject.hint_term) + 1)
            self._replicate(follower, progress)

    def on_shortfall(self, follower: str, shortfall: Shortfall) -> None:
        progress = self._heard_from(follower, shortfall.term)
        if progress is not None and progress.match > shortfall.last_index:
            progress.match = 0
            progress.probe_from(shortfall.last_index + 1)
            self._replicate(follower, progress)

    def _progress_of(self, member: str) -> Progress:
        return self.own if member == self.name else self.followers[member]

    def _advance_commit(self) -> None:
        index = self.configuration.agreed(lambda member: self._progress_of(member).match)
        if index > self.commit and self._may_commit(index):
            self._commit_to(index)

    def _may_commit(self, index: int) -> bool:
        """Copies prove nothing of an earlier term's entry (Figure 8)."""
        return index >= self.term_start

    def _commit_to(self, index: int) -> None:
        self.commit = index
        self.observe("committed", index)

    def on_heartbeat_timer(self) -> None:
        self._send_heartbeats()
        self.set_timer("heartbeat", self.settings.heartbeat_us)

    def _send_heartbeats(self) -> None:
        term, commit, round = self.term, self.commit, self.own.round
        if self.settings.audit_every:
            counted = [(name, each.match, each.round) for name, each in self.followers.items()]
            self.observe("counting", round, counted)
        for follower, progress in self.followers.items():
            # Beyond `match`, the follower's entries may not be the committed ones.
            self.send(follower, Heartbeat(term, min(commit, progress.match), round))

    def on_heartbeat_ack(self, follower: str, ack: HeartbeatAck) -> None:
        progress = self._heard_from(follower, ack.term)
        if progress is None:
            return
        if ack.round > progress.round:
            progress.round = ack.round
            self._round_advanced()
        elif progress.match < self.log.last_index:
            if progress.stalled:
                self._resend(follower, progress)
            progress.stalled = not progress.stalled

    def _round_advanced(self) -> None:
        """For reads, which wait for a round of heartbeats."""

    def on_quorum_timer(self) -> None:
        heard = {self.name, *(name for name, each in self.followers.items() if each.heard)}
        if not self.configuration.is_quorum(heard):
            self.observe("lost-quorum", self.term)
            self._step_down()
            return
        for progress in self.followers.values():
            progress.heard = False
        self.set_timer("quorum", self.settings.election_us)

    # Following

    def on_heartbeat(self, leader: str, heartbeat: Heartbeat) -> None:
        if self._follows(leader, heartbeat.term):
            self.send(leader, HeartbeatAck(self.term, heartbeat.round))
            if heartbeat.commit > self.log.last_index:
                self.observe("fell-short", self.log.last_index, heartbeat.commit)
                self.send(leader, Shortfall(self.term, self.log.last_index))
            elif heartbeat.commit > self.commit:
                self._commit_to(heartbeat.commit)

    def on_append(self, leader: str, append: Append) -> None:
        if not self._follows(leader, append.term):
            return
        if append.previous_index < self.log.base:
            self._acknowledge(leader, self.commit)
        elif self._continues_log(append):
            self._merge(append.previous_index, append.entries)
            match = append.previous_index + len(append.entries)
            self._acknowledge(leader, match)
            commit = min(append.commit, match)
            if commit > self.commit:
                self._commit_to(commit)
        else:
            hint = max(
                self.log.last_within(append.previous_index, append.previous_term), self.commit
            )
            reject = AppendReject(self.term, append.previous_index, hint, self.log[hint].term)
            self.send(leader, reject)

    def _continues_log(self, append: Append) -> bool:
        return self.log.holds(append.previous_index, append.previous_term)

    def _merge(self, previous: int, entries: tuple[Entry, ...]) -> None:
        """Only a conflict cuts the log: an append may be a late copy of an earlier one."""
        known = 0
        while known < len(entries) and self.log.holds(previous + known + 1, entries[known].term):
            known += 1
        if known < len(entries):
            first, fresh = previous + known + 1, entries[known:]
            if first <= self.log.last_index:
                self._truncate_log(first)
            self._extend_log(fresh)
            self._save(Entries(first, fresh))

    def _acknowledge(self, leader: str, match: int) -> None:
        self.when_durable(self._send_ack, leader, self.term, match)

    def _send_ack(self, leader: str, term: int, match: int) -> None:
        if term == self.term:
            self.observe("acknowledged", match)
            self.send(leader, AppendAck(term, match))
