"""Log compaction, and sending a snapshot in parts to a follower that is far behind (§7)."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from raftlab.node.contract import Message
from raftlab.node.raft.image import Assembler, Cutter
from raftlab.node.raft.log import Log
from raftlab.node.raft.messages import Entries, Entry, SnapshotAck, SnapshotHead, SnapshotPart
from raftlab.node.raft.progress import Progress
from raftlab.node.raft.reads import Reads

# A new snapshot restarts every transfer of the old one, so it waits for them, up to this factor.
PATIENCE = 4


@attrs.frozen
class Stored:
    """The snapshot that the disk holds."""

    index: int = 0
    end_bytes: int = 0
    parts: int = 0
    size: int = 0


class Snapshots(Reads):
    def __init__(self, name: str, cluster: Sequence[str], options: Mapping[str, Any]) -> None:
        super().__init__(name, cluster, options)
        self.stored = Stored()
        # The disk stages one snapshot at a time, so at most one of these two is set.
        self.cutter: Cutter | None = None
        self.incoming: Assembler | None = None
        self.replacing = 0  # how many snapshots are whole but not yet confirmed

    def on_start(self, records: Sequence[Message], parts: Sequence[bytes]) -> None:
        if parts:
            assembler = Assembler(self.machine)
            for part in parts:
                assembler.add(part)
            self.log = Log(assembler.head)
            self._load(assembler)
            self.stored = _stored(assembler)
        super().on_start(records, parts)

    def _load(self, assembler: Assembler) -> None:
        self.machine, self.sessions = assembler.machine, assembler.sessions
        self.commit = self.applied = assembler.head.index
        self.observe("restored", self.applied)
        if self.settings.audit_every:
            self._audit_state()

    # Taking a snapshot

    def _applied_advanced(self) -> None:
        super()._applied_advanced()
        if self._snapshot_is_due():
            if self.settings.audit_every:
                self._audit_state()
            self.cutter = self._freeze(self.log.head_at(self.applied))
            self._cut_next_part()

    def _snapshot_is_due(self) -> bool:
        grown = self.log[self.applied].end_bytes - self.stored.end_bytes
        limit = max(self.settings.snapshot_bytes, self.stored.size // 2)
        if grown < limit or self.cutter or self.incoming or self.replacing:
            return False
        sending = any(progress.snapshot_index for progress in self.followers.values())
        return not sending or grown >= PATIENCE * limit

    def _freeze(self, head: SnapshotHead) -> Cutter:
        return Cutter(head, self.sessions, self.machine)

    def _cut_next_part(self) -> None:
        cutter = self.cutter
        if cutter is None:
            return
        self.stage_part(cutter.parts, cutter.cut(self.settings.part_bytes))
        if cutter.is_done():
            self.cutter = None
            self._store(_stored(cutter))
        else:
            self.when_durable(self._cut_next_part)

    def _store(self, stored: Stored) -> None:
        self.replacing += 1  # first, so that nothing below can start another snapshot
        self._release_proposals()  # or they would be written later, beneath the snapshot
        rest = Entries(stored.index + 1, self.log.after(stored.index))
        self.replace_log(stored.parts, self._ballot(), rest)
        self.observe("snapshotting", stored.index)
        self.when_durable(self._compact, stored)

    def _compact(self, stored: Stored) -> None:
        # Followers that are a little behind keep their entries until the next snapshot.
        wanted = min([stored.index, *(progress.match for progress in self.followers.values())])
        self.log.compact(max(wanted, self.stored.index))
        self.stored = stored
        self.replacing -= 1
        self.observe("compacted", stored.index)

    # Sending one

    def _start_snapshot(self, follower: str, progress: Progress) -> None:
        if not progress.snapshot_index:
            self._send_part(follower, progress, 0)

    def _resend(self, follower: str, progress: Progress) -> None:
        if progress.snapshot_index or self._needs_snapshot(progress):
            self._send_part(follower, progress, progress.snapshot_part)
        else:
            super()._resend(follower, progress)

    def _send_part(self, follower: str, progress: Progress, number: int) -> None:
        if progress.reading:
            return
        if progress.snapshot_index != self.stored.index:
            progress.snapshot_index, number = self.stored.index, 0
        progress.snapshot_part, progress.reading = number, True
        self.read_part(number, self._forward_part, follower, self.term, self.stored.index, number)

    def _forward_part(self, follower: str, term: int, index: int, number: int, data: bytes) -> None:
        progress = self.followers.get(follower)
        if progress is None or term != self.term:
            return
        progress.reading = False
        if index == self.stored.index:
            self.send(follower, SnapshotPart(term, index, number, self.stored.parts, data))
        elif progress.snapshot_index:
            self._send_part(follower, progress, 0)

    def on_snapshot_ack(self, follower: str, ack: SnapshotAck) -> None:
        progress = self._heard_from(follower, ack.term)
        if (
            progress
            and ack.index == progress.snapshot_index
            and ack.wanted != progress.snapshot_part
        ):
            progress.stalled = False
            self._send_part(follower, progress, ack.wanted)

    # Receiving one

    def on_snapshot_part(self, leader: str, part: SnapshotPart) -> None:
        if not self._follows(leader, part.term):
            return
        if part.index <= self.commit:
            self._acknowledge(leader, self.commit)
            return
        incoming = self.incoming
        if incoming is None or incoming.head.index != part.index:
            if part.number:
                self.send(leader, SnapshotAck(self.term, part.index, 0))
                return
            self.cutter = None
            self.incoming = incoming = Assembler(self.machine_type())
        if part.number == incoming.parts:
            self.stage_part(part.number, part.data)
            incoming.add(part.data)
        if incoming.parts < part.parts:
            self.when_durable(self.send, leader, SnapshotAck(self.term, part.index, incoming.parts))
        else:
            self._install(incoming)
            self._acknowledge(leader, part.index)

    def _install(self, assembler: Assembler) -> None:
        head = assembler.head
        self.incoming = None
        kept = self._entries_after(head)
        self._release_waiters(0)
        self.observe("installed", head, kept)
        self.log = Log(head)
        self.log.extend(kept)
        self._adopt_configuration()
        self._load(assembler)
        self._store(_stored(assembler))

    def _entries_after(self, head: SnapshotHead) -> tuple[Entry, ...]:
        """Later entries stay only if the log agrees with the snapshot where that ends."""
        return self.log.after(head.index) if self.log.holds(head.index, head.entry.term) else ()

    def _commit_to(self, index: int) -> None:
        if self.incoming and self.incoming.head.index <= index:
            self.incoming = None
        super()._commit_to(index)

    def _enter_term(self, term: int) -> None:
        super()._enter_term(term)
        self.incoming = None  # another leader may cut its snapshot differently


def _stored(image: Cutter | Assembler) -> Stored:
    return Stored(image.head.index, image.head.entry.end_bytes, image.parts, image.size)
