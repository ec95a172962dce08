"""Anti-entropy: two replicas walk down their Merkle trees, and swap the buckets that differ."""

from collections.abc import Mapping, Sequence
from typing import Any

from raftlab.node.contract import Message
from raftlab.node.quorum.merkle import ROOT, children, is_bucket
from raftlab.node.quorum.messages import Compare, Exchange, Repair
from raftlab.node.quorum.replica import Replica

GOSSIP = "gossip"


class Gossip(Replica):
    def __init__(self, name: str, cluster: Sequence[str], options: Mapping[str, Any]) -> None:
        super().__init__(name, cluster, options)
        self.turn = 0

    def on_start(self, records: Sequence[Message], parts: Sequence[bytes]) -> None:
        super().on_start(records, parts)
        if self.peers:
            self.turn = self.draw(len(self.peers))
            self.set_timer(GOSSIP, 1 + self.draw(self.settings.round_us))

    def on_timer(self, name: str) -> None:
        # Peers take turns, so every pair meets within N - 1 rounds; chance would give no bound.
        self.turn = (self.turn + 1) % len(self.peers)
        self.send(self.peers[self.turn], Compare({ROOT: self.tree.hash_at(ROOT)}))
        self.set_timer(GOSSIP, self.settings.round_us)

    def on_compare(self, peer: str, compare: Compare) -> None:
        tree = self.tree
        differing = tuple(at for at, theirs in compare.hashes.items() if tree.hash_at(at) != theirs)
        if not differing:
            return
        if is_bucket(differing[0]):
            self.observe("exchanged", peer)
            self._tell(peer, Exchange(differing, tree.within(differing)))
        else:
            below = (child for at in differing for child in children(at))
            self.send(peer, Compare({child: tree.hash_at(child) for child in below}))

    def on_exchange(self, peer: str, exchange: Exchange) -> None:
        self.on_repair(peer, Repair(exchange.versions))
        held = self.tree.within(exchange.buckets).items()
        if news := {key: each for key, each in held if each != exchange.versions.get(key)}:
            self._tell(peer, Repair(news))
