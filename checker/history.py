"""From events to operations: pairing calls with returns, and splitting by key."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import msgspec

from raftlab.checker.operation import BadHistory, Batch, Event, Operation, Process
from raftlab.checker.values import SCALARS, freeze, is_pair, show

EVENTS_PER_BATCH = 2000
NEMESIS = ("nemesis", ":nemesis")
_OBSERVERS = ("read", "get", "dequeue")


def in_batches(numbered: Iterator[tuple[int, Any]]) -> Iterator[Batch]:
    """Events from records and their lines, in batches between which a timeout can strike."""
    while batch := list(islice(numbered, EVENTS_PER_BATCH)):
        lines, records = zip(*batch, strict=True)
        yield lines, to_events(records, lines)


def to_events(records: Sequence[Any], lines: Iterable[int]) -> list[Event]:
    """Check the shape of decoded records."""
    try:
        return msgspec.convert(records, list[Event])
    except msgspec.ValidationError:
        return [_to_event(record, line) for record, line in zip(records, lines, strict=False)]


def _to_event(record: Any, line: int) -> Event:
    if isinstance(record, Mapping) and record.get("process") in NEMESIS:
        return Event("nemesis", "info")
    try:
        return msgspec.convert(record, Event)
    except msgspec.ValidationError as error:
        raise BadHistory(f"not an event: {error}", line) from None


def pair(batches: Iterable[Batch], notes: list[tuple[int, Event]] | None = None) -> list[Operation]:
    """Match each return with its call. The operations come out in the order of their calls.

    The nemesis's events are added to `notes`, each with its position.
    """
    operations: list[Operation] = []
    waiting: dict[Process, Operation] = {}
    position = -1
    for lines, events in batches:
        for line, event in zip(lines, events, strict=False):
            position += 1
            process = event.process
            if event.type == "invoke":
                if process in waiting:
                    raise _second_call(waiting[process], line)
                if process not in NEMESIS:
                    waiting[process] = op = Operation(
                        process, event.f, event.key, event.value, position, line, event.time
                    )
                    operations.append(op)
            elif process in waiting:
                op = waiting.pop(process)
                if event.f != op.f or event.key != op.key:
                    _reconcile(op, event, line)
                op.outcome = outcome = event.type
                op.return_line = line
                op.return_time = event.time
                if outcome != "info":
                    op.ret = position
                    if outcome == "ok":
                        op.result = event.value
            elif process not in NEMESIS:
                raise BadHistory(f"process {process} returns ({event.type}) with no call", line)
            elif notes is not None:
                notes.append((position, event))
    if position < 0:
        raise BadHistory("the history holds no events")
    return operations


def _second_call(first: Operation, line: int) -> BadHistory:
    cause = f"process {first.process} calls again while its call on line {first.line} is open"
    return BadHistory(cause, line)


def _reconcile(op: Operation, event: Event, line: int) -> None:
    """A return may leave out what its call said, but must not contradict it."""
    for name, called, returned in ("f", op.f, event.f), ("key", op.key, event.key):
        if returned is not None and returned != called:
            raise BadHistory(
                f"process {op.process} returns with {name} {show(returned)}, "
                f"but its call on line {op.line} has {show(called)}",
                line,
            )


def unpack_key_tuples(operations: list[Operation]) -> None:
    """Where every value is one of Jepsen's `[key value]` tuples, move the keys to `key`."""
    if not _holds_tuples(operations):
        return
    for op in operations:
        if op.value is not None:
            op.key, op.value = op.value
        elif is_pair(op.result):
            op.key = op.result[0]
        if is_pair(op.result) and op.result[0] == op.key:
            op.result = op.result[1]
        elif op.outcome == "ok" and op.f in _OBSERVERS:
            cause = f"expected [{show(op.key)}, value] as in the call, not {show(op.result)}"
            raise BadHistory(cause, op.return_line)


def _holds_tuples(operations: list[Operation]) -> bool:
    """Pairs may be plain values too, so it takes a sign that they are not."""
    if not all(map(_may_carry_tuple, operations)):
        return False
    reads = [op for op in operations if op.f in _OBSERVERS]
    if any(op.value is not None and op.value[1] is None for op in reads):
        return True
    # A plain cas from one pair to another would have a list where the key is.
    swaps = [op for op in operations if op.f in ("cas", "txn")]
    if any(isinstance(op.value[0], list | tuple) for op in swaps):
        return False
    if swaps:  # A plain one from the initial nil would have nil there.
        return all(op.value[0] is not None for op in swaps)
    return not reads


def _may_carry_tuple(op: Operation) -> bool:
    if op.key is not None:
        return False
    if op.value is None and op.f in _OBSERVERS:
        return op.outcome != "ok" or is_pair(op.result)
    if not is_pair(op.value):
        return False
    return op.f not in ("cas", "txn") or isinstance(op.value[1], list | tuple)


def split_by_key(operations: list[Operation]) -> list[list[Operation]]:
    """Linearizability is local: a history has it exactly when each key's operations do."""
    parts: defaultdict[Hashable, list[Operation]] = defaultdict(list)
    for op in operations:
        key = op.key
        try:
            parts[key if type(key) in SCALARS else freeze(key)].append(op)
        except ValueError as error:
            raise BadHistory(str(error), op.line) from None
    return list(parts.values())
