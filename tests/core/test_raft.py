"""Corners of the core that only a particular order of inputs reaches."""

from raftlab.nemesis.plan import Plan
from raftlab.nemesis.run import stage
from raftlab.node.client import Invoke
from raftlab.node.raft.client import RaftClient
from raftlab.node.raft.messages import Answer, OpenSession
from raftlab.node.values import pack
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


def test_a_result_that_cannot_be_unpacked_ends_only_its_own_operation():
    client = RaftClient("c1", ["n1"], {})
    client.now = 0
    for id in (1, 2):
        client.receive("operator", Invoke(id, ["get", "k"], read_only=True))
    client.on_batch_end()
    keyed_by_a_map = b"\x92\xa2ok\x81\x80\x01"
    client.receive("n1", Answer(1, (keyed_by_a_map, pack(("ok", 7)))))
    first, second = client.effects.observations
    assert (first[:3], second) == (("completed", 1, "info"), ("completed", 2, "ok", 7))
