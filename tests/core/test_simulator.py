"""The simulator's own promises, shown on a protocol that only records what happens to it."""

from random import Random

import pytest

from raftlab.node.client import Client
from raftlab.node.contract import Message, Node
from raftlab.transport import steps
from raftlab.transport.simulator import Pace, Simulator
from raftlab.transport.world import NotEnabled, System, World


class Ping(Message):
    number: int


class Tell(Message):
    receiver: str
    count: int = 1


class Save(Message):
    number: int


class Alarm(Message):
    name: str
    delay_us: int


class Witness(Node):
    def on_start(self, records, parts):
        self.recovered, self.heard, self.saved, self.rang = list(records), [], [], []

    def on_tell(self, sender, tell):
        for number in range(tell.count):
            self.send(tell.receiver, Ping(number))

    def on_ping(self, sender, ping):
        self.heard.append(ping.number)

    def on_save(self, sender, save):
        self.persist(save)
        self.when_durable(self.saved.append, save.number)

    def on_alarm(self, sender, alarm):
        self.set_timer(alarm.name, alarm.delay_us)

    def on_timer(self, name):
        self.rang.append((name, self.now))


class Nobody:
    def before(self, step):
        pass

    def observe(self, actor, observations):
        pass


@pytest.fixture
def lab():
    lab = Simulator(World(System(Witness, Client), ["n1", "n2"], {}, Nobody()), Random(1), Pace())
    lab.start("n1")
    lab.start("n2")
    return lab


def node(lab, name):
    return lab.world.actors[name].node


def drops(lab):
    return [step.reason for step in lab.world.trace if isinstance(step, steps.Drop)]


def test_a_calm_link_keeps_its_order(lab):
    lab.command("n1", Tell("n2", 50))
    lab.run()
    assert node(lab, "n2").heard == list(range(50))


def test_a_partition_has_a_direction(lab):
    lab.network.partition([("n1", "n2")])
    lab.command("n1", Tell("n2"))
    lab.command("n2", Tell("n1"))
    lab.run()
    assert (node(lab, "n1").heard, node(lab, "n2").heard) == ([0], [])


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ("cut", "heal", "cut-at-send"),
        ("heal", "cut", "cut-at-delivery"),
        ("heal", "kill", "receiver-absent"),
        ("lose", "heal", "lost"),
    ],
)
def test_each_drop_has_its_own_reason(lab, before, after, reason):
    events = {
        "cut": lambda: lab.network.partition([("n1", "n2")]),
        "heal": lab.network.calm,
        "kill": lambda: lab.kill("n2"),
        "lose": lambda: setattr(lab.network, "loss", 1.0),
    }
    events[before]()
    lab.command("n1", Tell("n2"))
    events[after]()
    lab.run()
    assert drops(lab) == [reason]
    assert not lab.world.flights
    assert lab.took_effect["partition"] == reason.startswith("cut")


def test_duplicates_and_lateness_repeat_and_reorder(lab):
    lab.network.duplication, lab.network.lateness, lab.network.late_us = 1.0, 0.5, 100_000
    lab.command("n1", Tell("n2", 20))
    lab.run()
    heard = node(lab, "n2").heard
    assert sorted(heard) == sorted([*range(20)] * 2)
    assert list(dict.fromkeys(heard)) != list(range(20))


def test_held_messages_arrive_late_and_in_order(lab):
    lab.network.held_until["n1", "n2"] = 1_000_000
    lab.command("n1", Tell("n2", 20))
    lab.run()
    assert node(lab, "n2").heard == list(range(20))
    assert min(s.time for s in lab.world.trace if isinstance(s, steps.Deliver)) > 1_000_000


def test_ties_go_to_the_timer_that_was_set_first(lab):
    for name in "cab":
        lab.command("n1", Alarm(name, 10))
    lab.run()
    assert node(lab, "n1").rang == [("c", 10), ("a", 10), ("b", 10)]


@pytest.mark.parametrize("second_us", [5, 50])
def test_setting_a_timer_again_replaces_it(lab, second_us):
    lab.command("n1", Alarm("a", 10))
    lab.command("n1", Alarm("a", second_us))
    lab.run()
    assert node(lab, "n1").rang == [("a", second_us)]


def test_timers_follow_the_nodes_own_clock(lab):
    lab.command("n1", Alarm("a", 1000))
    lab.set_clock("n1", 1.0, jump_us=900)
    lab.run()
    assert (lab.world.now, node(lab, "n1").rang) == (100, [("a", 1000)])


def test_a_paused_node_gets_everything_when_it_resumes(lab):
    lab.command("n2", Alarm("a", 10))
    lab.pause("n2")
    lab.command("n1", Tell("n2", 3))
    lab.run()
    assert (node(lab, "n2").heard, node(lab, "n2").rang) == ([], [])
    lab.resume("n2")
    lab.run()
    assert (node(lab, "n2").heard, len(node(lab, "n2").rang)) == ([0, 1, 2], 1)


def test_a_write_is_confirmed_only_once_the_disk_has_done_that_very_write(lab):
    world = lab.world
    for number in (1, 2):
        world.apply(steps.Command(0, "n1", Save(number)))
    assert node(lab, "n1").saved == []
    world.apply(steps.Confirm(1, "n1", left=1))
    assert node(lab, "n1").saved == [1]
    world.apply(steps.Crash(2, "n1"))
    world.apply(steps.Start(3, "n1"))
    assert (node(lab, "n1").recovered, node(lab, "n1").saved) == ([Save(1)], [])


@pytest.mark.parametrize("failure", ["full", "sync"])
def test_a_failed_write_halts_the_node_unconfirmed(lab, failure):
    witness = node(lab, "n1")
    lab.set_disk("n1", failure=failure)
    lab.command("n1", Save(1))
    lab.run()
    assert (lab.is_up("n1"), witness.saved) == (False, [])


@pytest.mark.parametrize(
    "step",
    [
        steps.Start(0, "n1"),
        steps.Timer(0, "n1", "never set"),
        steps.Confirm(0, "n1"),
        steps.Deliver(0, "n1", "n2", "Ping", (), 1),
        steps.Command(0, "n9", Save(1)),
        steps.Damage(0, "n1", 0),
    ],
)
def test_a_step_that_cannot_happen_is_refused(lab, step):
    with pytest.raises(NotEnabled):
        lab.world.apply(step)
    assert len(lab.world.trace) == 2
