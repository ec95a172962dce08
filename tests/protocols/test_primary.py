"""Primary-backup: it converges, and loses what a crashed primary had not shipped."""

import runpy
from pathlib import Path

import raftlab
from raftlab.transport import steps

EXAMPLE = Path(__file__).parents[2] / "examples" / "failover.py"


def acknowledge_unshipped(**settings):
    lab = raftlab.Experiment("primary", **settings)
    lab.run_until_idle()
    lab.hold("Ship", sender="n1")
    assert lab.write("x", 1).outcome == "ok"
    return lab


def test_a_campaign_finds_nothing_that_is_promised():
    assert raftlab.campaign("primary", runs=60).verdict == "valid"


def test_the_story_of_a_lost_write_has_a_crash_after_the_acknowledgement():
    faults = "promote,partition,delay"
    found = raftlab.campaign("primary", require=["durability"], nemesis=faults, runs=500).run
    run = raftlab.shrunk(found, budget_seconds=3)
    assert run.violation.property == "durability"
    primary = run.violation.message.split()[0]
    acknowledged = min(
        index for index, node, seen in run.judge.log if (node, seen[0]) == (primary, "acknowledged")
    )
    assert any(type(s) is steps.Crash and s.actor == primary for s in run.steps[acknowledged:])


def test_what_a_past_generation_shipped_is_rejected():
    lab = acknowledge_unshipped(require=["durability"])
    lab.crash("n1")
    lab.promote("n2")
    lab.run_until_idle()
    lab.deliver("Ship", sender="n1", receiver="n3")
    assert [each.node for each in lab.probe.observed("rejected")] == ["n3"]
    lab.converge()
    assert lab.read("x").value is None
    assert lab.finish().violation.property == "durability"


def test_a_deposed_primary_that_lives_hands_its_writes_back():
    with acknowledge_unshipped(require=["durability"]) as lab:
        lab.promote("n2")
        lab.converge()
        assert lab.probe.observed("handed-back", node="n1")
        assert lab.read("x", via="n2").value == 1


def test_two_promotions_to_one_generation_leave_one_primary():
    with raftlab.Experiment("primary") as lab:
        lab.promote("n2")
        lab.promote("n3")
        lab.converge()
        assert {view.reign.primary for view in lab.probe.views().values()} == {"n3"}


def test_the_example_shows_one_failover_on_three_protocols(capsys):
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    header, *rows = capsys.readouterr().out.splitlines()
    table = {" ".join(row.split()[:-3]): row.split()[-3:] for row in rows}
    assert header.split() == ["raft", "quorum", "primary"]
    assert table["write of blue"] == ["ok", "ok", "ok"]
    assert table["read after the failover"] == ["blue", "blue", "red"]
    assert table["broken property"] == ["none", "none", "durability"]
