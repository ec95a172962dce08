"""What a report shows of a server at a glance."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import attrs

from raftlab.nemesis.inspection import fields_of

MOST_PLAIN_FACTS = 6


class LogEntry(NamedTuple):
    position: int
    term: int
    committed: bool
    text: str


@attrs.frozen(kw_only=True)
class Glance:
    role: str | None = None
    leads: bool = False  # its line is drawn thick
    term: int | None = None
    facts: Mapping[str, object] = attrs.Factory(dict)  # the few that explain most failures
    volatile: Mapping[str, object] = attrs.Factory(dict)  # and those that no disk should hold
    log: Sequence[LogEntry] | None = None  # its last few entries


def plain_glance(node: Any) -> Glance:
    """For any node: its `role` and `term` if it has them, and its first few public fields."""
    fields = [
        (name, value)
        for name, value in fields_of(node).items()
        if name not in ("name", "cluster", "role") and not name.startswith("_")
    ]
    role, term = getattr(node, "role", None), getattr(node, "term", None)
    return Glance(
        role=None if role is None else str(role),
        leads=role in ("leader", "primary"),
        term=term if isinstance(term, int) else None,
        facts=dict(fields[:MOST_PLAIN_FACTS]),
    )
