"""Draws a world's steps from a seed, in logical time. Ties go to the event queued first."""

from collections.abc import Callable, Sequence
from heapq import heappop, heappush
from random import Random
from typing import Any

import attrs

from raftlab.node.contract import Message
from raftlab.transport import steps
from raftlab.transport.network import Network
from raftlab.transport.simdisk import Failure, random_fate
from raftlab.transport.steps import DropReason, MessageId, Step
from raftlab.transport.world import World, damageable_bytes

Event = tuple[int, int, Callable[[Any], object], Any]


@attrs.frozen
class Pace:
    latency_us: int = 500
    disk_us: int = 500
    batching: float = 0.0  # the share of inputs after which a node stays busy and gathers more
    batch_us: int = 1000


@attrs.define(eq=False)
class _Life:
    """What is pending for a node, from one start to the next crash."""

    name: str
    machine: "_Machine"
    due: dict[str, int] = attrs.Factory(dict)  # when each timer runs out
    queued: dict[str, int] = attrs.Factory(dict)  # when the queue will next look at it
    writing: int = 0  # how many requests the disk is working on
    batching: bool = False
    backlog: list[tuple[Callable[[Any], object], Any]] | None = None  # while it is paused


@attrs.define(eq=False)
class _Machine:
    skew_us: int = 0
    rate: float = 1.0
    rate_since_us: int = 0
    disk_delay_us: int = 0
    disk_failure: Failure | None = None

    def skew_at(self, now: int) -> int:
        return self.skew_us + int((now - self.rate_since_us) * (self.rate - 1))


