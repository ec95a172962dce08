"""A history as columns for the timeline and the charts, and the report of a history alone."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from raftlab.checker.operation import NEVER, Operation
from raftlab.checker.result import Result
from raftlab.checker.values import show
from raftlab.report.clash import clash_bars
from raftlab.report.faults import fault_spans
from raftlab.report.page import Page, Take

OUTCOMES = {"ok": 0, "fail": 1, "info": 2}
LINEARIZABLE = "Each operation takes effect at one instant between its call and its return."
# A long history has shorter labels, so that its page stays small whatever its values are.
LABELS_CHARACTERS = 6_000_000
LEAST_LABEL_CHARACTERS = 40


def history_columns(result: Result, origin_ns: int | None = None) -> dict[str, Any]:
    """Times count from the first call by default."""
    operations = result.operations
    calls = [op.call for op in operations]
    began, took = _times(operations)
    origin = min(began, default=0) if origin_ns is None else origin_ns
    keys: dict[str, int] = {}
    return {
        "process": [str(op.process) for op in operations],
        "call": calls,
        "ret": [None if op.ret == NEVER else op.ret for op in operations],
        "line": [op.line for op in operations],
        "outcome": [OUTCOMES[op.outcome] for op in operations],
        "key": [keys.setdefault(show(op.key), len(keys)) for op in operations],
        "keys": list(keys),
        "text": _labels(operations),
        "began": [time - origin for time in began] or None,
        "took": took,
        "core": [bisect_left(calls, op.call) for op in result.core],
        "culprit": result.culprit and bisect_left(calls, result.culprit.call),
        "faults": _faults(result, began, origin),
    }


def _is_time(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e30


def _times(operations: Sequence[Operation]) -> tuple[list[float], list[float | None]]:
    """When each began and how long it took; nothing, unless every call has a time."""
    began = [op.call_time for op in operations]
    if not all(map(_is_time, began)):
        return [], []
    return began, [
        max(0, op.return_time - op.call_time) if _is_time(op.return_time) else None
        for op in operations
    ]


def _labels(operations: Sequence[Operation]) -> list[str]:
    most = max(LEAST_LABEL_CHARACTERS, LABELS_CHARACTERS // (len(operations) or 1))
    texts = [str(op).removeprefix(f"process {op.process} ") for op in operations]
    return [
        text if len(text) <= most else f"{text[: most // 2]}…{text[-most // 2 :]}" for text in texts
    ]


def _faults(result: Result, began: Sequence[float], origin: float) -> list[dict[str, Any]]:
    operations, faults = result.operations, []
    last = max((op.call if op.ret == NEVER else op.ret for op in operations), default=0) + 3

    def time_of(position: int, time: Any) -> float | None:
        """An event with no time of its own takes that of the next call."""
        if not began:
            return None
        later = min(bisect_left(operations, position, key=lambda op: op.call), len(began) - 1)
        return float((time if _is_time(time) else began[later]) - origin)

    for span in fault_spans(result.notes):
        start, start_ns = span.start[0], time_of(span.start[0], span.start[1].time)
        end, end_ns = last, None
        if span.end:
            end, end_ns = span.end[0], time_of(span.end[0], span.end[1].time)
        extent = {"start": start, "end": end, "start_ns": start_ns, "end_ns": end_ns}
        faults.append({"kind": span.kind, "text": span.text, **extent})
    return faults


def tell_outcomes(counts: dict[str, int]) -> str:
    words = {"ok": "ok", "fail": "failed", "info": "unknown"}
    return ", ".join(f"{counts.get(outcome, 0):,} {word}" for outcome, word in words.items())


def first_sentence(message: str) -> str:
    """The checker's message without its list of operations, which the page draws instead."""
    sentence = message.partition("\n")[0].removeprefix("Not linearizable: ")
    return sentence[:1].upper() + sentence[1:]


def history_page(result: Result, name: str, command: str) -> Page:
    headlines = {
        "valid": "This history is linearizable",
        "invalid": "This history is not linearizable",
        "unknown": "The check could not decide",
    }
    return Page(
        title=name,
        verdict=result.verdict,
        headline=headlines[result.verdict],
        promise=LINEARIZABLE if result.verdict == "invalid" else "",
        message=first_sentence(result.message),
        command=command,
        command_purpose="Check it again",
        facts={"Model": result.model or "none", "Operations": tell_outcomes(result.counts)},
        takes=[Take(history=history_columns(result), clash=clash_bars(result))],
        clock="Times are read as nanoseconds, from the first call.",
    )
