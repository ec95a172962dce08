"""What can be tuned in a Raft server and its clients. The defaults are those of `raftlab serve`."""

from collections.abc import Mapping

import attrs


@attrs.frozen(kw_only=True)
class Settings:
    election_us: int = 200_000  # the silence after which a leader is presumed gone
    jitter_us: int = 100_000  # the most that a candidate adds to it, at random
    heartbeat_us: int = 40_000
    pre_vote: bool = True
    check_quorum: bool = True

    append_entries: int = 1024
    append_bytes: int = 1 << 20  # also how much is applied for one input
    appends_in_flight: int = 16
    backlog_bytes: int = 32 << 20  # of unfinished writes, and of unanswered reads

    snapshot_bytes: int = 8 << 20  # of log between snapshots, or half the last one if that is more
    part_bytes: int = 256 << 10

    pause_us: int = 15_000  # a client's wait after servers have turned it away
    retry_us: int = 500_000  # a client's wait for an answer before it asks again
    timeout_us: int = 10_000_000  # and before it gives up
    session_us: int = 300_000_000

    audit_every: int = 0  # digest the state at every so many entries, for the checkers
    addresses: Mapping[str, str] = attrs.field(factory=dict, hash=False)  # of the founders

    def __attrs_post_init__(self) -> None:
        for field in attrs.fields(Settings):
            value, least = getattr(self, field.name), 0 if field.default == 0 else 1
            if field.type is bool and type(value) is not bool:
                raise ValueError(f"{field.name} must be true or false")
            if field.type is int and (type(value) is not int or value < least):
                raise ValueError(f"{field.name} must be a whole number, at least {least}")
