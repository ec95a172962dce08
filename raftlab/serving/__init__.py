"""One deployed Raft node: what `raftlab serve` runs."""
