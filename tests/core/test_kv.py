import pytest

from raftlab.node.kv import MAX_APPENDED_BYTES, MAX_KEY_LENGTH, KeyValue
from raftlab.node.raft.sessions import run_commands
from raftlab.node.values import MAX_COMMAND_BYTES, pack, unpack


def run(machine, *commands):
    return [tuple(unpack(r)) for r in run_commands(machine.apply, list(map(pack, commands)))]


def test_each_command():
    script = [
        (["get", "a"], None),
        (["cas", "a", None, "x"], True),
        (["append", "a", "y"], None),
        (["cas", "a", "x", "z"], False),
        (["get", "a"], "xy"),
        (["delete", "a"], True),
        (["delete", "a"], False),
        (["add", "a", 2], 2),
        (["add", "a", -5], -3),
        (["put", b"a", {"k": [1]}], None),
        (["get", b"a"], {"k": [1]}),
    ]
    assert run(KeyValue(), *(c for c, _ in script)) == [("ok", result) for _, result in script]


@pytest.mark.parametrize(
    ("stored", "expected", "matches"),
    [(1, True, False), (1, 1.0, True), ([{"a": 0}], [{"a": False}], False), ("1", 1, False)],
)
def test_cas_compares_as_json_does(stored, expected, matches):
    assert run(KeyValue(), ["put", "k", stored], ["cas", "k", expected, 0])[1] == ("ok", matches)


@pytest.mark.parametrize(
    "command",
    [
        None,
        [],
        ["drop", "text"],
        ["put", "text"],
        ["put", ["list"], 1],
        ["put", "k" * (MAX_KEY_LENGTH + 1), 1],
        ["add", "text", 1],
        ["add", "number", 1 << 62],
        ["append", "number", "x"],
        ["append", "text", b"x"],
        ["append", "text", "x" * MAX_APPENDED_BYTES],
    ],
    ids=lambda command: str(command)[:30],
)
def test_a_refused_command_changes_nothing(command):
    machine = KeyValue()
    machine.restore({"text": "x", "number": 1 << 62})
    assert run(machine, command)[0][0] == "fail"
    assert machine.snapshot() == {"text": "x", "number": 1 << 62}


def test_a_large_answer_stops_short_and_leaves_the_rest_undone():
    machine = KeyValue()
    machine.put("big", b"x" * (MAX_COMMAND_BYTES // 2))
    assert len(run(machine, ["get", "big"], ["get", "big"], ["put", "late", 1])) == 2
    assert machine.get("late") is None
