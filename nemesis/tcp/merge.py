"""Merges a run's journals into a schedule, by putting each entry to the real core in a world.

All processes read one monotonic clock, and a batch is stamped after its inputs have arrived and
before its effects leave. So the order of the stamps is a causal order, and it is the real one.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import merge as in_order
from itertools import zip_longest

from raftlab.nemesis.history import Event
from raftlab.nemesis.judge import Judge
from raftlab.nemesis.tcp.records import Dropped, Ended, Entry, Journal, checksum, image_of
from raftlab.nemesis.watchdog import watchdog
from raftlab.node.contract import OPERATOR, Effects, Label
from raftlab.transport import steps
from raftlab.transport.codec import digest
from raftlab.transport.tcp import journal
from raftlab.transport.tcp.journal import Batch, Raised, Received
from raftlab.transport.world import RAISED, NotEnabled, World

Send = tuple[str, int, int]  # the sender, its life and the serial


class Mismatch(Exception):
    """The core does not do in the simulator what it did in its process."""


def merge(judge: Judge, world: World, journals: Sequence[Journal], live: Sequence[Event]) -> None:
    """Move an empty world through the run, up to the first violation, or raise `Mismatch`."""
    entries = list(in_order(*journals, key=lambda item: item[1].time))
    merger = _Merger(world, entries)
    with watchdog(world):
        for name, entry in entries:
            for _ in merger.take(name, entry):
                if judge.violation:
                    return
    _compare_histories(judge.history.events, live)


def _compare_histories(replayed: Sequence[Event], live: Sequence[Event]) -> None:
    for index, (ours, theirs) in enumerate(zip_longest(replayed, live)):
        if ours != theirs:
            raise Mismatch(f"event {index} of the history was {theirs}, but replays as {ours}")


def _sends_in(entry: Entry) -> list[Send]:
    parts = entry.inputs if isinstance(entry, Batch) else [entry]
    return [(p.sender, p.life, p.serial) for p in parts if isinstance(p, Received | Dropped)]


class _Merger:
    def __init__(self, world: World, entries: Journal) -> None:
        self._world = world
        self._copies = Counter(send for _, entry in entries for send in _sends_in(entry))
        self._ids: dict[Send, steps.MessageId] = {}
        self._lives: dict[str, int] = {}
        self._serials: dict[str, int] = {}
        self._raised = {name: entry for name, entry in entries if isinstance(entry, Raised)}
        self._last_batches = {n: entry for n, entry in entries if isinstance(entry, Batch)}

    def take(self, name: str, entry: Entry) -> Iterator[None]:
        """Yields after each step."""
        if isinstance(entry, Batch):
            for each in entry.inputs:
                self._take_input(name, entry, each)
                yield
            return
        if isinstance(entry, Dropped):
            self._apply(steps.Drop(entry.time, name, *self._transit(entry), entry.reason))
        elif isinstance(entry, Ended):
            self._take_end(name, entry)
        elif isinstance(entry, Raised):
            self._take_error(name, entry)
        else:
            self._apply(entry)
        yield

    def _take_input(self, name: str, batch: Batch, each: journal.AnyInput) -> None:
        is_last = each is batch.inputs[-1]
        step = self._step_for(name, batch.time, each)
        step.skew, step.more = batch.skew, not (is_last and batch.ended)
        effects = self._apply(step)
        if _has_raised(effects):
            if not (is_last and name in self._raised and batch is self._last_batches[name]):
                raise self._mismatch(f"raises {effects.observations[0][1]}, but did not on TCP")
        elif digest(effects) != each.digest:
            error = self._raised.get(name) if batch is self._last_batches[name] else None
            cause = f", where it raised {error.summary}" if error else ""
            raise self._mismatch(f"has other effects than it had on TCP{cause}")
        ids = iter(self._world.sent)
        for receiver, _ in effects.sends:
            self._serials[name] += 1
            if receiver != OPERATOR:
                self._ids[name, self._lives[name], self._serials[name]] = next(ids)

    def _step_for(self, name: str, time_us: int, each: journal.AnyInput) -> steps.Step:
        if isinstance(each, Received):
            return steps.Deliver(time_us, name, *self._transit(each))
        if isinstance(each, journal.Wrote):
            left = self._requests_beyond(name, each.group.requests)
            return steps.Confirm(time_us, name, left, each.group.failure)
        if isinstance(each, journal.Fired):
            return steps.Timer(time_us, name, each.timer)
        if isinstance(each, journal.Commanded):
            return steps.Command(time_us, name, each.message)
        if isinstance(each, journal.Started):
            self._lives[name], self._serials[name] = each.life, 0
            return steps.Start(time_us, name, each.seed)
        return steps.Flush(time_us, name)

    def _transit(self, part: Received | Dropped) -> tuple[str, str, Label, int, bool]:
        send = (part.sender, part.life, part.serial)
        if send not in self._ids:
            raise self._mismatch(f"is followed by a message that {part.sender} has not sent")
        sender, _, kind, label, attempt = self._ids[send]
        self._copies[send] -= 1
        return sender, kind, label, attempt, self._copies[send] > 0

    def _requests_beyond(self, name: str, group: int) -> int:
        return len(self._world.actors[name].requests) - group

    def _take_end(self, name: str, end: Ended) -> None:
        if end.crash:
            end.crash.left = self._requests_beyond(name, end.group) if end.crash.changes else 0
            self._apply(end.crash)
        if self._world.is_up(name):
            raise self._mismatch(f"leaves {name} running, which had stopped on TCP")
        if checksum(image_of(self._world.actors[name].disk)) != end.checksum:
            raise self._mismatch(f"leaves other bytes on the disk of {name} than its files held")

    def _take_error(self, name: str, error: Raised) -> None:
        """No input raised it, or the run would be over. That leaves the storage."""
        actor = self._world.actors.get(name)
        if not (
            actor and actor.requests and _has_raised(self._apply(steps.Confirm(error.time, name)))
        ):
            raise self._mismatch(f"leaves {name} running, which failed on TCP: {error.summary}")

    def _apply(self, step: steps.Step) -> Effects:
        try:
            return self._world.apply(step)
        except NotEnabled as reason:
            number = len(self._world.trace) + 1
            raise Mismatch(f"step {number} {step.excerpt()} cannot be replayed: {reason}") from None

    def _mismatch(self, problem: str) -> Mismatch:
        trace = self._world.trace
        where = f"step {len(trace)} {trace[-1].excerpt()}" if trace else "the start"
        return Mismatch(f"in the simulator, {where} {problem}")


def _has_raised(effects: Effects) -> bool:
    return bool(effects.observations) and effects.observations[0][0] == RAISED
