"""The leaderless store: what it promises, where that ends, and its planted bugs."""

from random import Random

import attrs
import pytest

import raftlab
from raftlab.nemesis.protocols.quorum import PROTOCOL
from raftlab.node.quorum.coordinator import QuorumStore
from raftlab.node.quorum.merkle import ROOT, MerkleTree
from raftlab.node.quorum.messages import Version

MINORITY, MAJORITY = ["n1", "n2"], ["n3", "n4", "n5"]


def held(lab, key="x"):
    return {name: view.get(key, [None])[0] for name, view in lab.probe.views().items()}


def write_on_both_sides(lab, random):
    assert lab.write("x", "first", via=random.choice(lab.nodes)).outcome == "ok"
    lab.run_until_idle()
    lab.partition(MINORITY, MAJORITY)
    sides = [("minority", MINORITY, "info"), ("majority", MAJORITY, "ok")]
    random.shuffle(sides)
    for value, side, outcome in sides:
        assert lab.write("x", value, via=random.choice(side)).outcome == outcome
    lab.tick(1)
    return sides[-1][0]


@pytest.mark.seeds(500)
def test_two_sides_of_a_partition_differ_and_then_converge(simulation):
    lab = simulation.experiment("quorum")
    last = write_on_both_sides(lab, Random(simulation.seed))
    assert held(lab) == dict.fromkeys(MINORITY, "minority") | dict.fromkeys(MAJORITY, "majority")
    lab.converge()
    # The write that was never acknowledged may win, but only by being the later one.
    assert held(lab) == dict.fromkeys(lab.nodes, last)


@pytest.mark.parametrize(
    ("bug", "broken"), [("merge-adds-values", "convergence"), ("merge-keeps-older", "durability")]
)
def test_each_bug_is_caught_by_the_experiment_and_by_a_campaign(bug, broken):
    lab = raftlab.Experiment("quorum", bug=bug)
    write_on_both_sides(lab, Random(0))
    lab.converge()
    assert bool(lab.probe.trace("deadline")) is (broken == "convergence")
    assert lab.finish().violation.property == broken
    assert raftlab.campaign("quorum", bug=bug, runs=50).run.violation.property == broken


def test_a_campaign_finds_nothing_that_is_promised():
    outcome = raftlab.campaign(PROTOCOL, runs=40)
    assert outcome.verdict == "valid"
    assert outcome.run.plan.protocol == "quorum"


def test_a_campaign_finds_that_it_is_not_linearizable():
    violation = raftlab.campaign("quorum", require=["linearizable"], runs=500).run.violation
    assert violation.property == "linearizable"


def test_a_read_can_go_back_on_an_earlier_read():
    lab = raftlab.Experiment("quorum", require=["linearizable"])
    lab.hold("Store")
    lab.hold("Repair")
    lab.write("x", "new", via="n1", wait=False)
    lab.run_until_idle()
    assert lab.read("x", via="n1").value == "new"
    lab.isolate("n1")
    assert lab.read("x", via="n5").value is None
    assert lab.finish().violation.property == "linearizable"


def test_a_read_repairs_the_stale_replicas_that_answered():
    with raftlab.Experiment("quorum", nodes=3, options={"r": 3}) as lab:
        lab.isolate("n3")
        lab.write("x", 1)
        lab.heal()
        assert held(lab)["n3"] is None
        assert lab.read("x").value == 1
        lab.run_until_idle()
        assert held(lab)["n3"] == 1
        assert not lab.probe.trace("timer")


def test_gossip_sends_only_the_buckets_that_differ():
    with raftlab.Experiment("quorum", nodes=2, options={"w": 1}) as lab:
        for number in range(60):
            lab.write(f"k{number}", number)
        lab.run_until_idle()
        lab.isolate("n2")
        lab.write("x", 1)
        lab.heal()
        lab.hold("Exchange")
        lab.run_until(lambda: lab.probe.in_flight("Exchange"))
        assert len(lab.probe.in_flight("Exchange")[0].message.versions) <= 4
        lab.release()
        lab.run_until_idle()
        assert held(lab) == {"n1": 1, "n2": 1}


def test_a_tree_depends_on_what_it_holds_and_not_on_how_it_came_to():
    direct, roundabout = MerkleTree(), MerkleTree()
    for key in "abc":
        direct.put(key, Version(2, "n1", key))
    for key in "cba":
        roundabout.put(key, Version(1, "n2", None))
        assert roundabout.hash_at(ROOT) != direct.hash_at(ROOT)
        roundabout.put(key, Version(2, "n1", key))
    assert roundabout == direct


class TrustsItsClock(QuorumStore):
    def _next_time(self, key):
        return self.now


def test_a_coordinator_that_trusts_its_clock_is_caught():
    trusting = attrs.evolve(PROTOCOL, server=TrustsItsClock, promises=["unique-timestamps"])
    violation = raftlab.campaign(trusting, nemesis="clock", runs=100).run.violation
    assert violation.property == "unique-timestamps"


def test_a_command_that_it_lacks_fails():
    assert raftlab.Experiment("quorum").perform(["cas", "x", 1, 2]).outcome == "fail"


@pytest.mark.parametrize("options", [{"w": 6}, {"r": 0}, {"w": "all"}, {"quorum": 3}])
def test_impossible_options_are_refused(options):
    with pytest.raises(raftlab.BadInput, match="quorum refuses the options"):
        raftlab.campaign("quorum", options=options)


def test_a_bug_of_another_protocol_names_that_protocol():
    with pytest.raises(raftlab.BadInput, match="add --protocol quorum"):
        raftlab.campaign(bug="merge-adds-values")


def test_rounds_that_take_no_time_are_refused(cli):
    code, _, complaint = cli("run", "--protocol", "quorum", "--option", "round_us=0")
    assert code == 254 and "round_us" in complaint
