"""The words of an experiment, and the searches that each protocol ships."""

import json

import pytest

import raftlab
from raftlab.cli import main
from raftlab.nemesis import folders
from raftlab.nemesis.replay import replay

PROTOCOLS = ["raft", "quorum", "primary"]


def eventful(protocol, seed=0, look=lambda lab: None):
    lab = raftlab.Experiment(protocol, nodes=3, seed=seed)
    for act in (
        lambda: lab.promote("n2"),
        lambda: lab.run_until_idle(),
        lambda: lab.write("x", 1, via="n2"),
        lambda: lab.isolate("n3"),
        lambda: lab.tick(2),
        lambda: lab.restart("n1"),
        lambda: lab.converge(),
        lambda: lab.tick(1),
    ):
        act()
        look(lab)
    assert lab.read("x").value == 1
    return lab.finish()


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_an_experiment_is_a_schedule_that_replays(protocol, tmp_path):
    run = eventful(protocol)
    replayed = replay(folders.load(raftlab.save(run, tmp_path)))
    assert (replayed.verdict, replayed.trace_hash()) == ("valid", run.trace_hash())
    assert eventful(protocol, seed=1).trace_hash() != run.trace_hash()


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_probes_change_nothing(protocol):
    def meddle(lab):
        node = lab.probe.node("n2")
        node.draw(10)
        vars(node).clear()
        for found in (lab.probe.views(), lab.probe.in_flight(), lab.probe.observed()):
            found.clear()
        for step in lab.probe.trace():
            step.time = 0

    assert eventful(protocol, look=meddle).trace_hash() == eventful(protocol).trace_hash()


def test_a_partition_cuts_what_was_sent_before_it_and_may_cut_one_way():
    lab = raftlab.Experiment("quorum", nodes=2)
    lab.write("x", 1, via="n1", wait=False)
    lab.run_until(lambda: lab.probe.in_flight("Store"))
    lab.partition("n1", "n2", directed=True)
    lab.write("y", 2, via="n2", wait=False)
    lab.run_until_idle()
    drops = [(step.kind, step.actor, step.reason) for step in lab.probe.trace("drop")]
    assert sorted(drops) == [("Store", "n2", "cut-at-delivery"), ("Stored", "n2", "cut-at-send")]
    assert set(lab.probe.views()["n1"]) == {"x", "y"}


def test_a_crash_loses_a_write_that_the_disk_had_not_finished():
    lab = raftlab.Experiment("primary", nodes=1)
    lab.hold_disk("n1")
    lab.write("x", 1, wait=False)
    lab.run_until_idle()
    assert lab.probe.node("n1").machine.items == {"x": 1}
    lab.restart("n1")
    assert lab.probe.node("n1").machine.items == {}


def test_waiting_has_a_budget():
    lab = raftlab.Experiment("raft")
    with pytest.raises(raftlab.Stalled, match="still busy after 5 steps"):
        lab.tick(10, budget=5)
    with pytest.raises(raftlab.Stalled, match="within 2 beats"):
        lab.run_until(lambda: False, beats=2)
    with pytest.raises(raftlab.Stalled, match="no TimeoutNow from n1 to anyone"):
        lab.deliver("TimeoutNow", sender="n1")


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        (lambda lab: lab.crash("n9"), "unknown node 'n9'"),
        (lambda lab: lab.hold("Apend"), "unknown message 'Apend'"),
        (lambda lab: lab.probe.in_flight("Apend"), "unknown message 'Apend'"),
        (lambda lab: lab.probe.in_flight(receiver="n9"), "unknown node 'n9'"),
        (lambda lab: lab.probe.observed(node="n9"), "unknown node 'n9'"),
        (lambda lab: lab.probe.trace("dorp"), "unknown step 'dorp'; choose from: .*drop"),
        (lambda lab: lab.fire("n1", "nap"), "choose from: election"),
        (lambda lab: lab.restart("leader"), "no name for a node"),
        (lambda lab: lab.write("x", b"raw"), "cannot be replayed"),
        (lambda lab: lab.write("x", {1: 2}), "cannot be replayed"),
        (lambda lab: lab.finish() and lab.tick(), "is finished"),
    ],
)
def test_a_mistake_in_a_script_is_named(mistake, complaint):
    with pytest.raises(raftlab.BadInput, match=complaint):
        mistake(raftlab.Experiment("raft"))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_script_may_change_a_list_that_it_wrote_or_read(protocol, tmp_path):
    lab = raftlab.Experiment(protocol, require=["linearizable"])
    lab.write("x", written := [1])
    written.append(2)
    lab.read("x").value.append(3)
    assert lab.read("x").value == [1]
    assert replay(folders.load(raftlab.save(lab.finish(), tmp_path))).verdict == "valid"


def test_leaving_the_block_fails_if_a_property_broke():
    lab = raftlab.Experiment("quorum", bug="merge-keeps-older")
    with pytest.raises(AssertionError, match="durability"), lab:
        lab.write("x", 1)
        lab.write("x", 2)
        lab.converge()


@pytest.mark.parametrize(
    ("protocol", "scenario", "result"),
    [
        ("quorum", "timestamps", "EXHAUSTED_NO_COUNTEREXAMPLE"),
        ("quorum", "stale-read", "COUNTEREXAMPLE"),
        ("primary", "restart", "EXHAUSTED_NO_COUNTEREXAMPLE"),
        ("primary", "failover", "COUNTEREXAMPLE"),
    ],
)
def test_scenarios(protocol, scenario, result, tmp_path, capsys):
    search = f"explore --protocol {protocol} --scenario {scenario} --json --store"
    with pytest.raises(SystemExit):
        main([*search.split(), str(tmp_path)])
    assert json.loads(capsys.readouterr().out)["result"] == result
