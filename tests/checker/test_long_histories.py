"""Long, concurrent histories from the benchmark's store, within a budget of steps."""

import runpy
from dataclasses import replace
from pathlib import Path

import pytest

from raftlab import check
from raftlab.checker.budget import Budget

from .oracle import is_legal_order
from .writing import in_turn

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "bench_checker.py"))
Workload, generate = BENCHMARK["Workload"], BENCHMARK["generate"]
WORKLOADS = {
    "five values": Workload(3000, 50),
    "five values, no info": Workload(3000, 20, info_share=0),
    "five values, successful cas": Workload(3000, 50, ("read", "cas"), cas_succeeds=True),
    "a hundred values": Workload(3000, 20, values=100, info_share=0),
    "unique values": Workload(3000, 50, values=None),
    "appends": Workload(1000, 20, ("append", "get"), values=None),
    "appends and puts": Workload(3000, 20, ("append", "append", "get", "put"), values=None),
    "repeated appends": Workload(3000, 20, ("append", "get")),
}
STEPS = 300_000


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_correct_store_is_given_a_legal_order(name):
    events = list(generate(WORKLOADS[name], seed=1))
    result = check(events, max_steps=STEPS)
    assert result.verdict == "valid"
    assert is_legal_order(result.model, events, [op.call for op in result.order])


@pytest.mark.parametrize("name", [name for name in WORKLOADS if "five" not in name])
def test_lagging_reads_are_caught(name):
    result = check(generate(replace(WORKLOADS[name], lagging_reads=20), seed=1), max_steps=STEPS)
    assert result.verdict == "invalid"
    assert len(result.core) <= 5
    assert check(result.excerpt, result.model).verdict == "invalid"


@pytest.mark.parametrize(("times", "told"), [(0, 'lacks "{}"'), (2, 'holds "{}" more often')])
def test_an_append_lost_or_repeated_is_named_though_pieces_start_one_another(times, told):
    events = list(generate(replace(WORKLOADS["appends"], operations=2000), seed=1))
    for event in events:
        event["value"] = event["value"] and "," + event["value"].strip().replace(" ", ",")
    piece = next(e["value"] for e in events[3000:] if (e["type"], e["f"]) == ("ok", "append"))
    for event in events:
        if event["f"] == "get" and event["value"]:
            event["value"] = event["value"].replace(piece, piece * times)
    result = check(events, max_steps=10_000)
    assert told.format(piece) in result.message


def test_info_writes_are_made_to_last_through_many_stale_reads():
    functions = ("read",) * 8 + ("write", "cas")
    workload = Workload(20_000, 50, functions, lagging_reads=1400, lag_updates=20)
    events = list(generate(workload, seed=1))
    result = check(events, max_steps=2 * STEPS)
    assert result.verdict == "valid"
    assert is_legal_order(result.model, events, [op.call for op in result.order])


def test_explaining_a_large_core_takes_bounded_work(monkeypatch):
    """Each read uses up an info write, and the last finds none, so all of them are to blame."""
    count = 3000
    rounds = [("write", 0), ("read", 1)] * (count + 1)
    result = check(in_turn(*[("write", 1, "info")] * count, *rounds))
    assert result.verdict == "invalid"
    steps, spend = [], Budget.spend
    monkeypatch.setattr(Budget, "spend", lambda self, n: (steps.append(n), spend(self, n)))
    assert len(result.excerpt) > count
    assert sum(steps) < STEPS
