"""The small figure on the first screen: just the operations that cannot be ordered."""

from collections.abc import Mapping
from typing import NamedTuple

from raftlab.checker.operation import NEVER
from raftlab.checker.result import Result

MOST_BARS = 12


class Bar(NamedTuple):
    text: str
    client: str  # the name that its process has in the story, if that is known
    lines: str
    outcome: str
    part: str  # culprit, core or background
    start: int  # columns, one for each call and return in the figure
    end: int


def clash_bars(result: Result, clients: Mapping[str, str] = {}) -> list[Bar]:
    if (culprit := result.culprit) is None:
        return []
    parts = {op.call: "core" for op in result.core} | {culprit.call: "culprit"}
    nearest = sorted(
        result.excerpt, key=lambda op: (op.call not in parts, abs(op.call - culprit.call))
    )
    shown = sorted(nearest[:MOST_BARS], key=lambda op: op.call)
    moments = sorted(moment for op in shown for moment in (op.call, op.ret))
    return [
        Bar(
            str(op),
            clients.get(str(op.process), ""),
            op.lines,
            op.outcome,
            parts.get(op.call, "background"),
            moments.index(op.call),
            len(moments) - 1 if op.ret == NEVER else moments.index(op.ret),
        )
        for op in shown
    ]
