"""Mistakes beneath the core, which is left untouched."""

from collections.abc import Sequence

from raftlab.node.contract import Message
from raftlab.node.raft.messages import Ballot
from raftlab.transport.storage import Storage
from raftlab.transport.wal import WriteAheadLog, frames_beyond


class LostVote(Storage):
    """The storage adapter saves the term without the vote, yet confirms the write as asked."""

    def _pack(self, records: Sequence[Message]) -> bytes:
        return super()._pack(
            [Ballot(r.term, None) if isinstance(r, Ballot) else r for r in records]
        )


class CorruptLogStillVotes(WriteAheadLog):
    """A node cuts a damaged log short, and then helps to elect a stale leader."""

    def _is_damaged(self, data: bytes, bad_offset: int) -> bool:
        return False


class TornTailBlocksStart(WriteAheadLog):
    """Unsynced writes land out of order, and recovery takes that for damage."""

    def _is_damaged(self, data: bytes, bad_offset: int) -> bool:
        return any(frames_beyond(data, bad_offset))


class FsyncRetryTrusted(WriteAheadLog):
    """After a failed sync, a later success is trusted though the pages were dropped."""

    def sync(self) -> None:
        try:
            super().sync()
        except OSError:
            super().sync()


class DirectoryNotSynced(WriteAheadLog):
    """After a snapshot the folder is not synced, so a power cut can bring the old log back."""

    def _sync_folder(self) -> None:
        if not self.staged:
            super()._sync_folder()
