"""The tuned search against the plain one, and its budgets."""

from pathlib import Path

import attrs
import pytest

from raftlab.nemesis.explore.origin import from_run, from_scenario
from raftlab.nemesis.explore.search import Limits, Search
from raftlab.nemesis.plan import Choices
from raftlab.nemesis.protocols.raft.scenarios import SCENARIOS
from raftlab.nemesis.run import simulate
from raftlab.nemesis.scenario import DEFAULT, Scenario, always
from raftlab.nemesis.schedule import Schedule
from raftlab.transport.errors import BadInput

from .plain import plain_search

CELL = f"{Path(__file__).with_name('toys.py')}:CELL"
ELECTION = SCENARIOS["election"]
ENDLESS = attrs.evolve(SCENARIOS["replication"], timeouts=9, may_deliver=always)


def assert_same_states(origin, depth):
    search = Search(origin, Limits(depth=depth))
    finding = search.run()
    assert finding.result.endswith(("NO_COUNTEREXAMPLE", "WITHIN_DEPTH"))
    assert finding.visited > 20
    assert plain_search(origin, search.space, depth) == search.parents.keys()


@pytest.mark.parametrize(
    ("scenario", "depth"),
    [
        (ELECTION, None),
        (attrs.evolve(ELECTION, slow_disks=True, duplicates=1), 5),
        (SCENARIOS["replication"], 4),
        (SCENARIOS["reads"], 4),
        (SCENARIOS["snapshot"], 4),
        (attrs.evolve(SCENARIOS["snapshot"], slow_disks=True), 4),
        (SCENARIOS["membership"], 3),
    ],
)
def test_the_plain_search_reaches_the_same_states(scenario, depth):
    assert_same_states(from_scenario(Choices(), scenario), depth)


def test_both_pass_through_violations_that_are_not_sought():
    origin = from_scenario(Choices(bug="lost-vote"), ELECTION, ["election-safety"])
    assert_same_states(origin, 6)


def test_both_agree_on_a_users_protocol_under_the_default_scenario():
    scenario = attrs.evolve(DEFAULT, duplicates=1, slow_disks=True)
    assert_same_states(from_scenario(Choices(protocol=CELL, bug="Gambler"), scenario), None)


def test_both_agree_from_the_middle_of_a_run():
    run = simulate(Choices(nodes=3, concurrency=2, time_limit=0.5).draw(1))
    origin = from_run(Schedule(run.plan, run.steps), 60, Scenario(timeouts=1, crashes=1))
    assert_same_states(origin, 2)


def test_a_limit_that_the_states_just_fit_is_not_spent():
    origin = from_scenario(Choices(), ELECTION)
    states = Search(origin).run().visited
    assert Search(origin, Limits(states=states)).run().result == "EXHAUSTED_NO_COUNTEREXAMPLE"
    assert Search(origin, Limits(states=states - 1)).run().result == "UNKNOWN"


@pytest.mark.parametrize(
    ("limits", "doubt"), [(Limits(memory_mb=0.1), "memory"), (Limits(seconds=1e-9), "timeout")]
)
def test_a_spent_budget_is_unknown(limits, doubt):
    finding = Search(from_scenario(Choices(), ENDLESS), limits).run()
    assert finding.result == "UNKNOWN"
    assert doubt in finding.doubt


def test_an_interrupt_is_unknown_and_keeps_the_counts():
    def interrupt(visited):
        if visited > 100:
            raise KeyboardInterrupt

    finding = Search(from_scenario(Choices(), ENDLESS)).run(interrupt)
    assert (finding.result, finding.doubt) == ("UNKNOWN", "interrupted")
    assert finding.visited > 100


@pytest.mark.parametrize(
    ("bounds", "complaint"),
    [
        ({"nodes": 0}, "nodes must be from 1"),
        ({"workload": "queue"}, "unknown raft workload"),
        ({"crashes": {"n9": 1}}, "unknown node to crash 'n9'"),
        ({"timeouts": {"n9": 1}}, "unknown node to time out 'n9'"),
        ({"timeouts": {"n9 election": 1}}, "unknown node to time out 'n9'"),
        ({"timeouts": -1}, "whole number"),
        ({"operations": {"n1": ["read"]}}, "clients are c1"),
        ({"operations": {"c1": ["get"]}}, "the operation 'get' is not"),
        ({"commands": [("n9", None)]}, "unknown node in the scenario"),
        ({"prelude": lambda script: script.time_out("n1", "tea")}, "no timer 'tea'"),
        ({"prelude": lambda script: script.tea()}, "prelude raised AttributeError"),
        ({"may_deliver": lambda message: True}, "may_deliver raised TypeError"),
        ({"may_time_out": lambda node, timer: node.tea}, "may_time_out raised AttributeError"),
    ],
)
def test_a_wrong_scenario_is_refused(bounds, complaint):
    with pytest.raises(BadInput, match=complaint):
        Search(from_scenario(Choices(), attrs.evolve(ELECTION, **bounds))).run()
