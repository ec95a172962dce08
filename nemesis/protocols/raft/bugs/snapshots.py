"""Mistakes in taking, sending and installing snapshots."""

import attrs

from raftlab.node.raft.image import Cutter
from raftlab.node.raft.messages import Append, AppendReject, Entry, SnapshotHead
from raftlab.node.raft.progress import Progress
from raftlab.node.raft.server import Raft


class SnapshotDropsSessions(Raft):
    """A snapshot leaves out the table of answered requests, so a retry runs twice."""

    def _freeze(self, head: SnapshotHead) -> Cutter:
        sessions = {id: attrs.evolve(each, answers={}) for id, each in self.sessions.items()}
        return Cutter(head, sessions, self.machine)


class SessionAgeNotSnapshotted(Raft):
    """Snapshots omit session timestamps, so restored replicas expire sessions early."""

    def _freeze(self, head: SnapshotHead) -> Cutter:
        sessions = {id: attrs.evolve(each, used_at_us=0) for id, each in self.sessions.items()}
        return Cutter(head, sessions, self.machine)


class SnapshotKeepsConflictingLog(Raft):
    """Entries that conflict with an installed snapshot survive it."""

    def _entries_after(self, head: SnapshotHead) -> tuple[Entry, ...]:
        return self.log.after(head.index)


class SnapshotBoundaryOffByOne(Raft):
    """When the next index is the last compacted one, the leader sends empty appends instead."""

    def _start_snapshot(self, follower: str, progress: Progress) -> None:
        if progress.next == self.log.base:
            self.send(follower, Append(self.term, progress.next - 1, 0, (), self.commit))
        else:
            super()._start_snapshot(follower, progress)

    def _resend(self, follower: str, progress: Progress) -> None:
        if progress.next == self.log.base:
            self._start_snapshot(follower, progress)
        else:
            super()._resend(follower, progress)

    def on_append_reject(self, follower: str, reject: AppendReject) -> None:
        progress = self.followers.get(follower)
        if not progress or progress.next != self.log.base:
            super().on_append_reject(follower, reject)
