"""Keys tell apart exactly what code could, and copies keep all of it."""

import threading
from collections import Counter, OrderedDict, deque
from dataclasses import dataclass
from random import Random

import attrs
import msgspec
import pytest

from raftlab.nemesis.explore.keys import Unkeyable, key_of
from raftlab.nemesis.explore.shelf import Shelf
from raftlab.node.contract import Node
from raftlab.node.raft.messages import PreVote, Vote
from raftlab.node.raft.server import Raft


@attrs.define
class Slotted:
    value: object


@dataclass
class Plain:
    value: object


class Changeable(msgspec.Struct):
    value: object


def distinct_values():
    shared = []
    return [
        *(None, 0, False, 0.0, 1, True, 2**80, "", b"", "1", "\udc80", (), [], {}, set()),
        *(frozenset(), [1, 2], [2, 1], (1, 2), {1, 2}, [[1], 2], [1, [2]], {1: 2}, {2: 1}),
        *({"a": 1, "b": 2}, {"b": 2, "a": 1}, OrderedDict(a=1, b=2), Counter(a=1, b=2)),
        *(deque([1]), deque([1], maxlen=1), bytearray(b"1"), Random(1), Random(2)),
        *(Vote(1, True), PreVote(1, True), Vote(1, False), [shared, shared], [[], []]),
        *(kind(value) for kind in (Slotted, Plain, Changeable) for value in ([1], [2])),
        *(len, max, lambda: 1, lambda: 2),
    ]


def test_keys_are_equal_only_for_equal_values():
    keys = list(map(key_of, distinct_values()))
    assert len(set(keys)) == len(keys)
    assert keys == list(map(key_of, distinct_values()))


def test_a_copy_has_the_key_of_its_original():
    shelf, values = Shelf(), distinct_values()
    numbers = [shelf.number(value) for value in values]
    assert [key_of(shelf.thaw(number)) for number in numbers] == list(map(key_of, values))


def test_order_does_not_count_in_sets_or_if_asked_in_dicts():
    assert list({0, 8}) != list({8, 0})
    assert key_of([{0, 8}, {(1, "a"), None}]) == key_of([{8, 0}, {None, (1, "a")}])
    assert key_of({"a": 1, 2: 2}, False) == key_of({2: 2, "a": 1}, False)
    assert key_of(OrderedDict(a=1, b=2), False) != key_of(OrderedDict(b=2, a=1), False)


def test_every_field_of_a_node_counts_but_the_hosts():
    def fresh():
        return Raft("n1", ["n1"], {})

    for name in {*vars(fresh()), *Node.HOST_FIELDS, "added_later"}:
        node = fresh()
        setattr(node, name, "changed")
        assert (key_of(node) == key_of(fresh())) == (name in Node.HOST_FIELDS), name


def test_a_copied_continuation_calls_the_copy():
    node = Node("n1", ["n1"], {})
    node.persist()
    waiting_for_nothing = key_of(node)
    node.when_durable(node.send, "n2", Vote(1, True))
    assert key_of(node) != waiting_for_nothing
    twin = Shelf().copy(node)
    twin.effects = type(node.effects)()
    twin.confirm([None])
    assert (twin.effects.sends, node.effects.sends) == ([("n2", Vote(1, True))], [])


def test_what_cannot_be_compared_is_refused_by_name():
    node = Node("n1", ["n1"], {})
    for value in (threading.Lock(), (n for n in ()), lambda: node, lambda seen=node: seen):
        node.odd = {"deep": [value]}
        with pytest.raises(Unkeyable, match=r"Node\.odd, which holds"):
            key_of(node)
