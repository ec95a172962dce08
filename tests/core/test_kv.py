import pytest

from raftlab.node.kv import MAX_APPENDED_BYTES, MAX_KEY_LENGTH, KeyValue
from raftlab.node.machine import BrokenMachine
from raftlab.node.raft.sessions import run_commands
from raftlab.node.values import MAX_COMMAND_BYTES, MAX_COMMAND_DEPTH, pack, unpack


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
        {0: "put", 1: "text", 2: "y"},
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


@pytest.mark.parametrize("wrap", [lambda value: [value], lambda value: {"k": value}])
@pytest.mark.parametrize("excess", [0, 1, 700])
def test_nesting_is_limited_before_it_can_exhaust_the_stack(wrap, excess):
    value = 1
    for _ in range(MAX_COMMAND_DEPTH - 1 + excess):
        value = wrap(value)
    put, cas = run(KeyValue(), ["put", "k", value], ["cas", "k", value, 0])
    assert (put[0], cas[0]) == (("fail", "fail") if excess else ("ok", "ok"))


@pytest.mark.parametrize("data", [b"", b"\xc1", b"\x01\x02", b"\xa1\xff", b"\x81\x80\x01"])
def test_a_command_that_cannot_be_unpacked_did_not_happen(data):
    assert unpack(run_commands(pytest.fail, [data])[0])[0] == "fail"


@pytest.mark.parametrize("exit", [SystemExit, GeneratorExit])
def test_an_exit_is_a_result_but_a_lack_of_memory_stops_the_replica(exit):
    def apply(command):
        raise exit if command else MemoryError

    assert unpack(run_commands(apply, [pack(True)])[0])[0] == "info"
    with pytest.raises(BrokenMachine, match="out of memory"):
        run_commands(apply, [pack(False)])


def test_one_packing_may_interrupt_another():
    class Interrupted(dict):  # as when another thread gets its turn
        def items(self):
            pack("another command")
            return super().items()

    assert unpack(pack(["put", Interrupted(a=1)])) == ["put", {"a": 1}]
