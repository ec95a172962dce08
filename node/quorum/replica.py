"""One copy of the data, in which the last writer wins."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from raftlab.node.contract import Message, Node
from raftlab.node.quorum.merkle import MerkleTree
from raftlab.node.quorum.messages import (
    Fetch,
    Fetched,
    Repair,
    Saved,
    Stamped,
    Store,
    Stored,
    Version,
)


@attrs.frozen(kw_only=True)
class Settings:
    w: int  # copies that a write waits for
    r: int  # and a read
    round_us: int = 200_000  # between two rounds of gossip
    timeout_us: int = 400_000  # after which a coordinator gives up on a quorum
    compact_after: int = 10_000  # records added to the log


class Replica(Node):
    def __init__(self, name: str, cluster: Sequence[str], options: Mapping[str, Any]) -> None:
        super().__init__(name, cluster, options)
        majority = len(cluster) // 2 + 1
        self.settings = settings = Settings(**{"w": majority, "r": majority, **options})
        if not (1 <= settings.w <= len(cluster) and 1 <= settings.r <= len(cluster)):
            raise ValueError(f"w and r must be from 1 to the number of nodes, {len(cluster)}")
        if min(settings.round_us, settings.timeout_us) < 1:
            raise ValueError("round_us and timeout_us must be at least 1")
        self.peers = tuple(peer for peer in cluster if peer != name)
        self.tree = MerkleTree()
        self.last_time = 0  # the highest timestamp that this node has given out
        self.records = 0  # since the log was last compacted

    def on_start(self, records: Sequence[Message], parts: Sequence[bytes]) -> None:
        for record in records:
            if isinstance(record, Saved):
                self.tree.put(record.key, record.version)
            elif isinstance(record, Stamped):
                self.last_time = record.time
        self.records = len(records) - len(self.tree.versions())

    def on_store(self, coordinator: str, store: Store) -> None:
        self._absorb(store.key, store.version)
        self._tell(coordinator, Stored(store.ticket, store.version.time))

    def on_fetch(self, coordinator: str, fetch: Fetch) -> None:
        self._tell(coordinator, Fetched(fetch.ticket, self.tree.get(fetch.key)))

    def on_repair(self, peer: str, repair: Repair) -> None:
        for key, version in repair.versions.items():
            self._absorb(key, version)

    def _absorb(self, key: str, version: Version) -> None:
        held = self.tree.get(key)
        merged = version if held is None else self._merge(held, version)
        if merged != held:
            self.tree.put(key, merged)
            self.observe("stored", key, merged.value, merged.time, merged.node)
            self._save(Saved(key, merged))

    def _merge(self, held: Version, offered: Version) -> Version:
        """Idempotent, commutative and associative, so the order of arrival does not matter."""
        return max(held, offered, key=Version.stamp)

    def _save(self, record: Message) -> None:
        self.records += 1
        if self.records < self.settings.compact_after:
            self.persist(record)
            return
        saved = (Saved(key, version) for key, version in self.tree.versions().items())
        self.replace_log(0, Stamped(self.last_time), *saved)
        self.records = 0
        self.observe("compacted")

    def _tell(self, receiver: str, message: Message) -> None:
        """Nobody hears of a version, or of a timestamp, that a crash could still take back."""
        if receiver == self.name:
            self.when_durable(self.receive, receiver, message)
        else:
            self.when_durable(self.send, receiver, message)
