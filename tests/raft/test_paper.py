"""Raft, section by section: the extended paper, and then Ongaro's thesis.

Every test runs under the whole auditor and the history check as well as its own assertions.
"""

import pytest

from raftlab import Experiment
from raftlab.node.raft.messages import Reconfigure, Transfer

pytestmark = pytest.mark.seeds(3)

BEAT_US = 200_000
AS_IN_THE_PAPER = {"pre_vote": False, "check_quorum": False}


def elect(lab, name):
    lab.promote(name)
    lab.run_until_idle()


def led_by_n1(simulation, nodes=3, **options):
    lab = simulation.experiment("raft", nodes=nodes, options=options)
    elect(lab, "n1")
    assert role(lab, "n1") == "leader"
    return lab


def role(lab, name):
    return lab.probe.node(name).role


def terms(lab, name):
    """Of the entries in the node's log."""
    return [entry.term for entry in lab.probe.node(name).log.entries[1:]]


def write_in_vain(lab, name, count=1):
    """The node appends what it cannot commit, and the clients do not try elsewhere."""
    for number in range(count):
        reply = lab.write("x", f"lost {number}", via=name, wait=False)
        lab.run_until_idle()
        assert reply.outcome is None
        lab.crash(reply.client)


# §5.1 Basics


def test_a_leader_that_meets_a_higher_term_becomes_a_follower(simulation):
    lab = led_by_n1(simulation)
    lab.isolate("n1")
    elect(lab, "n2")
    lab.heal()
    lab.fire("n1", "heartbeat")
    lab.run_until_idle()
    assert (role(lab, "n1"), lab.probe.node("n1").term) == ("follower", 2)


def test_an_append_from_a_past_term_is_rejected(simulation):
    lab = simulation.experiment("raft")
    lab.hold("Append", sender="n1")
    elect(lab, "n1")
    elect(lab, "n2")
    lab.deliver("Append", sender="n1", receiver="n3")
    assert terms(lab, "n3") == [2]
    assert lab.probe.in_flight("Outdated", sender="n3", receiver="n1")


# §5.2 Leader election


def test_timeouts_alone_elect_one_leader_whose_heartbeats_keep_it(simulation):
    lab = simulation.experiment("raft", nodes=5, options=AS_IN_THE_PAPER)
    lab.run_until(lab.probe.leader)
    lab.tick(3)
    elections = lab.probe.observed("elected")
    lab.tick(10)
    assert lab.probe.observed("elected") == elections
    assert {view.leader for view in lab.probe.views().values()} == {elections[-1].node}


def test_a_candidate_needs_a_majority_of_different_voters(simulation):
    lab = simulation.experiment("raft", nodes=5)
    lab.hold("Vote")
    elect(lab, "n1")
    lab.deliver("Vote", sender="n2", duplicate=True)
    lab.deliver("Vote", sender="n2")
    assert role(lab, "n1") == "candidate"
    lab.deliver("Vote", sender="n3")
    assert role(lab, "n1") == "leader"


def test_a_vote_is_not_sent_until_it_is_on_disk(simulation):
    lab = simulation.experiment("raft", nodes=2)
    lab.hold_disk("n2")
    elect(lab, "n1")
    assert lab.probe.node("n2").voted_for == "n1"
    assert role(lab, "n1") == "candidate"
    lab.release()
    lab.run_until_idle()
    assert role(lab, "n1") == "leader"


def vote_twice(lab):
    lab.partition("n1", "n2")
    lab.hold("Append")
    elect(lab, "n1")
    lab.restart("n3")
    elect(lab, "n2")


def test_a_vote_outlives_a_restart(simulation):
    lab = simulation.experiment("raft")
    vote_twice(lab)
    assert [each.details for each in lab.probe.observed("denied", node="n3")] == [(1, "n2")]
    assert (role(lab, "n1"), role(lab, "n2")) == ("leader", "candidate")


def test_a_vote_that_is_not_stored_elects_two_leaders():
    lab = Experiment("raft", bug="lost-vote")
    vote_twice(lab)
    assert (role(lab, "n1"), role(lab, "n2")) == ("leader", "leader")
    assert lab.finish().violation.property == "one-vote-per-term"


def test_a_split_vote_is_settled_in_a_later_term(simulation):
    lab = simulation.experiment("raft", options=AS_IN_THE_PAPER)
    for name in lab.nodes:
        lab.fire(name, "election")
    lab.run_until_idle()
    assert lab.probe.leader() is None
    lab.run_until(lab.probe.leader)
    assert lab.probe.node(lab.probe.leader()).term > 1


