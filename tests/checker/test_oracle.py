"""The checker, and each of its pieces alone, against brute force.

Set ORACLE_HISTORIES to the number of histories for each model, for a longer run.
"""

import os
import random
from collections import Counter
from contextlib import suppress
from functools import cache

import pytest

from raftlab import check
from raftlab.checker.budget import Budget, Exhausted
from raftlab.checker.hint import complete_order
from raftlab.checker.machine import Conflict
from raftlab.checker.models.pieces import as_register
from raftlab.checker.models.prefixes import Prefixes
from raftlab.checker.operation import NEVER
from raftlab.checker.search import driver, walk, window
from raftlab.checker.search.driver import clash
from raftlab.checker.search.sweep import Sweep
from raftlab.checker.shortcuts.appends import find_lost_text
from raftlab.checker.shortcuts.bounds import find_out_of_bounds
from raftlab.checker.shortcuts.growth import decide_growing_set
from raftlab.checker.shortcuts.locks import find_surplus
from raftlab.checker.shortcuts.sources import find_unexplained
from raftlab.checker.shortcuts.spelling import decide_by_spelling
from raftlab.checker.shortcuts.zones import decide_by_zones

from .oracle import INITIAL, events_of, is_legal_order, is_linearizable, random_history
from .writing import event, machine_of

COUNT = int(os.environ.get("ORACLE_HISTORIES", 700))
UNLIMITED = 10**6
every_model = pytest.mark.parametrize("model", INITIAL)


@cache
def labelled(model):
    longest = 12 if model == "queue" else 18  # Brute force meets every order of a queue's contents.
    histories = [random_history(model, seed, longest) for seed in range(COUNT)]
    return [(events, is_linearizable(model, events)) for events in histories]


def explains(model, events, machine, updates):
    order = complete_order(machine, updates)
    return order is not None and is_legal_order(model, events, [machine.calls[i] for i in order])


def has_order(machine):
    sweep = Sweep(machine, Budget())
    return sweep.go_wide(sweep.end, UNLIMITED)


@pytest.fixture
def tiny_windows(monkeypatch):
    """Short histories must cross from window to window too."""
    monkeypatch.setattr(window, "RETURNS_PER_WINDOW", 2)


@every_model
def test_verdicts_and_their_evidence_agree_with_brute_force(model):
    for events, valid in labelled(model):
        result = check(events, model)
        assert result.verdict == ("valid" if valid else "invalid"), events
        if valid:
            assert is_legal_order(model, events, [op.call for op in result.order]), events
        else:
            assert not is_linearizable(model, events_of(events, result.excerpt)), events
            assert result.culprit in result.core
            assert result.culprit.lines in result.message
    assert 0.1 < sum(valid for _, valid in labelled(model)) / COUNT < 0.9


@every_model
def test_the_search_is_right_without_any_shortcut(model, tiny_windows, monkeypatch):
    for events, valid in labelled(model):
        machine = machine_of(model, events)
        assert has_order(machine) == valid, events
        monkeypatch.setattr(type(machine), "shortcut", lambda self: None)
        assert bool(check(events, model)) == valid, events


@every_model
def test_a_narrow_sweep_finds_only_legal_orders(model, tiny_windows):
    found = 0
    for events, _ in labelled(model):
        machine = machine_of(model, events)
        sweep = Sweep(machine, Budget())
        if sweep.go_narrow(sweep.end):
            found += 1
            assert explains(model, events, machine, sweep.order()), events
    assert found > COUNT / 3


def walked(machine):
    with suppress(Exhausted):
        return driver.finish(walk.find_order(machine, Budget(max_steps=1000)))
    return None


@pytest.mark.parametrize("model", ["register", "mutex"])
@pytest.mark.parametrize("returns", [2, window.RETURNS_PER_WINDOW])
def test_the_walk_finds_nearly_every_order_and_only_legal_ones(model, returns, monkeypatch):
    monkeypatch.setattr(window, "RETURNS_PER_WINDOW", returns)
    missed = 0
    for events, valid in labelled(model):
        machine = machine_of(model, events)
        order = walked(machine)
        missed += valid and order is None
        assert order is None or explains(model, events, machine, order), events
    assert missed <= COUNT / 200


@every_model
def test_turns_with_the_walk_change_no_verdict(model, tiny_windows, monkeypatch):
    monkeypatch.setattr(driver, "PATIENCE", 0)
    for events, valid in labelled(model):
        result = check(events, model)
        assert result.verdict == ("valid" if valid else "invalid"), events
        assert not valid or is_legal_order(model, events, [op.call for op in result.order]), events


