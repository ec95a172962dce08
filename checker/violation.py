"""A broken property, and the base of every checker that watches what nodes observe."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec


class Violation(msgspec.Struct, frozen=True, omit_defaults=True):
    property: str
    message: str
    traceback: str = ""


class Auditor:
    """`observe("lost-quorum", 3)` at n1 calls `on_lost_quorum("n1", 3)`, if there is such a method.

    An auditor outlives crashes, and `on_down(node)` tells it of each. It keeps plain data only,
    since a search copies and compares it.
    """

    def __init__(self, cluster: Sequence[str]) -> None:
        self.cluster = tuple(cluster)
        self.violations: list[Violation] = []

    def report(self, property: str, message: str) -> None:
        self.violations.append(Violation(property, message))

    def on_converged(self, _: str, nodes: Mapping[str, Any]) -> None:
        """All is healed and these nodes agree. Look at them, but change nothing."""

    def commit_order(self) -> Sequence[int] | None:
        """The ids of operations in the order that they took effect, as a hint for the checker."""
        return None


def handler_name(kind: str) -> str:
    return "on_" + kind.replace("-", "_")