def test_a_candidate_yields_to_the_leader_of_its_term(simulation):
    lab = simulation.experiment("raft")
    lab.hold("RequestVote", sender="n2")
    lab.promote("n2")
    elect(lab, "n1")
    loser = lab.probe.node("n2")
    assert (loser.role, loser.term, loser.leader) == ("follower", 1, "n1")


# §5.3 Log replication


def test_a_write_commits_once_a_majority_has_it(simulation):
    lab = led_by_n1(simulation, nodes=5)
    lab.write("x", 1)
    lab.run_until_idle()
    lab.hold("Append")
    write = lab.write("x", 2, wait=False)
    for follower in ("n2", "n3"):
        lab.run_until_idle()
        assert write.outcome is None
        lab.deliver("Append", receiver=follower)
    lab.run_until_idle()
    assert write.outcome == "ok"
    assert len(terms(lab, "n4")) == len(terms(lab, "n1")) - 1


def test_figure_7_logs_that_lack_entries_or_have_extra_ones_come_to_match(simulation):
    lab = led_by_n1(simulation, nodes=5)
    lab.write("x", 1)
    lab.run_until_idle()
    lab.isolate("n1")
    write_in_vain(lab, "n1", 3)
    lab.crash("n5")
    elect(lab, "n2")
    lab.write("x", 2)
    lab.run_until_idle()
    lab.restart("n5")
    assert terms(lab, "n1")[:4] == [1, 1, 1, 1]
    assert terms(lab, "n2")[:4] == [1, 1, 1, 2]
    assert terms(lab, "n5") == [1, 1, 1]
    lab.heal()
    lab.tick(2)
    assert all(terms(lab, name) == terms(lab, "n2") for name in lab.nodes)
    assert [(each.node, *each.details) for each in lab.probe.observed("truncated")] == [("n1", 4)]


def test_a_late_copy_of_an_append_erases_nothing(simulation):
    lab = led_by_n1(simulation)
    lab.hold("Append", receiver="n2")
    lab.write("x", 1)
    lab.deliver("Append", receiver="n2", duplicate=True)
    lab.deliver("Append", receiver="n2", skip=1)
    assert terms(lab, "n2") == [1, 1, 1]
    lab.deliver("Append", receiver="n2")
    assert terms(lab, "n2") == [1, 1, 1]
    assert not lab.probe.observed("truncated")


# §5.4 Safety


def test_a_candidate_that_lacks_a_committed_entry_gets_no_vote(simulation):
    lab = led_by_n1(simulation)
    lab.crash("n3")
    lab.write("x", 1)
    lab.run_until_idle()
    lab.crash("n1")
    lab.restart("n3")
    elect(lab, "n3")
    assert role(lab, "n3") == "candidate"
    elect(lab, "n2")
    assert lab.read("x").value == 1


def figure_8(**settings):
    """Up to (c). The entries are those that each leader appends as it takes office."""
    options = {**AS_IN_THE_PAPER, "append_entries": 1, "appends_in_flight": 1}
    lab = Experiment("raft", nodes=5, options=options, **settings)
    elect(lab, "n1")
    lab.hold("Append")

    # (a) n1 leads term 2, and gets its entry only as far as n2.
    elect(lab, "n1")
    lab.deliver("Append", receiver="n2")
    lab.run_until_idle()
    lab.drop("Append")

    # (b) n1 crashes. n5 wins term 3 by n3 and n4, and has another entry 2.
    lab.crash("n1")
    elect(lab, "n5")
    lab.drop("Append")

    # (c) n5 crashes. n1 wins term 4, and spreads its old entry to a majority.
    lab.crash("n5")
    lab.restart("n1")
    elect(lab, "n1")
    elect(lab, "n1")
    lab.drop("Append", receiver="n5")
    for follower in ("n3", "n3", "n2"):
        lab.deliver("Append", receiver=follower)
        lab.run_until_idle()
    assert [terms(lab, name) for name in ("n1", "n2", "n3")] == [[1, 2, 4], [1, 2, 4], [1, 2]]
    return lab


def test_figure_8d_an_old_entry_on_a_majority_is_not_committed_and_may_be_erased(simulation):
    with figure_8(seed=simulation.seed) as lab:
        assert lab.probe.node("n1").commit < 2
        lab.crash("n1")
        lab.drop("Append")
        lab.release()
        lab.restart("n5")
        elect(lab, "n5")
        elect(lab, "n5")
        lab.restart("n1")
        lab.tick(1)
        assert all(terms(lab, name) == [1, 3, 5] for name in lab.nodes)


