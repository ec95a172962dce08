"""Corners of the core that only a particular order of inputs reaches."""

from raftlab.nemesis.plan import Plan
from raftlab.nemesis.run import stage
from raftlab.node.raft.messages import OpenSession
from raftlab.transport import steps


def deliver_all(world, more=()):
    """Until nothing moves. Nodes named in `more` never get to the end of their batch."""
    while True:
        for name, actor in world.actors.items():
            if actor.requests:
                world.apply(steps.Confirm(0, name, more=name in more))
        if not world.flights:
            return
        sender, receiver, *rest = next(iter(world.flights))
        world.apply(steps.Deliver(0, receiver, sender, *rest, more=receiver in more))


def test_entries_that_commit_within_one_batch_are_not_written_again_beneath_a_snapshot():
    options = {"pre_vote": False, "snapshot_bytes": 1}
    judge, world = stage(Plan(protocol="raft", options=options))
    for name in world.cluster:
        world.apply(steps.Start(0, name))
    world.apply(steps.Timer(0, "n1", "election"))
    world.apply(steps.Confirm(0, "n1"))
    while world.actors["n1"].node.role != "leader":
        for name in ("n2", "n3"):
            if world.actors[name].requests:
                world.apply(steps.Confirm(0, name))
        sender, receiver, *rest = next(iter(world.flights))
        world.apply(steps.Deliver(0, receiver, sender, *rest))
    for id in (1, 2):
        world.apply(steps.Command(0, "n1", OpenSession(id, 1000), more=True))
    deliver_all(world, more=["n1"])
    assert world.actors["n1"].node.stored.index > 1

    world.apply(steps.Flush(0, "n1"))
    deliver_all(world)
    world.apply(steps.Crash(0, "n1"))
    world.apply(steps.Start(0, "n1"))
    assert judge.violation is None
    assert world.actors["n1"].node.log.last_index == 3
