import io
import itertools
import os
import subprocess
import sys
import tempfile

import pytest

from raftlab import ILLEGAL, BadHistory, Model, check
from raftlab.checker import budget

from .oracle import is_linearizable, random_history
from .writing import event, in_turn


@pytest.mark.parametrize(
    ("written", "read", "equal"),
    [
        (42, 42.0, True),
        ({"a": [1], "b": None}, {"b": None, "a": [1.0]}, True),
        (1, True, False),
        (1, "1", False),
        (0, None, False),
        ([1], [True], False),
        ([1, 2], [2, 1], False),
        ({}, [], False),
        (2**70, 2**70 + 1, False),
    ],
)
def test_values_compare_as_json_values_do(written, read, equal):
    assert bool(check(in_turn(("write", written), ("read", read)))) == equal


@pytest.mark.parametrize(
    ("model", "steps"),
    [
        ("register", [("write", [1, 2]), ("read", [1, 2])]),
        (
            "kv",
            [("get", None), ("append", "a"), ("cas", ["a", "b"]), ("delete", None), ("get", "")],
        ),
        ("counter", [("add", 0.1), ("add", 0.2), ("read", 0.3)]),
        ("set", [("add", 1), ("add", True), ("read", [True, 1])]),
        ("mutex", [("acquire", None), ("release", None)]),
        ("queue", [("enqueue", 1), ("dequeue", 1), ("dequeue", None)]),
        ("multi-register", [("txn", [["w", "x", 1], ["r", "y", None]])]),
    ],
)
def test_the_model_is_inferred(model, steps):
    result = check(in_turn(*steps))
    assert (result.model, result.verdict) == (model, "valid")


@pytest.mark.parametrize(
    ("model", "initial", "step"),
    [
        ("register", True, ("read", True)),
        ("kv", "a", ("get", "a")),
        ("counter", 5, ("read", 5)),
        ("set", [1], ("read", [1])),
        ("mutex", True, ("release", None)),
        ("queue", [[1]], ("dequeue", [1])),
        ("multi-register", {"1": 0}, ("txn", [["read", 1, 0]])),
    ],
)
def test_an_initial_state_counts(model, initial, step):
    assert check(in_turn(step), model, initial=initial).verdict == "valid"
    assert check(in_turn(step), model).verdict == "invalid"


@pytest.mark.parametrize(
    ("steps", "options", "cause"),
    [
        ([("read", 1)], {"model": "stack"}, "choose from: register"),
        ([("write", 1)], {"model": "mutex"}, 'line 1: the mutex model has no operation "write"'),
        ([("read", 1)], {"model": "counter", "initial": "a"}, "is a number"),
        ([("put", 1), ("append", "a")], {}, "line 1: a key with appends holds strings"),
        ([("read", 1)], {"model": "set"}, "line 2: a read of a set returns a list"),
        ([("txn", [["x"]])], {}, "line 1: expected"),
        ([], {}, "no events"),
    ],
)
def test_what_a_model_cannot_judge_is_refused(steps, options, cause):
    with pytest.raises(BadHistory, match=cause):
        check(in_turn(*steps), **options)


@pytest.mark.parametrize("as_tuples", [False, True])
def test_keys_are_judged_apart(as_tuples):
    def keyed(last_read):
        events = in_turn(("write", 1), ("read", None), ("cas", [1, 2]), ("read", last_read))
        for key, item in zip("aabbaaaa", events, strict=True):
            item.update({"value": [key, item["value"]]} if as_tuples else {"key": key})
        return events

    assert [op.line for op in check(keyed(2)).order] == [1, 3, 5, 7]
    assert check(keyed(1)).culprit.key == "a"


def test_a_tuples_key_may_be_a_list():
    a, b = ["t", 1], ["t", 2]
    events = in_turn(("write", [a, 1]), ("write", [b, 2]), ("cas", [a, [1, 3]]), ("read", [a, 3]))
    events[-2]["value"] = [a, None]
    assert [op.key for op in check(events).order] == [a, b, a, a]


def test_a_read_called_with_nil_takes_its_key_from_its_answer():
    steps = ("write", ["a", 1]), ("cas", ["a", [1, 2]]), ("write", ["b", 5]), ("read", ["a", 2])
    assert [op.key for op in check(in_turn(*steps)).order] == ["a", "a", "b", "a"]


def test_a_cas_from_nil_to_a_pair_is_no_tuple():
    assert check(in_turn(("cas", [None, [1, 2]]), ("write", [3, 4]))).verdict == "valid"


def test_any_binary_stream_is_read_and_a_text_stream_is_refused():
    with tempfile.NamedTemporaryFile() as stream:
        stream.write(b"0 :invoke :read nil\n0 :ok :read 1\n")
        stream.seek(0)
        assert check(stream).verdict == "invalid"
    with pytest.raises(BadHistory, match="must be binary"):
        check(io.StringIO("0 :invoke :read nil"))


def test_equal_times_overlap():
    def history(read_call):
        write = {"f": "write", "value": 1, "call": 0, "return": 5}
        return [{"f": "read", "result": None, "call": read_call, "return": 9}, write]

    assert check(history(5)).verdict == "valid"
    assert check(history(5.1)).culprit.line == 1
    with pytest.raises(BadHistory, match="line 1: the operation returns before"):
        check(history(10))