class Simulator:
    """A `Lab`. It can also take over a world in mid-run, and then goes on fairly."""

    def __init__(self, world: World, random: Random, pace: Pace) -> None:
        self.world, self.random, self.pace = world, random, pace
        self.network = Network(random, pace.latency_us)
        self.took_effect = self.network.took_effect
        self.now = world.now
        self._queue: list[Event] = []
        self._serial = 0
        self._stopped = False
        self._lives: dict[str, _Life] = {}
        self._machines: dict[str, _Machine] = {}
        self._duplicated: set[MessageId] = set()
        world.fate = random_fate(random)
        for name, actor in world.actors.items():
            if actor.node:
                life = self._begin_life(name)
                life.machine.skew_us = actor.node.now - world.now
                for timer, delay_us in actor.timers.items():
                    self._set_timer(life, timer, 1 + int(delay_us * random.random()))
                self._at(self.now, self._end_batch, life)

    def run(self) -> None:
        """Until `stop`, or until nothing is left to happen. The world bounds each second's work."""
        queue = self._queue
        self._stopped = False
        while queue and not self._stopped:
            self.now, _, action, argument = heappop(queue)
            action(argument)

    def stop(self) -> None:
        self._stopped = True

    def after(self, delay_us: int, action: Callable[[], object]) -> None:
        self._at(self.now + delay_us, _call, action)

    def _at(self, time: int, action: Callable[[Any], object], argument: Any) -> None:
        self._serial += 1
        heappush(self._queue, (time, self._serial, action, argument))

    # Inputs and their effects

    def _input(self, life: _Life, step: Step) -> None:
        machine = life.machine
        step.skew = machine.skew_us if machine.rate == 1 else machine.skew_at(self.now)
        if life.batching:
            step.more = True
        elif self.pace.batching and self.random.random() < self.pace.batching:
            step.more = life.batching = type(step) is not steps.Flush
            if life.batching:
                self._at(self.now + self._about(self.pace.batch_us), self._end_batch, life)
        world = self.world
        effects = world.apply(step)
        if world.sent:
            self._transmit(world.sent)
        actor = world.actors[life.name]
        if actor.node is None:
            del self._lives[life.name]
            return
        for timer, delay_us in effects.timers:
            if delay_us is None:
                life.due.pop(timer, None)
            else:
                self._set_timer(life, timer, max(1, int(delay_us / machine.rate)))
        if actor.requests and not life.writing:
            life.writing = len(actor.requests)
            delay_us = self._about(self.pace.disk_us + machine.disk_delay_us)
            self._at(self.now + delay_us, self._finish_writing, life)

    def _about(self, duration_us: int) -> int:
        return int(duration_us * (0.5 + self.random.random()))

    def _attends(self, life: _Life, action: Callable[[Any], object], argument: Any) -> bool:
        """Whether this life still runs. A paused one gets the event when it resumes."""
        if self._lives.get(life.name) is not life:
            return False
        if life.backlog is not None:
            life.backlog.append((action, argument))
            return False
        return True

    def _end_batch(self, life: _Life) -> None:
        if self._attends(life, self._end_batch, life):
            life.batching = False
            self._input(life, steps.Flush(self.now, life.name))

    def _transmit(self, ids: Sequence[MessageId]) -> None:
        for id in ids:
            route = self.network.route(id[:2], self.now, id[2])
            if isinstance(route, str):
                self._at(self.now, self._lose, (id, route))
                continue
            for arrival in route:
                self._at(arrival, self._arrive, id)
            if len(route) > 1:
                self._duplicated.add(id)

    def _arrive(self, id: MessageId) -> None:
        sender, receiver, kind, label, attempt = id
        life = self._lives.get(receiver)
        if self.network.cut and self.network.blocks((sender, receiver)):
            self._lose((id, "cut-at-delivery"))
        elif life is None:
            self._lose((id, "receiver-absent"))
        elif life.backlog is not None:
            life.backlog.append((self._arrive, id))
        else:
            keep = bool(self._duplicated) and self._leaves_copy(id)
            self._input(life, steps.Deliver(self.now, receiver, sender, kind, label, attempt, keep))

    def _lose(self, loss: tuple[MessageId, DropReason]) -> None:
        (sender, receiver, kind, label, attempt), reason = loss
        keep = self._leaves_copy(loss[0])
        self.world.apply(steps.Drop(self.now, receiver, sender, kind, label, attempt, keep, reason))

    def _leaves_copy(self, id: MessageId) -> bool:
        duplicated = id in self._duplicated
        self._duplicated.discard(id)
        return duplicated

    def _set_timer(self, life: _Life, timer: str, delay_us: int) -> None:
        # Most timers are put off many times before they run out, so the queue is spared that.
        life.due[timer] = due = self.now + delay_us
        if timer not in life.queued or due < life.queued[timer]:
            life.queued[timer] = due
            self._at(due, self._check_timer, (life, timer, due))

    def _check_timer(self, entry: tuple[_Life, str, int]) -> None:
        life, timer, queued = entry
        if life.queued.get(timer) != queued or not self._attends(life, self._check_timer, entry):
            return
        del life.queued[timer]
        due = life.due.get(timer)
        if due is not None and due > self.now:
            self._set_timer(life, timer, due - self.now)
        elif due is not None:
            del life.due[timer]
            self._input(life, steps.Timer(self.now, life.name, timer))

    def _finish_writing(self, life: _Life) -> None:
        if not self._attends(life, self._finish_writing, life):
            return
        machine = life.machine
        left = len(self.world.actors[life.name].requests) - life.writing
        failure, machine.disk_failure, life.writing = machine.disk_failure, None, 0
        if failure or machine.disk_delay_us:
            self.took_effect["disk"] += 1
        self._input(life, steps.Confirm(self.now, life.name, left, failure))

    # The lab

    def mark(self, mark: steps.Mark) -> None:
        self.world.apply(mark)

    def command(self, name: str, message: Message) -> None:
        life = self._lives.get(name)
        if life is not None and life.backlog is None:
            self._input(life, steps.Command(self.now, name, message))

    def is_up(self, name: str) -> bool:
        return name in self._lives

    def start(self, name: str) -> None:
        if name not in self._lives:
            seed = self.random.getrandbits(32)
            self._input(self._begin_life(name), steps.Start(self.now, name, seed))

    def _machine(self, name: str) -> _Machine:
        return self._machines.setdefault(name, _Machine())

    def _begin_life(self, name: str) -> _Life:
        self._lives[name] = _Life(name, self._machine(name))
        return self._lives[name]

    def kill(self, name: str, counted: bool = True) -> None:
        if name in self._lives:
            self.took_effect["kill"] += counted
            self._crash(name, power_loss=False)

    def cut_power(self, name: str) -> None:
        if name in self.world.actors:
            self.took_effect["power-loss"] += name in self._lives
            self._crash(name, power_loss=True)

    def _crash(self, name: str, power_loss: bool) -> None:
        step = steps.Crash(self.now, name, power_loss=power_loss)
        life = self._lives.pop(name, None)
        if life and life.writing:
            step.left = self.random.randint(0, len(self.world.actors[name].requests) - life.writing)
            step.changes = self.random.choice((0, 1, 1, 1, 1, 2, self.random.randrange(2, 10)))
        self.world.apply(step)
        for action, argument in (life and life.backlog) or ():
            self._at(self.now, action, argument)

    def pause(self, name: str) -> None:
        life = self._lives.get(name)
        if life is not None and life.backlog is None:
            self.took_effect["pause"] += 1
            life.backlog = []

    def resume(self, name: str) -> None:
        life = self._lives.get(name)
        if life is None or life.backlog is None:
            return
        backlog, life.backlog = life.backlog, None
        # A process wakes to many full sockets, and reads them in no particular order.
        turns: dict[str | None, float] = {}
        for action, argument in backlog:
            source = argument[0] if action == self._arrive else None
            turn = turns.setdefault(source, self.random.random())
            self._at(self.now + int(turn * self.pace.latency_us / 2), action, argument)

    def set_clock(self, name: str, rate: float, jump_us: int = 0) -> None:
        machine = self._machine(name)
        machine.skew_us = machine.skew_at(self.now) + jump_us
        machine.rate, machine.rate_since_us = rate, self.now
        life = self._lives.get(name)
        if life is not None and (jump_us or rate != 1):
            self.took_effect["clock"] += 1
            for timer, due in list(life.due.items()):
                self._set_timer(life, timer, max(0, due - jump_us - self.now))

    def set_disk(self, name: str, delay_us: int = 0, failure: Failure | None = None) -> None:
        machine = self._machine(name)
        machine.disk_delay_us, machine.disk_failure = delay_us, failure

    def damage(self, name: str) -> None:
        self.kill(name, counted=False)
        if name in self.world.actors and (size := damageable_bytes(self.world.actors[name])):
            self.took_effect["disk"] += 1
            self.world.apply(steps.Damage(self.now, name, self.random.randrange(size)))


def _call(action: Callable[[], object]) -> None:
    action()
