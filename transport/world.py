"""Nodes, their disks and the messages in flight, moved on one step at a time.

A world decides nothing. The simulator draws its steps, replay reads them, and search tries all.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from random import Random
from typing import Any, Protocol
from zlib import crc32

import attrs
import msgspec

from raftlab.node.client import Client
from raftlab.node.contract import HALTED, OPERATOR, DiskRequest, Effects, Message, Node, Observation
from raftlab.transport import blame, steps
from raftlab.transport.codec import Codec, codec_for, encode
from raftlab.transport.simdisk import Fate, Interrupted, SimDisk
from raftlab.transport.steps import MessageId, Step
from raftlab.transport.storage import Storage
from raftlab.transport.wal import LOG, Damaged, last_mark

# What the world itself observes.
DOWN = "down"  # (): a node stopped, for whatever reason
RAISED = "raised"  # (summary, traceback): its code raised an exception
REFUSED = "refused"  # (reason, whether its disk had been damaged): it would not start
FLOODED = "flooded"  # (limit): so many steps and messages within one second

WORK_PER_SECOND = 100_000
WORK_PER_CLIENT = 3_000


class NotEnabled(Exception):
    """This step cannot happen now. The world is unchanged."""


class Observer(Protocol):
    def before(self, step: Step) -> None:
        """Told of commands, crashes, damage and marks."""

    def observe(self, actor: str, observations: Sequence[Observation]) -> None: ...


@attrs.frozen
class System:
    """The code that runs in a world."""

    server: type[Node]
    client: type[Client]
    storage: type[Storage] = Storage

    @property
    def codec(self) -> Codec:
        return codec_for(self.server, self.client)  # type: ignore[arg-type]


def is_client(name: str) -> bool:
    """Servers are n1, n2, ... and clients c1, c2, ..."""
    return name.startswith("c")


@attrs.define(eq=False)
class Actor:
    name: str
    disk: SimDisk
    damaged: bool = False
    # The rest is lost in a crash.
    node: Node | None = None
    storage: Storage | None = None
    requests: list[DiskRequest] = attrs.Factory(list)
    timers: dict[str, int] = attrs.Factory(dict)  # the delay that each was set to


class World:
    def __init__(
        self,
        system: System,
        cluster: Sequence[str],
        options: Mapping[str, Any],
        observer: Observer,
        digest: int | None = None,
    ) -> None:
        """Steps get digests only if there is a `digest` for the chain to start from."""
        self.system, self.cluster, self.options = system, cluster, options
        self.observer = observer
        self.digest = digest
        self.actors: dict[str, Actor] = {}
        self.flights: dict[MessageId, Message] = {}
        self.attempts: dict[tuple[Any, ...], int] = {}
        self.sent: Sequence[MessageId] = ()  # by the last step
        self.trace: list[Step] = []
        self.now = self.delivered = 0
        self.fate: Fate | None = None  # decides power cuts, in place of the step's own record
        self._work = self._work_since = 0
        self._work_limit = WORK_PER_SECOND

    def is_up(self, name: str) -> bool:
        return name in self.actors and self.actors[name].node is not None

    def apply(self, step: Step) -> Effects:
        """Take the step and add it to the trace, or raise `NotEnabled`."""
        actor = self.actors.get(step.actor)
        node = actor.node if actor else None
        try:
            node = _PERFORM[type(step)](self, step, actor, node)
            if node is None:
                effects = Effects()
            else:
                if not step.more:
                    node.on_batch_end()
                effects, node.effects = node.effects, Effects()
            self.sent = self._launch(step.actor, effects.sends) if effects.sends else ()
            self._record(step, effects)
        except NotEnabled:
            raise
        except blame.FAILURES as error:
            effects, self.sent = self._blame(step.actor, error), []
            self._record(step, Effects())
        self._carry_out(step.actor, effects)
        return effects

    def _launch(self, sender: str, sends: list[tuple[str, Message]]) -> list[MessageId]:
        sent = []
        attempts = self.attempts
        for receiver, message in sends:
            if receiver != OPERATOR:
                kind, label = type(message).__name__, message.label()
                name = (sender, receiver, kind, label)
                attempts[name] = attempt = attempts.get(name, 0) + 1
                id = (sender, receiver, kind, label, attempt)
                self.flights[id] = message
                sent.append(id)
        return sent

    def _record(self, step: Step, effects: Effects) -> None:
        if self.digest is not None:
            step.digest = 0
            step.digest = self.digest = crc32(encode((step, effects)), self.digest)
        self.now = step.time
        self.trace.append(step)

    def _blame(self, name: str, error: BaseException) -> Effects:
        if name not in self.actors:
            raise error
        self._stop(self.actors[name])
        return Effects(observations=[(RAISED, blame.summary(error), blame.users_traceback(error))])

    def _carry_out(self, name: str, effects: Effects) -> None:
        if effects.timers or effects.disk:
            actor = self.actors[name]
            actor.requests += effects.disk
            for timer, delay_us in effects.timers:
                if delay_us is None:
                    actor.timers.pop(timer, None)
                else:
                    actor.timers[timer] = delay_us
        if effects.observations:
            self.observer.observe(name, effects.observations)
            for observation in effects.observations:
                if observation[0] == HALTED:
                    self._stop(self.actors[name])
        self._work += 1 + len(effects.sends)
        if self._work > self._work_limit:
            if self.now - self._work_since < 1_000_000:
                self.observer.observe(name, [(FLOODED, self._work_limit)])
            self._work, self._work_since = 0, self.now

    def _stop(self, actor: Actor) -> None:
        actor.node, actor.storage, actor.requests, actor.timers = None, None, [], {}
        self.observer.observe(actor.name, [(DOWN,)])

    # Each of these returns the node that got an input, if any did.

    def _start(self, step: steps.Start, actor: Actor | None, node: Node | None) -> Node | None:
        if node is not None:
            raise NotEnabled(f"{step.actor} is already running")
        if actor is None:
            actor = self.actors[step.actor] = Actor(step.actor, SimDisk(step.actor))
        if is_client(step.actor):
            self._work_limit += WORK_PER_CLIENT
            kind: type[Node] = self.system.client
            stored: tuple[list[Message], list[bytes]] = ([], [])
        else:
            kind, actor.storage = (
                self.system.server,
                self.system.storage(actor.disk, self.system.codec),
            )
            try:
                stored = actor.storage.recover()
            except Damaged as refusal:
                self.observer.observe(step.actor, [(REFUSED, str(refusal), actor.damaged)])
                return None
        actor.node = node = kind(step.actor, self.cluster, self.options)
        node.now, node.random = step.time + step.skew, Random(step.seed or step.actor).random
        node.on_start(*stored)
        return node

    def _deliver(self, step: steps.Deliver, actor: Actor | None, node: Node | None) -> Node:
        node = _running(step, node)
        message = self._take(step)
        self.delivered += 1
        node.receive(step.sender, message)
        return node

    def _drop(self, step: steps.Drop, actor: Actor | None, node: Node | None) -> None:
        self._take(step)

    def _take(self, step: steps.Transit) -> Message:
        id = step.message_id()
        message = self.flights.get(id) if step.keep else self.flights.pop(id, None)
        if message is None:
            raise NotEnabled(f"no such {step.kind} from {step.sender} to {step.actor} is in flight")
        return message

    def _fire(self, step: steps.Timer, actor: Actor, node: Node | None) -> Node:
        node = _running(step, node)
        if actor.timers.pop(step.name, None) is None:
            raise NotEnabled(f"{step.actor} has set no timer {step.name!r}")
        node.on_timer(step.name)
        return node

    def _command(self, step: steps.Command, actor: Actor | None, node: Node | None) -> Node:
        node = _running(step, node)
        if not isinstance(step.message, Message):
            try:
                step.message = msgspec.convert(step.message, self.system.codec.any_message)
            except msgspec.ValidationError as error:
                raise NotEnabled(f"the protocol has no such command: {error}") from None
        self.now = step.time
        self.observer.before(step)
        node.receive(OPERATOR, step.message)
        return node

    def _confirm(self, step: steps.Confirm, actor: Actor, node: Node | None) -> Node:
        node = _running(step, node)
        if not 0 <= step.left < len(actor.requests):
            raise NotEnabled(f"{step.actor} has {len(actor.requests)} disk requests waiting")
        try:
            results = _run_disk(actor, step)
        except (OSError, Damaged) as error:
            node.on_disk_failure(str(error))
        else:
            node.confirm(results)
        return node

    def _flush(self, step: steps.Flush, actor: Actor | None, node: Node | None) -> Node:
        return _running(step, node)

    def _crash(self, step: steps.Crash, actor: Actor | None, node: Node | None) -> None:
        if actor is None or (node is None and not step.power_loss):
            raise NotEnabled(f"{step.actor} is not running")
        if step.changes and node:
            actor.disk.fuse = step.changes
            with suppress(Interrupted, OSError, Damaged):
                _run_disk(actor, step)
            actor.disk.fuse = None
        if step.power_loss:
            step.kept = _cut_power(actor.disk, self.fate, step.kept)
        self.now = step.time
        self.observer.before(step)
        self._stop(actor)

    def _damage(self, step: steps.Damage, actor: Actor | None, node: Node | None) -> None:
        if actor is None or node or not 0 <= step.offset < damageable_bytes(actor):
            raise NotEnabled(f"{step.actor} is running, or has not synced byte {step.offset}")
        self.observer.before(step)
        actor.damaged = True
        actor.disk.flip(LOG, step.offset)

    def _mark(self, step: steps.Mark, actor: None, node: None) -> None:
        self.now = step.time
        self.observer.before(step)

    def _begin_action(self, step: steps.Action, actor: None, node: None) -> None:
        for each in self.actors.values():
            if each.node:
                each.node.random = Random(each.name).random


def damageable_bytes(actor: Actor) -> int:
    """How much of its log lies before the last sync mark."""
    file = actor.disk.files.get(LOG)
    return last_mark(bytes(file.durable)) if file and not actor.damaged else 0


def _running(step: Step, node: Node | None) -> Node:
    if node is None:
        raise NotEnabled(f"{step.actor} is not running")
    node.now = step.time + step.skew
    return node


def _run_disk(actor: Actor, step: steps.Confirm | steps.Crash) -> list[bytes | None]:
    count = max(0, len(actor.requests) - step.left)
    group, actor.requests = actor.requests[:count], actor.requests[count:]
    if actor.storage is None:
        raise TypeError(f"{actor.name} is a client, and clients have no disk")
    actor.disk.failure = step.failure
    try:
        return actor.storage.run(group)
    finally:
        actor.disk.failure = None


def _cut_power(disk: SimDisk, fate: Fate | None, recorded: Sequence[int]) -> tuple[int, ...]:
    kept: list[int] = []

    def decide(size: int) -> int:
        if fate:
            kept.append(fate(size))
        else:
            kept.append(recorded[len(kept)] if len(kept) < len(recorded) else 0)
        return kept[-1]

    disk.cut_power(decide)
    return tuple(kept)


_PERFORM: dict[type[Step], Callable[[World, Any, Any, Any], Node | None]] = {
    steps.Start: World._start,
    steps.Deliver: World._deliver,
    steps.Drop: World._drop,
    steps.Timer: World._fire,
    steps.Command: World._command,
    steps.Confirm: World._confirm,
    steps.Flush: World._flush,
    steps.Crash: World._crash,
    steps.Damage: World._damage,
    steps.Action: World._begin_action,
    **dict.fromkeys((steps.Note, steps.Heal, steps.Probe, steps.Deadline), World._mark),
}
