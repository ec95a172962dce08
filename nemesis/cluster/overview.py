"""A cluster at a glance: one row for each member."""

import attrs
import msgspec

from raftlab.nemesis.cluster.admin import Survey, survey
from raftlab.nemesis.cluster.layout import Layout
from raftlab.transport.tcp.caller import Contact


class Row(msgspec.Struct):
    name: str
    pid: int | None
    address: str
    role: str  # Raft's, or else learner, down, paused or unreachable
    term: int | None = None
    commit: int | None = None
    lag: int | None = None  # how many committed entries it has yet to apply


async def local_rows(layout: Layout) -> list[Row]:
    members = layout.current()
    states = {name: member.state() for name, member in members.items()}
    found = Survey()
    if running := [members[name].address for name in members if states[name] == "running"]:
        found = await survey(attrs.evolve(layout.contact(), addresses=running))
    rows = []
    for name, member in members.items():
        pid = member.process.pid if member.process and states[name] != "down" else None
        role = "unreachable" if states[name] == "running" else states[name]
        rows.append(_completed(Row(name, pid, member.address, role), found))
    return rows


async def remote_rows(contact: Contact) -> list[Row]:
    found = await survey(contact, discover=True)
    addresses = found.best_informed().configuration.addresses
    return [_completed(Row(name, None, at, "unreachable"), found) for name, at in addresses]


def _completed(row: Row, found: Survey) -> Row:
    for status in found.statuses.values():
        if status.name == row.name:
            row.role = "learner" if row.name in status.configuration.learners else status.role
            row.term, row.commit = status.term, status.commit
            row.lag = max(each.commit for each in found.statuses.values()) - status.applied
    return row
