"""Decide whether a history is linearizable."""

import os
import time
from collections import deque
from collections.abc import Iterable, Iterator
from io import TextIOBase
from typing import Any, BinaryIO, cast

from raftlab.checker.budget import DEFAULT_MEMORY_MB, Budget, Exhausted
from raftlab.checker.formats.reader import read_batches
from raftlab.checker.hint import complete_order, hinted_updates
from raftlab.checker.history import in_batches, pair, split_by_key, unpack_key_tuples
from raftlab.checker.machine import Machine
from raftlab.checker.models import registry
from raftlab.checker.models.custom import Custom, Model
from raftlab.checker.operation import BadHistory, Batch, Operation
from raftlab.checker.result import Result
from raftlab.checker.search.driver import search
from raftlab.checker.timed import from_times, is_timed

History = str | os.PathLike[str] | BinaryIO | Iterable[Any]


def check(
    history: History,
    model: str | Model | None = None,
    *,
    initial: Any = ...,
    timeout: float | None = None,
    max_steps: int | None = None,
    max_memory_mb: float = DEFAULT_MEMORY_MB,
    hint: Iterable[int] | None = None,
) -> Result:
    """Judge a history: a path, a binary stream, a list of events, or a list of timed operations.

    `model` is a name or a `Model`, and is inferred if left out. Running out of `timeout` seconds,
    `max_steps` (which counts alike on every machine) or memory gives the verdict "unknown". `hint`
    lists the positions of calls in their claimed commit order, and can only make the check faster.
    Raises `BadHistory` for input that cannot be judged.
    """
    if not (model is None or isinstance(model, Model) or model in registry.MODELS):
        raise BadHistory(f"unknown model {model!r}; choose from: {', '.join(registry.MODELS)}")
    started = time.perf_counter()
    budget, result = Budget(timeout, max_steps), Result()
    try:
        result.operations = _load(history, budget, result)
        machines = _bind(result, model, initial, budget)
        budget.limit_memory(max_memory_mb)
        _judge(machines, _ranks(hint), budget, result)
    except Exhausted as reason:
        result.give_up(str(reason))
    except BadHistory as error:
        is_path = isinstance(history, str | os.PathLike)
        error.file = str(history) if is_path else getattr(history, "name", None)
        raise
    result.steps = budget.steps
    result.check_seconds = time.perf_counter() - started - result.parse_seconds
    return result


def _load(history: History, budget: Budget, result: Result) -> list[Operation]:
    if isinstance(history, str | os.PathLike):
        with open(history, "rb") as stream:
            return _load(stream, budget, result)
    if isinstance(history, TextIOBase):
        raise BadHistory("a stream must be binary: open the file with 'rb', or give its path")
    if hasattr(history, "read"):
        return pair(_clocked(read_batches(cast(BinaryIO, history)), budget, result), result.notes)
    records = history if isinstance(history, list) else list(history)
    if records and is_timed(records[0]):
        return from_times(records)
    return pair(_clocked(in_batches(enumerate(records, 1)), budget, result), result.notes)


def _clocked(batches: Iterator[Batch], budget: Budget, result: Result) -> Iterator[Batch]:
    """Pass batches on, counting the time to decode them and minding the timeout."""
    while True:
        started = time.perf_counter()
        batch = next(batches, None)
        result.parse_seconds += time.perf_counter() - started
        if batch is None:
            return
        budget.spend(0)
        yield batch


def _bind(result: Result, model: str | Model | None, initial: Any, budget: Budget) -> list[Machine]:
    """A machine for each key. All are built first, so that bad input is never missed."""
    operations = result.operations
    uses = registry.first_uses(operations)
    if isinstance(model, Model):
        result.model = "custom"
        parts = split_by_key(operations) if model.keyed else [operations]
        return [Custom(model, part, model.initial if initial is ... else initial) for part in parts]
    unpack_key_tuples(operations)
    result.model = name = model or registry.infer_model(operations, uses)
    registry.require_functions(name, uses)
    bind, state = registry.MODELS[name].bind, registry.initial_state(name, initial)
    machines = []
    for part in split_by_key(operations):
        budget.spend(0)
        machines.append(bind(part, state))
    return machines


def _ranks(hint: Iterable[int] | None) -> dict[int, int] | None:
    """For the position of each hinted call, its first place in the hint."""
    if hint is None:
        return None
    return {position: rank for rank, position in enumerate(dict.fromkeys(hint))}


def _judge(
    machines: list[Machine], ranks: dict[int, int] | None, budget: Budget, result: Result
) -> None:
    """Give the keys turns, until one has a conflict or all have an order."""
    turns: deque[Iterator[None]] = deque()
    for machine in machines:
        updates = None if ranks is None else hinted_updates(machine, ranks)
        if updates is not None and complete_order(machine, updates) is not None:
            result.record(machine, updates)
        else:
            turns.append(_decide(machine, budget, result))
    while turns and result.verdict != "invalid":
        attempts = turns.popleft()
        if next(attempts, "finished") is None:
            turns.append(attempts)
    if result.verdict != "invalid":
        result.verdict = "valid"


def _decide(machine: Machine, budget: Budget, result: Result) -> Iterator[None]:
    result.record(machine, (yield from search(machine, budget)))
