"""Short ways to write histories in tests."""

from pathlib import Path

import pytest

from raftlab.checker.history import in_batches, pair
from raftlab.checker.models.registry import MODELS, initial_state

HISTORIES = Path(__file__).resolve().parents[3] / "shared" / "histories"
needs_histories = pytest.mark.skipif(
    not HISTORIES.is_dir(), reason="the histories with known verdicts are not beside the checkout"
)


def event(process, kind, f, value=None, **more):
    return {"process": process, "type": kind, "f": f, "value": value, **more}


def in_turn(*steps):
    """Operations that do not overlap, each (f, value) or (f, value, outcome)."""
    events = []
    for process, (f, value, *outcome) in enumerate(steps):
        asked = None if f in ("read", "get", "dequeue") else value
        events += [event(process, "invoke", f, asked), event(process, *outcome or ["ok"], f, value)]
    return events


def machine_of(model, events):
    return MODELS[model].bind(pair(in_batches(enumerate(events, 1))), initial_state(model, ...))
