"""Stories."""

from raftlab import Confirm, Crash, Deliver, Plan, Schedule, Start, Timer, follow
from raftlab.nemesis.story import tell
from raftlab.nemesis.wording import with_fields
from raftlab.node.raft.messages import Read
from raftlab.transport.steps import Drop, Flush, Heal, Probe


def test_a_lost_vote_reads_as_a_story():
    plan = Plan(protocol="raft", bug="lost-vote", options={"pre_vote": False})
    steps = [
        *(Start(0, "n1"), Start(0, "n2"), Timer(0, "n1", "election"), Confirm(0, "n1")),
        *(Timer(0, "n2", "election"), Confirm(0, "n2"), Crash(0, "n1"), Start(0, "n1")),
        *(Deliver(0, "n1", "n2", "RequestVote", (1,), 1), Confirm(0, "n1")),
    ]
    lines = tell(follow(Schedule(plan, steps)).run)
    assert [line.steps for line in lines] == [(0, 1), (2, 3), (4, 5), (6,), (7,), (8, 9)]
    assert str(lines[0]) == "  1. n1 and n2 start."
    assert lines[1].text.endswith("votes for n1 in term 1. Its RequestVote never reaches n2.")
    assert lines[3].text == "n1 is killed."
    assert lines[5].text.startswith("n1 gets RequestVote(term=1, ")
    assert lines[5].text.endswith("it votes for n2 in term 1.")


def test_every_step_that_matters_is_in_one_line(failure):
    for bug in ("retry-without-dedup", "commit-scan-stops-early"):
        run = failure(bug)
        lines = tell(run)
        told = [index for line in lines for index in line.steps]
        assert told == sorted(set(told))
        assert [line.number for line in lines] == list(range(1, len(lines) + 1))
        untold = set(range(len(run.steps))) - set(told)
        assert all(isinstance(run.steps[index], Drop | Flush | Probe) for index in untold)


def test_a_link_that_is_cut_both_ways_is_named_once():
    cut = (("n1", "n3"), ("n3", "n1"), ("n3", "n2"))
    steps = [Start(0, "n1"), Heal(0, "nemesis", ("n1", "n2"), cut)]
    lines = tell(follow(Schedule(Plan(protocol="raft"), steps)).run)
    assert lines[1].text.endswith("Links still cut: n1↔n3, n3→n2.")


def test_packed_fields_are_only_counted():
    assert with_fields(Read(4, (b"a", b"b"))) == "Read(id=4, commands=[2 items])"
