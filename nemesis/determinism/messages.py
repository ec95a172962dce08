"""Messages that would act otherwise over TCP: the simulator hands them over without encoding."""

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

import msgspec

from raftlab.nemesis.run import Run, stage
from raftlab.nemesis.schedule import unrecordable
from raftlab.node.client import Invoke
from raftlab.node.contract import OPERATOR, AppendRecords, Effects, Message, Node, ReplaceLog
from raftlab.transport.codec import Codec, encode
from raftlab.transport.steps import Command, Step
from raftlab.transport.world import NotEnabled, System, is_client

_UNENCODABLE = (TypeError, ValueError, OverflowError, RecursionError, msgspec.EncodeError)


class Unfit(NamedTuple):
    at: int  # the index of the step
    problem: str


class _Left(NamedTuple):
    """A message or a record as it left its node."""

    at: int
    message: Message
    encoded: bytes


def find_unfit_message(run: Run) -> Unfit | None:
    system = run.judge.protocol.system
    left: list[_Left] = []
    for index, effects in _effects_of(run):
        problems = [
            _misses_schedule(run.steps[index]),
            *(_lacks_handler(system, *send) for send in effects.sends),
            *(_misses_codec(system.codec, message) for message in _leaving(effects)),
            *(_unencodable(f"observation {each[0]!r}", each) for each in effects.observations),
        ]
        if problem := next(filter(None, problems), None):
            return Unfit(index, problem)
        left += (_Left(index, message, encode(message)) for message in _leaving(effects))
    changed = next((number for number, each in enumerate(left) if _has_changed(each)), None)
    return None if changed is None else _find_change(run, changed)


def _effects_of(run: Run) -> Iterator[tuple[int, Effects]]:
    _, world = stage(run.plan, recorded=False)
    for index, step in enumerate(run.steps):
        try:
            yield index, world.apply(copy(step))
        except NotEnabled:
            return  # a leak of another kind, which comparing two runs will place


def _leaving(effects: Effects) -> list[Message]:
    writes = (each for each in effects.disk if isinstance(each, AppendRecords | ReplaceLog))
    return [*(sent for _, sent in effects.sends), *(r for each in writes for r in each.records)]


def _misses_schedule(step: Step) -> str | None:
    if isinstance(step, Command) and isinstance(step.message, Invoke):
        return unrecordable(step.message.command)
    return None


def _lacks_handler(system: System, receiver: str, message: Message) -> str | None:
    kind = system.client if is_client(receiver) else system.server
    if receiver == OPERATOR or kind.receive is not Node.receive or hasattr(kind, message.handler):
        return None
    sent = f"{type(message).__name__} is sent to {receiver}"
    return f"{sent}, but {kind.__name__} has no method {message.handler}(self, sender, message)"


def _unencodable(what: str, value: object) -> str | None:
    try:
        encode(value)
    except _UNENCODABLE as error:
        return f"{what} cannot be encoded: {error}"
    return None


def _misses_codec(codec: Codec, message: Message) -> str | None:
    name = type(message).__name__
    if codec.kinds.get(name) is not type(message):
        return f"the codec does not know {name}: define or import it at the top of the node's file"
    if problem := _unencodable(name, message):
        return problem
    try:
        arrived = codec.decode(encode(message))
    except msgspec.DecodeError as error:
        return f"{message!r:.200} does not fit the types that {name} declares: {error}"
    # The texts are compared too, as NaN is not equal to itself.
    if arrived != message and repr(arrived) != repr(message):
        return f"{message!r:.200} would come out of the codec as {arrived!r:.200}"
    return None


def _has_changed(left: _Left) -> bool:
    return bool(_unencodable("", left.message)) or encode(left.message) != left.encoded


def _find_change(run: Run, number: int) -> Unfit | None:
    """Watching every message at every step would be quadratic, so only the known one is."""
    left: list[_Left] = []
    for index, effects in _effects_of(run):
        if len(left) <= number:
            left += (_Left(index, message, encode(message)) for message in _leaving(effects))
        elif _has_changed(watched := left[number]):
            what = f"the {type(watched.message).__name__} that {run.steps[watched.at].actor}"
            when = f"sent or stored at step {watched.at + 1}"
            return Unfit(index, f"it changes {what} {when}; put a copy in the message")
    return None
