"""Each of Raft's oracles, turned red by the least story that breaks it."""

import pytest

from raftlab.checker.invariants import PROPERTIES, RaftAuditor
from raftlab.checker.violation import handler_name
from raftlab.node.raft.messages import Entry, SnapshotHead
from raftlab.node.raft.quorum import Configuration

NODES = ("n1", "n2", "n3")


def head(index=0, term=0):
    return SnapshotHead(index, Entry(term, 0, 0), Configuration(NODES))


def start(node, term=0, entries=()):
    return [(node, "recovered", term, head(), entries), (node, "configured", 0, 0, NODES, (), ())]


def elect(leader, term, voter):
    votes = [
        (n, *event) for n in (leader, voter) for event in (("term", term), ("voted", term, leader))
    ]
    return [*votes, (leader, "elected", term)]


def store(index, term, *nodes, time_us=0):
    entries = [Entry(term, time_us, 0)]
    return [(n, *e) for n in nodes for e in (("appended", index, entries), ("acknowledged", index))]


LED = [*start("n1"), *start("n2"), *start("n3"), *elect("n1", 1, "n2")]
COMMITTED = [*LED, *store(1, 1, "n1", "n2"), ("n1", "committed", 1), ("n1", "applied", 1)]
FIGURE_8 = [
    *LED,
    *store(1, 1, "n1"),
    *elect("n3", 2, "n2"),
    *store(1, 2, "n3"),
    *elect("n1", 3, "n2"),
    *store(1, 1, "n2"),
]

BREACHES = [
    ("one-vote-per-term", [*LED, *start("n2", 1), ("n2", "voted", 1, "n3")]),
    ("election-safety", [*LED, *elect("n3", 1, "n2")]),
    ("election-quorum", [*LED, *elect("n3", 2, "n3")]),
    ("log-matching", [*COMMITTED, *store(1, 1, "n3", time_us=7)]),
    ("acknowledgement", [*COMMITTED, ("n1", "counting", 0, [("n3", 1, 0)])]),
    ("acknowledgement", [*COMMITTED, ("n1", "counting", 2, [("n2", 1, 3)])]),
    ("acknowledgement", [*COMMITTED, *elect("n1", 2, "n2"), ("n1", "counting", 0, [("n2", 1, 0)])]),
    ("acknowledgement", [*FIGURE_8, ("n3", "term", 3), ("n3", "acknowledged", 1)]),
    ("leader-completeness", [*COMMITTED, *elect("n3", 2, "n2")]),
    ("leader-completeness", [*FIGURE_8, ("n1", "committed", 1)]),
    ("quorum-overlap", [*LED, *store(1, 1, "n1"), ("n1", "configured", 1, 1, ("n1",), (), ())]),
    ("state-machine-safety", [*COMMITTED, *store(1, 2, "n3"), ("n3", "committed", 1)]),
    ("state-machine-safety", [*COMMITTED, ("n3", "committed", 1)]),
    ("state-machine-safety", [*COMMITTED, ("n2", "applied", 1)]),
    ("state-machine-safety", [*COMMITTED, ("n1", "state", 1, 5), ("n2", "state", 1, 6)]),
    ("state-machine-safety", [*COMMITTED, ("n3", "installed", head(1, 2), ())]),
    ("monotonicity", [*LED, ("n2", "term", 0)]),
    ("monotonicity", [*LED, ("n2", "following", "n1", 1, None)]),
    ("monotonicity", [*COMMITTED, ("n1", "committed", 0)]),
    ("durability", [*COMMITTED, *start("n2", 1)]),
    ("durability", [*COMMITTED, ("n2", "truncated", 1)]),
    ("durability", [*LED, ("n2", "acknowledged", 1)]),
    ("durability", [*COMMITTED, ("n3", "fell-short", 0, 1)]),
    ("durability", [*LED, *store(1, 1, "n1"), ("n1", "committed", 1)]),
    ("exactly-once", [("n1", "executed", 1, 1, 5), ("n2", "executed", 1, 1, 6)]),
    ("exactly-once", [("c1", "submitted", 1, 1, [9]), ("c1", "completed", 9, "ok")]),
]


def broken(story):
    auditor = RaftAuditor(NODES)
    for node, kind, *details in story:
        getattr(auditor, handler_name(kind))(node, *details)
    return {violation.property for violation in auditor.violations}


@pytest.mark.parametrize(("property", "story"), BREACHES)
def test_the_oracle_turns_red(property, story):
    assert property in broken(story)


def test_every_property_has_such_a_story():
    assert {property for property, _ in BREACHES} == set(PROPERTIES)


@pytest.mark.parametrize(
    "story",
    [
        [*COMMITTED, *start("n2", 1, [Entry(1, 0, 0)]), ("n2", "voted", 1, "n1")],
        [*COMMITTED, ("n3", "installed", head(1, 1), ())],
        [*COMMITTED, ("n2", "term", 2), ("n1", "counting", 2, [("n2", 1, 2), ("n3", 0, 0)])],
        [*FIGURE_8, *store(2, 3, "n1", "n2"), ("n1", "committed", 2)],
    ],
)
def test_sound_stories_pass(story):
    assert broken(story) == set()


@pytest.mark.parametrize(("kept", "expected"), [(24, set()), (23, {"quorum-overlap"})])
def test_overlap_is_judged_for_the_largest_cluster(kept, expected):
    nodes = tuple(f"n{number}" for number in range(1, 26))
    story = [
        *(event for node in nodes for event in start(node)),
        *((node, "configured", 0, 0, nodes, (), ()) for node in nodes),
        *(event for voter in nodes[1:-1] for event in elect("n1", 1, voter)[:-1]),
        ("n1", "elected", 1),
        *store(1, 1, "n1"),
        ("n1", "configured", 1, 1, nodes[:kept], (), ()),
    ]
    assert broken(story) == expected
