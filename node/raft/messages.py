"""Everything that Raft sends and stores."""

from typing import ClassVar

import msgspec

from raftlab.node.contract import Label, Message
from raftlab.node.raft.quorum import Configuration

# Between clients and servers


class Request(Message):
    public: ClassVar[bool] = True
    id: int

    def label(self) -> Label:
        return (self.id,)


class OpenSession(Request):
    lifetime_us: int


class Write(Request):
    session: int
    sequence: int
    floor: int  # the client will never again ask about a lower sequence number
    commands: tuple[bytes, ...]


class Read(Request):
    commands: tuple[bytes, ...]


class Reconfigure(Request):
    add: tuple[tuple[str, str], ...] = ()  # names and addresses
    remove: tuple[str, ...] = ()


class Transfer(Request):
    successor: str


class AskStatus(Request):
    pass


class Reply(Message):
    id: int

    def label(self) -> Label:
        return (self.id,)


class SessionOpened(Reply):
    session: int


class Answer(Reply):
    """Each result is a packed `[outcome, value]`. Commands past the last result did not run."""

    results: tuple[bytes, ...] = ()


class Redirect(Reply):
    """Ask elsewhere. This says nothing of whether a write happened."""

    leader: str | None
    servers: tuple[str, ...]


class Busy(Reply):
    """Ask here again shortly."""


class Refused(Reply):
    """The request did not happen, and never will."""

    reason: str


class SessionExpired(Reply):
    """An earlier copy of the write may have happened. No later copy will."""


class Status(Reply):
    name: str
    role: str
    term: int
    leader: str | None
    commit: int
    applied: int
    last_index: int
    snapshot_index: int
    configuration: Configuration
    changing: bool  # whether a change of members is under way
    matched: dict[str, int]  # how far each follower is, if this is the leader


# On disk


class Entry(msgspec.Struct, frozen=True, array_like=True):
    term: int
    time_us: int  # runs only while there is a leader, so sessions age alike on every replica
    end_bytes: int  # the size of the log up to here, compacted entries included
    payload: Write | OpenSession | Configuration | None = None


class Ballot(Message):
    term: int
    voted_for: str | None


class Entries(Message):
    """These entries replace any from `first` on."""

    first: int
    entries: tuple[Entry, ...]


class SnapshotHead(Message):
    index: int
    entry: Entry
    configuration: Configuration


# Between servers


class Termed(Message):
    term: int

    def label(self) -> Label:
        return (self.term,)


class RequestVote(Termed):
    last_index: int
    last_term: int


class Vote(Termed):
    granted: bool


class RequestPreVote(RequestVote):
    """Would you vote for me in this term? Asking changes nobody's term."""


class PreVote(Vote):
    pass


class TimeoutNow(Termed):
    pass


class Heartbeat(Termed):
    commit: int
    round: int

    def label(self) -> Label:
        return (self.term, self.round)


class HeartbeatAck(Termed):
    round: int

    def label(self) -> Label:
        return (self.term, self.round)


class Append(Termed):
    previous_index: int
    previous_term: int
    entries: tuple[Entry, ...]
    commit: int

    def label(self) -> Label:
        return (self.term, self.previous_index, len(self.entries))


class AppendAck(Termed):
    match: int

    def label(self) -> Label:
        return (self.term, self.match)


class AppendReject(Termed):
    previous_index: int
    hint_index: int  # the last entry that might still match
    hint_term: int

    def label(self) -> Label:
        return (self.term, self.previous_index)


class Shortfall(Termed):
    """My log ends here, short of what I acknowledged: damage was cut off it as a torn tail."""

    last_index: int


class Outdated(Termed):
    """Your term is over; this is mine."""


class SnapshotPart(Termed):
    index: int
    number: int
    parts: int
    data: bytes

    def label(self) -> Label:
        return (self.term, self.index, self.number)


class SnapshotAck(Termed):
    index: int
    wanted: int  # the number of the part to send next

    def label(self) -> Label:
        return (self.term, self.index, self.wanted)