def test_a_timed_operation_with_no_return_may_land_late():
    reads = [{"f": "read", "value": v, "call": t, "return": t} for t, v in [(1, None), (2, 7)]]
    assert check([{"f": "write", "value": 7, "call": 0}, *reads]).verdict == "valid"


def test_a_history_with_no_success_says_that_nothing_was_checked():
    result = check(in_turn(("write", 1, "fail"), ("write", 2, "info")))
    assert result.verdict == "valid"
    assert "nothing was checked" in result.message


def test_a_stale_read_is_shown_with_the_write_that_it_saw_and_the_one_that_it_missed():
    noise = [("write", 7), ("read", 7)] * 50
    result = check(in_turn(*noise, ("write", 1), ("read", 1), ("write", 2), ("read", 1), *noise))
    assert [op.line for op in result.excerpt] == [201, 205, 207]
    assert "process 103 read -> 1 (lines 207-208) is impossible" in result.message


def test_a_get_that_misses_one_of_several_equal_appends_is_told_so():
    result = check(in_turn(("append", "a"), ("append", "a"), ("get", "a")))
    assert 'it holds "a" less often than that had been appended' in result.message
    assert [op.line for op in result.core] == [3, 5]


def test_a_read_of_a_failed_write_is_shown_with_it():
    result = check(in_turn(("write", 3, "fail"), ("read", 3)))
    assert [op.outcome for op in result.excerpt] == ["fail", "ok"]


def test_a_write_of_the_present_value_is_not_taken_at_once():
    events = in_turn(("write", 1), ("write", 2), ("read", 1))
    events.insert(2, event(9, "invoke", "write", 1))
    assert check([*events, event(9, "ok", "write", 1)]).verdict == "valid"


def test_info_operations_may_be_observed_through_a_chain():
    steps = ("write", 0), ("cas", [0, 1], "info"), ("cas", [1, 2], "info"), ("read", 2)
    assert len(check(in_turn(*steps)).order) == 4


def test_a_right_hint_needs_no_search():
    events = [event(p, "invoke", "write", p) for p in range(3)]
    events += [event(p, kind, "write", p) for p, kind in enumerate(["ok", "fail", "info"])]
    events += in_turn(("read", 0))
    assert check(events, hint=[1, 2, 0], max_steps=0).verdict == "valid"
    assert check(events, hint=[2], max_steps=0).verdict == "unknown"
    assert check(events, hint=[2]).verdict == "valid"


def queue_step(items, call):
    if call.f == "enqueue":
        items.append(call.value)
        return items
    head = items.pop(0) if items else None
    return items if call.outcome == "info" or head == call.result else ILLEGAL


def test_a_users_model_may_change_its_state_in_place():
    for seed in range(200):
        events = random_history("queue", seed, 8)
        assert bool(check(events, Model([], queue_step))) == is_linearizable("queue", events)


def test_a_users_model_may_span_keys():
    events = in_turn(("enqueue", 1), ("dequeue", 1))
    for key, item in zip("aabb", events, strict=True):
        item["key"] = key
    assert check(events, Model([], queue_step)).verdict == "invalid"
    assert check(events, Model([], queue_step, keyed=False)).verdict == "valid"


def hopeless():
    """Thirty calls whose every order gives another state, and a read that none explains."""
    calls = [event(p, kind, "push", p) for kind in ("invoke", "ok") for p in range(30)]
    model = Model((), lambda s, call: (*s, call.value) if call.f == "push" else ILLEGAL, {"read"})
    return calls + in_turn(("read", 0)), model


def test_each_limit_gives_unknown(monkeypatch):
    assert "steps ran out" in check(*hopeless(), max_steps=5000).message
    seconds = itertools.count(step=0.001)
    monkeypatch.setattr(budget.time, "monotonic", lambda: next(seconds))
    result = check(*hopeless(), timeout=2)
    assert (result.verdict, result.order, result.excerpt) == ("unknown", [], [])
    assert "timeout of 2 s" in result.message
    assert next(seconds) < 2.1
    megabytes = itertools.count(500)
    monkeypatch.setattr(budget, "_resident_mb", lambda: next(megabytes))
    assert "outgrew its 10 MB" in check(*hopeless(), max_memory_mb=10).message


def test_a_hard_key_does_not_hide_a_violation_in_another():
    events, model = hopeless()
    events += [{**item, "key": "easy"} for item in in_turn(("read", 0))]
    assert check(events, model, max_steps=100_000).culprit.key == "easy"


def test_steps_and_messages_do_not_depend_on_the_hash_seed():
    program = """
from oracle import INITIAL, random_history
from raftlab import check
for model in INITIAL:
    for seed in range(60):
        result = check(random_history(model, seed, 40), model, max_steps=3000)
        print(result.steps, result.message)
"""
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", program],
            cwd=os.path.dirname(__file__),
            env={**os.environ, "PYTHONHASHSEED": seed},
        )
        for seed in "12"
    }
    assert len(outputs) == 1
