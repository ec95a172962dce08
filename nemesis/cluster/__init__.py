"""Operating Raft clusters: `admin` for any of them, and `local` for one on this machine."""
