"""A Raft server at a glance: its role, its term, its vote and the end of its log."""

from itertools import islice

from raftlab.nemesis.glance import Glance, LogEntry
from raftlab.node.kv import KeyValue
from raftlab.node.raft.messages import Entry, OpenSession, Write
from raftlab.node.raft.server import Raft
from raftlab.node.raft.state import LEADER
from raftlab.node.values import unpack

ENTRIES_SHOWN = 7
KEYS_SHOWN = 3


def glance(node: Raft) -> Glance:
    log = node.log
    facts: dict[str, object] = {"term": node.term, "voted for": node.voted_for}
    voters, outgoing, _ = node.configuration.groups()
    if voters != node.cluster:
        facts["voters"] = " ".join(voters) or None
    if outgoing:
        facts["old voters"] = " ".join(outgoing)
    if node.stored.index:
        facts["snapshot to"] = node.stored.index
    items = node.machine.items if isinstance(node.machine, KeyValue) else {}
    indexes = range(max(log.base, log.last_index - ENTRIES_SHOWN) + 1, log.last_index + 1)
    return Glance(
        role=node.role.value,
        leads=node.role is LEADER,
        term=node.term,
        facts=facts,
        volatile={f"key {key!s}": items[key] for key in islice(items, KEYS_SHOWN)},
        log=[LogEntry(i, log[i].term, i <= node.commit, _describe(log[i])) for i in indexes],
    )


def _describe(entry: Entry) -> str:
    payload = entry.payload
    if payload is None:
        return "a new leader's empty entry"
    if isinstance(payload, Write):
        return "; ".join(str(unpack(command)) for command in payload.commands)
    return "a new session" if isinstance(payload, OpenSession) else "a change of members"
