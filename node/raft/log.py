"""The log in memory, and the configurations that stand in it."""

from bisect import bisect_right
from collections.abc import Sequence
from operator import attrgetter

from raftlab.node.raft.messages import Entry, SnapshotHead
from raftlab.node.raft.quorum import Configuration

_TERM = attrgetter("term")
_END = attrgetter("end_bytes")


class Log:
    def __init__(self, head: SnapshotHead) -> None:
        # The last compacted entry stays, so that every entry has one before it.
        self.base = self.last_index = head.index
        self.entries = [head.entry]
        self.configurations = [(head.index, head.configuration)]

    def __getitem__(self, index: int) -> Entry:
        if index < self.base:
            raise IndexError(f"entry {index} was compacted; the log starts at {self.base}")
        return self.entries[index - self.base]

    def holds(self, index: int, term: int) -> bool:
        return (
            self.base <= index <= self.last_index and self.entries[index - self.base].term == term
        )

    def after(self, index: int) -> tuple[Entry, ...]:
        return tuple(self.entries[index + 1 - self.base :])

    def batch_after(self, index: int, most_entries: int, most_bytes: int) -> tuple[Entry, ...]:
        """The entries that fit both limits; always one, if there is one."""
        entries, first = self.entries, index + 1 - self.base
        stop = min(first + most_entries, len(entries))
        limit = entries[first - 1].end_bytes + most_bytes
        if entries[stop - 1].end_bytes > limit:
            stop = bisect_right(entries, limit, first + 1, stop, key=_END)
        return tuple(entries[first:stop])

    def last_within(self, index: int, term: int) -> int:
        """The last entry at or before `index` of `term` or earlier; below `base` if compacted."""
        stop = min(index, self.last_index) + 1 - self.base
        if stop <= 0:
            return index
        return self.base + bisect_right(self.entries, term, 0, stop, key=_TERM) - 1

    def head_at(self, index: int) -> SnapshotHead:
        entry = self[index]
        in_force = [configuration for at, configuration in self.configurations if at <= index][-1]
        return SnapshotHead(index, Entry(entry.term, entry.time_us, entry.end_bytes), in_force)

    def extend(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            self.last_index += 1
            if type(entry.payload) is Configuration:
                self.configurations.append((self.last_index, entry.payload))
        self.entries += entries

    def truncate(self, first: int) -> None:
        """Drop the entries from `first` on."""
        del self.entries[first - self.base :]
        self.last_index = first - 1
        while self.configurations[-1][0] >= first:
            self.configurations.pop()

    def compact(self, index: int) -> None:
        """Drop the entries before `index`."""
        if index > self.base:
            del self.entries[: index - self.base]
            self.base = index
            while len(self.configurations) > 1 and self.configurations[1][0] <= index:
                del self.configurations[0]