def test_figure_8e_an_entry_of_the_current_term_commits_the_old_one_too(simulation):
    with figure_8(seed=simulation.seed) as lab:
        lab.deliver("Append", receiver="n3")
        lab.run_until_idle()
        assert lab.probe.node("n1").commit == 3
        lab.crash("n1")
        lab.restart("n5")
        elect(lab, "n5")
        elect(lab, "n5")
        assert role(lab, "n5") == "candidate"


def test_figure_8_counting_copies_of_an_old_entry_is_caught():
    lab = figure_8(bug="commit-prior-term")
    assert lab.probe.node("n1").commit == 2
    assert lab.finish().violation.property == "leader-completeness"


# §5.5 Crashes


def test_a_committed_write_outlives_a_crash_of_every_node(simulation):
    lab = led_by_n1(simulation)
    assert lab.write("x", 1).outcome == "ok"
    lab.crash(*lab.nodes)
    lab.restart(*lab.nodes)
    assert lab.read("x").value == 1


# §6 Changes of members


def test_a_newcomer_catches_up_before_it_gets_a_vote(simulation):
    lab = led_by_n1(simulation)
    lab.command("n1", Reconfigure(0, add=(("n4", ""),)))
    assert lab.write("x", 1).outcome == "ok"
    assert lab.probe.node("n1").configuration.learners == ("n4",)
    lab.restart("n4")
    lab.tick(2)
    assert lab.probe.node("n1").configuration.voters == ("n1", "n2", "n3", "n4")
    assert lab.probe.node("n4").machine.items == {"x": 1}


@pytest.mark.parametrize("unheard", [["n2"], ["n3", "n4", "n5"]], ids=["new", "old"])
def test_a_joint_configuration_needs_a_majority_of_each_side(simulation, unheard):
    lab = led_by_n1(simulation, nodes=5)
    for name in unheard:
        lab.hold(sender=name)
    lab.command("n1", Reconfigure(0, remove=("n3", "n4", "n5")))
    lab.run_until_idle()
    leader = lab.probe.node("n1")
    assert leader.configuration.groups() == (("n1", "n2"), lab.nodes, ())
    assert leader.commit == leader.log.last_index - 1
    lab.release()
    lab.run_until_idle()
    assert lab.probe.node("n1").configuration.groups() == (("n1", "n2"), (), ())


def test_the_next_leader_finishes_a_change(simulation):
    lab = led_by_n1(simulation, nodes=4)
    lab.hold("AppendAck")
    lab.command("n1", Reconfigure(0, remove=("n4",)))
    lab.run_until_idle()
    lab.crash("n1")
    lab.release()
    assert lab.probe.node("n2").configuration.outgoing
    elect(lab, "n2")
    assert lab.probe.node("n2").configuration.groups() == (("n1", "n2", "n3"), (), ())


def test_a_leader_that_removes_itself_steps_down_once_that_is_committed(simulation):
    lab = led_by_n1(simulation)
    lab.command("n1", Reconfigure(0, remove=("n1",)))
    assert role(lab, "n1") == "leader"
    lab.run_until_idle()
    assert role(lab, "n1") == "follower"
    lab.crash("n1")
    assert lab.write("x", 1).outcome == "ok"


# §7 Snapshots

SMALL_SNAPSHOTS = {"snapshot_bytes": 600, "part_bytes": 60}


def test_a_node_restarts_from_its_snapshot(simulation):
    lab = led_by_n1(simulation, nodes=1, **SMALL_SNAPSHOTS)
    for number in range(10):
        lab.write(f"k{number}", number)
    lab.run_until_idle()
    lab.restart("n1")
    assert lab.probe.node("n1").log.base > 0
    assert [lab.read(f"k{number}").value for number in range(10)] == list(range(10))


def test_a_follower_that_is_far_behind_gets_a_snapshot_in_parts(simulation):
    lab = led_by_n1(simulation, **SMALL_SNAPSHOTS)
    lab.crash("n3")
    for number in range(12):
        lab.write(f"k{number}", number)
    lab.restart("n3")
    lab.tick(2)
    assert [each.node for each in lab.probe.observed("installed")] == ["n3"]
    assert len(lab.probe.trace("deliver", node="n3", kind="SnapshotPart")) > 1
    assert lab.probe.node("n3").machine.items == {f"k{number}": number for number in range(12)}