@every_model
def test_no_slice_of_a_valid_history_clashes(model):
    rng = random.Random(0)
    for events, valid in labelled(model):
        machine = machine_of(model, events)
        completed = [index for index, ret in enumerate(machine.returns) if ret != NEVER]
        if valid and completed:
            suspects = set(rng.sample(completed, rng.randint(1, len(completed))))
            assert not clash(machine, suspects, Budget()), (events, suspects)


@every_model
def test_no_hint_changes_a_verdict(model):
    rng = random.Random(0)
    for events, valid in labelled(model):
        hint = sorted(range(len(events)), key=lambda position: position + rng.uniform(0, 6))
        result = check(events, model, hint=[p for p in hint if rng.random() < 0.97])
        assert bool(result) == valid, events
        assert not valid or is_legal_order(model, events, [op.call for op in result.order])


def uses(events, f):
    return any(event["f"] == f for event in events)


@pytest.mark.parametrize(
    ("model", "shortcut", "applies", "outcomes"),
    [
        ("register", find_unexplained, None, {Conflict}),
        ("register", decide_by_zones, None, {Conflict, list}),
        ("mutex", find_surplus, None, {Conflict}),
        ("counter", find_out_of_bounds, None, {Conflict}),
        ("kv", find_lost_text, lambda events: uses(events, "append"), {Conflict}),
        ("set", decide_growing_set, lambda events: not uses(events, "remove"), {Conflict, list}),
    ],
)
def test_each_shortcut_is_right_whenever_it_answers(model, shortcut, applies, outcomes):
    answers = Counter()
    for events, valid in labelled(model):
        machine = machine_of(model, events)
        verdict = shortcut(machine) if applies is None or applies(events) else None
        answers[type(verdict)] += 1
        if isinstance(verdict, Conflict):
            assert not valid, events
            assert not verdict.reason or clash(machine, set(verdict.suspects), Budget()), events
        elif verdict is not None:
            assert explains(model, events, machine, verdict), events
    assert all(answers[outcome] >= 10 for outcome in outcomes)


def test_appends_keep_their_verdict_when_recast():
    cuts = Counter()
    for events, valid in labelled("kv"):
        machine = machine_of("kv", events)
        if not uses(events, "append"):
            continue
        assert has_order(Prefixes(machine)) == valid, events
        if recast := as_register(machine):
            register, forced = recast
            cuts[forced] += 1
            assert has_order(register) == valid or (valid and not forced), events
    assert min(cuts[True], cuts[False]) >= 10


def appends_and_gets(rng, pieces):
    """Clients of a store that now and then loses an append, repeats one or answers late."""
    events, versions, waiting = [], [""], {}
    for _ in range(rng.randint(8, 28)):
        process = rng.randrange(3)
        if process not in waiting:
            piece = rng.choice(pieces) if rng.random() < 0.6 else None
            events.append(event(process, "invoke", "append" if piece else "get", piece))
            waiting[process] = events[-1], False
            continue
        call, performed = waiting.pop(process)
        if performed:
            events.append({**call, "type": "info" if rng.random() < 0.2 else "ok"})
        elif call["f"] == "append":
            versions.append(versions[-1] + call["value"] * rng.choices([0, 1, 2], [1, 8, 1])[0])
            waiting[process] = call, True
        else:
            text = rng.choice(versions) if rng.random() < 0.1 else versions[-1]
            waiting[process] = {**call, "value": text}, True
    return events


@pytest.mark.parametrize("pieces", ["ab", "abcdef", [",1", ",12", ",123", ",2"]])
def test_spelling_decides_every_history_of_appends_and_gets(pieces):
    rng, verdicts = random.Random(0), Counter()
    for _ in range(COUNT):
        events = appends_and_gets(rng, pieces)
        machine, valid = machine_of("kv", events), is_linearizable("kv", events)
        verdict = decide_by_spelling(machine)
        verdicts[valid] += 1
        assert bool(check(events, "kv")) == valid, events
        if valid:
            assert explains("kv", events, machine, verdict), events
        else:
            assert isinstance(verdict, Conflict), events
            assert not is_linearizable("kv", events_of(events, check(events).excerpt)), events
    assert min(verdicts[True], verdicts[False]) > COUNT / 20
