"""From the nemesis's events in a history, ours or Jepsen's, to the spans of its faults."""

import re
from collections.abc import Sequence

import attrs

from raftlab.checker.operation import Event
from raftlab.checker.values import show

_ENDINGS = ("stop", "heal", "recover", "resume", "restart")
_UNNAMED = "fault"
_ONE_AT_A_TIME = ("partition", "loss", "duplicate", "membership")  # a new one replaces the old
_nodes_in = re.compile(r"\bn\d+\b").findall


@attrs.define
class Span:
    kind: str
    text: str
    start: tuple[int, Event]  # an event and its position
    end: tuple[int, Event] | None = None


def fault_spans(notes: Sequence[tuple[int, Event]]) -> list[Span]:
    """`stop-KIND` ends one fault of its kind, and a bare `stop` ends them all."""
    spans: list[Span] = []
    lasting: list[Span] = []
    for note in notes:
        event = note[1]
        if event.f is None:
            continue
        if lasting and _completes(event, lasting[-1].start[1]):
            lasting[-1].text = _describe(event)
            continue
        verb, _, kind = str(event.f).partition("-")
        # In Jepsen, a bare `start` after `kill` brings the processes back.
        revives = event.f == "start" and any(span.kind != _UNNAMED for span in lasting)
        if verb in _ENDINGS or revives:
            ended = _ended_by(event, [s for s in lasting if s.kind == kind]) if kind else lasting
        else:
            kind = (kind or _UNNAMED) if verb == "start" else str(event.f)
            ended = [span for span in lasting if span.kind == kind and kind in _ONE_AT_A_TIME]
            spans.append(Span(kind, _describe(event), note))
            lasting.append(spans[-1])
        for span in ended:
            span.end = note
        lasting = [span for span in lasting if span.end is None]
    return spans


def _completes(event: Event, earlier: Event) -> bool:
    """Jepsen records a fault twice: once as it is asked for, and then with what was done."""
    return event.f == earlier.f and earlier.value is None and event.value is not None


def _ended_by(event: Event, candidates: list[Span]) -> list[Span]:
    """The oldest that names the same nodes, or else the oldest."""
    nodes = _nodes_in(_describe(event))
    return sorted(candidates, key=lambda span: _nodes_in(span.text) != nodes)[:1]


def _describe(event: Event) -> str:
    if isinstance(event.value, str):
        return event.value
    return str(event.f) if event.value is None else show(event.value)
