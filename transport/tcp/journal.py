"""The journal of a node's inputs: MessagePack records, one after another.

A batch is written in one piece before any of its effects leave, so a record that a kill has torn
can be dropped. A record holds no message and no stored data, only what names them.
"""

import os
from collections.abc import Callable
from math import inf
from operator import itemgetter
from pathlib import Path
from typing import Any

import attrs
import msgspec

from raftlab.node.contract import HALTED, Effects, Observation
from raftlab.node.values import unpack_all
from raftlab.transport import blame
from raftlab.transport.codec import digest, encode
from raftlab.transport.simdisk import Failure
from raftlab.transport.tcp import seam
from raftlab.transport.tcp.tasks import first_in

_KIND = itemgetter(0)  # of an observation
_NO_EFFECTS = Effects()
_NO_EFFECTS_DIGEST = digest(_NO_EFFECTS)


class Record(msgspec.Struct, tag=str.lower, array_like=True, gc=False):
    pass


class Input(Record):
    digest: int  # of its effects; for the last of a batch, with those of the batch's end


class Started(Input):
    life: int
    seed: int


class Received(Input):
    sender: str
    life: int
    serial: int


class Commanded(Input):
    message: Any


class Fired(Input):
    timer: str


class Group(Record):
    """Disk requests that are carried out together, and the trouble that they meet."""

    requests: int = 0
    delay_us: int = 0
    failure: Failure | None = None


class Wrote(Input):
    group: Group


class Idled(Input):
    """Stands in a batch that had no other input."""


AnyInput = Started | Received | Commanded | Fired | Wrote | Idled


class Batch(Record):
    time: int  # microseconds since the run began, on a clock that all its processes share
    skew: int  # how far the node's own clock is from that
    inputs: list[AnyInput] = []
    ended: bool = False  # a node that halts or raises may not get to the end
    final: bool = False  # the node halted, or would not start


class Raised(Record):
    """The node's process or host ended with an error."""

    time: int
    summary: str

    @classmethod
    def of(cls, error: BaseException, time_us: int) -> "Raised":
        return cls(time_us, blame.summary(first_in(error)))


class JournalFile:
    """Not buffered and not synced: it must outlive its process, but not the machine."""

    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        self._waiting = b""

    def add_with_next(self, record: Record) -> None:
        """For a record that means nothing until another follows. It saves a system call."""
        self._waiting += encode(record)

    def add(self, record: Record) -> None:
        data, self._waiting = self._waiting + encode(record), b""
        while data:
            data = data[os.write(self._descriptor, data) :]


def read_journal(path: Path, kinds: Any) -> list[Any]:
    """Its whole records. A process that was killed at once may have left no file."""
    data = path.read_bytes() if path.exists() else b""
    return msgspec.convert(list(unpack_all(data)), list[kinds])


@attrs.frozen
class Drift:
    """How a node's clock departs from the true one."""

    skew_us: int = 0
    rate: float = 1.0
    since_us: int = 0

    def skew_at(self, time_us: int) -> int:
        return self.skew_us + int((time_us - self.since_us) * (self.rate - 1))


@attrs.define
class Clock:
    """The time of a run, which all its processes share, and one node's reading of it."""

    speed: float = 1.0  # against the wall
    hurried_us: float = inf  # after so much of the run it keeps to the wall's pace
    epoch_us: int = attrs.Factory(seam.monotonic_us)
    drift: Drift = Drift()
    last_read_us: int = 0  # the true time of the last reading

    def true_us(self) -> int:
        wall_us = seam.monotonic_us() - self.epoch_us
        return int(wall_us + min(wall_us, self.hurried_us / self.speed) * (self.speed - 1))

    def wall_seconds(self, duration_us: float) -> float:
        """The least that so much of the run can take."""
        return duration_us / 1e6 / self.speed

    def read_us(self) -> int:
        self.last_read_us = time_us = self.true_us()
        return time_us + self.drift.skew_at(time_us)


Sink = Callable[[Batch, list[list[Observation]]], None]  # with what each input made it observe


class Journalist:
    """A host's `Recorder` for one life. `confirm` names the group that the disk has finished."""

    def __init__(
        self, clock: Clock, life: int, seed: int, sink: Sink, confirm: Callable[[], Group] = Group
    ) -> None:
        self.seam = seam.Seam(
            clock=clock.read_us,
            speed=clock.speed,
            seed=seed,
            life=life,
            recorder=self,
            trusting=True,
        )
        self._clock, self._sink = clock, sink
        self._batch: Batch | None = None
        self._observed: list[list[Observation]] = []
        self._last_effects = _NO_EFFECTS
        self._has_started = False
        self._entries: dict[str, Callable[..., AnyInput]] = {
            seam.START: lambda digest, records, parts: Started(digest, life, seed),
            seam.MESSAGE: lambda digest, sender, life, serial, message: Received(
                digest, sender, life, serial
            ),
            seam.COMMAND: Commanded,
            seam.TIMER: Fired,
            seam.DISK: lambda digest, results: Wrote(digest, confirm()),
            seam.DISK_FAILURE: lambda digest, reason: Wrote(digest, confirm()),
            seam.BATCH_END: Idled,
        }

    def record(self, kind: str, details: tuple[Any, ...], now_us: int, effects: Effects) -> None:
        batch = self._batch
        if batch is None:
            time_us = self._clock.last_read_us
            batch = self._batch = Batch(time_us, now_us - time_us)
        # Most inputs have no effects, and the host goes on using such an empty object.
        if not (effects.sends or effects.timers or effects.observations or effects.disk):
            effects = _NO_EFFECTS
        elif HALTED in map(_KIND, effects.observations):
            batch.final = True
        if kind is seam.BATCH_END:
            batch.ended = True
            if batch.inputs:
                self._join_last(batch, effects)
                return
        entry = self._entries[kind](_NO_EFFECTS_DIGEST, *details)
        batch.inputs.append(entry)
        self._observed.append(effects.observations)
        self._last_effects = effects
        if effects is not _NO_EFFECTS:
            entry.digest = digest(effects)  # last, since it raises if they cannot be encoded

    def _join_last(self, batch: Batch, effects: Effects) -> None:
        """The simulator takes an input and the end of its batch as one step."""
        if effects is not _NO_EFFECTS:
            if self._last_effects is not _NO_EFFECTS:
                effects = _joined(self._last_effects, effects)
            self._observed[-1] = effects.observations
            batch.inputs[-1].digest = digest(effects)

    def flush(self) -> None:
        batch, observed, self._batch, self._observed = self._batch, self._observed, None, []
        if batch is not None:
            self._has_started = True
            self._sink(batch, observed)

    def note_failed_start(self) -> None:
        """For a life that is over: record its start, if the node never got as far as that input."""
        if not self._has_started:
            self.record(seam.START, ((), ()), self._clock.read_us(), Effects())
            assert self._batch
            self._batch.final = True
            self.flush()


def _joined(first: Effects, second: Effects) -> Effects:
    return Effects(
        first.sends + second.sends,
        first.timers + second.timers,
        first.disk + second.disk,
        first.observations + second.observations,
    )
