"""Mistakes in copying and committing the log."""

from raftlab.node.raft.messages import Append, Entries, Entry
from raftlab.node.raft.server import Raft


class StaleAppendTruncates(Raft):
    """A late, shorter append erases matching, acknowledged entries."""

    def _merge(self, previous: int, entries: tuple[Entry, ...]) -> None:
        super()._merge(previous, entries)
        first = max(previous + len(entries), self.commit) + 1
        if entries and first <= self.log.last_index:
            self._truncate_log(first)
            self._save(Entries(first, ()))


class HeartbeatSkipsLogCheck(Raft):
    """Empty appends succeed unchecked, inflating the match index."""

    def _continues_log(self, append: Append) -> bool:
        return not append.entries or super()._continues_log(append)


class CommitPriorTerm(Raft):
    """The leader commits an older term's entry by counting copies."""

    def _may_commit(self, index: int) -> bool:
        return True


class CommitScanStopsEarly(Raft):
    """The commit scan halts at the first older-term entry, for ever."""

    def _may_commit(self, index: int) -> bool:
        return self.log[self.commit + 1].term == self.term


class AckBeforeFsync(Raft):
    """A sole voter answers before its log write is durable."""

    def _await_own_write(self, index: int) -> None:
        if self.configuration.is_quorum({self.name}):
            self._count_own_write(self.term, index)
        else:
            super()._await_own_write(index)
