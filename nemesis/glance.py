"""What a report shows of a server at a glance."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import attrs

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
    log: Sequence[LogEntry] | None = None  # its last few entries


def plain_glance(node: Any) -> Glance:
    """For any node: its `role` and `term` if it has them, and its first few public fields."""
    given = ("name", "cluster", "role", *node.HOST_FIELDS)
    fields = [(name, v) for name, v in vars(node).items() if name not in given and name[0] != "_"]
    role, term = getattr(node, "role", None), getattr(node, "term", None)
    return Glance(
        role=None if role is None else str(role),
        leads=role in ("leader", "primary"),
        term=term if isinstance(term, int) else None,
        facts=dict(fields[:MOST_PLAIN_FACTS]),
    )