# §8 Clients


def test_a_follower_sends_a_client_to_the_leader(simulation):
    lab = led_by_n1(simulation)
    assert lab.write("x", 1, via="n3").outcome == "ok"
    assert [step.sender for step in lab.probe.trace("deliver", kind="Redirect")] == ["n3"]


def test_a_retry_after_a_failover_runs_once(simulation):
    lab = simulation.experiment("raft", workload="counter")
    elect(lab, "n1")
    lab.hold("Answer", sender="n1")
    add = lab.perform(["add", "x", 5], wait=False)
    lab.run_until_idle()
    lab.crash("n1")
    lab.drop("Answer")
    lab.run_until(lambda: add.outcome)
    assert (add.outcome, add.value, lab.read("x").value) == ("ok", 5, 5)
    assert lab.probe.observed("deduplicated")


def test_a_deposed_leader_answers_no_read(simulation):
    lab = led_by_n1(simulation, **AS_IN_THE_PAPER)
    lab.write("x", "old")
    lab.isolate("n1")
    elect(lab, "n2")
    lab.write("x", "new")
    read = lab.read("x", via="n1", wait=False)
    lab.tick(2)
    assert (role(lab, "n1"), read.outcome) == ("leader", None)
    lab.heal()
    lab.run_until(lambda: read.outcome)
    assert read.value == "new"


def test_a_new_leader_answers_no_read_until_it_has_committed(simulation):
    lab = led_by_n1(simulation)
    lab.write("x", 1)
    lab.run_until_idle()
    lab.hold("Append", sender="n2")
    elect(lab, "n2")
    read = lab.read("x", wait=False)
    lab.run_until_idle()
    assert (role(lab, "n2"), read.outcome) == ("leader", None)
    lab.release()
    lab.run_until_idle()
    assert read.value == 1


# Thesis §3.10 Leadership transfer


def test_the_successor_catches_up_before_it_is_told_to_stand(simulation):
    lab = led_by_n1(simulation)
    lab.hold("Append", receiver="n2")
    lab.write("x", 1)
    lab.command("n1", Transfer(0, "n2"))
    lab.run_until_idle()
    assert role(lab, "n1") == "leader"
    lab.release()
    lab.run_until_idle()
    assert (role(lab, "n1"), role(lab, "n2")) == ("follower", "leader")


def test_a_transfer_to_a_dead_node_is_given_up(simulation):
    lab = led_by_n1(simulation)
    lab.crash("n2")
    lab.command("n1", Transfer(0, "n2"))
    assert lab.write("x", 1).outcome == "ok"
    assert lab.probe.observed("transfer-abandoned", node="n1")


# Thesis §6.2 Check-quorum


@pytest.mark.parametrize(("check_quorum", "steps_down"), [(True, True), (False, False)])
def test_a_leader_that_hears_no_majority_steps_down(simulation, check_quorum, steps_down):
    lab = led_by_n1(simulation, check_quorum=check_quorum)
    lab.partition(["n2", "n3"], "n1", directed=True)
    lab.tick(8)
    assert (role(lab, "n1") != "leader") is steps_down
    assert (lab.probe.leader() != "n1") is steps_down


# Thesis §6.3 Sessions


def test_a_retry_that_outlives_its_session_is_not_run_again(simulation):
    lab = simulation.experiment("raft", workload="counter", options={"session_us": BEAT_US})
    elect(lab, "n1")
    lab.hold("Answer", receiver=lab.read("x").client)
    add = lab.perform(["add", "x", 5], wait=False)
    lab.run_until(lambda: add.outcome)
    assert add.outcome == "info"
    assert {each.node for each in lab.probe.observed("write-outlived-session")} >= {"n1"}
    lab.release()
    lab.tick(1)
    assert {each.node for each in lab.probe.observed("session-expired")} == set(lab.nodes)
    assert lab.read("x").value == 5


# Thesis §9.6 Pre-vote


@pytest.mark.parametrize(("pre_vote", "disturbs"), [(True, False), (False, True)])
def test_a_node_that_rejoins_leaves_the_leader_be(simulation, pre_vote, disturbs):
    lab = led_by_n1(simulation, pre_vote=pre_vote)
    lab.isolate("n3")
    lab.tick(10)
    assert (lab.probe.node("n3").term > 1) is disturbs
    lab.heal()
    lab.tick(5)
    assert bool(lab.probe.observed("deposed", node="n1")) is disturbs
