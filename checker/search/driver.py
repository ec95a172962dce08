"""Decide how hard to search, and where."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import suppress
from functools import partial

from raftlab.checker.budget import Budget, Portion, PortionSpent
from raftlab.checker.machine import Conflict, Machine, Order
from raftlab.checker.operation import NEVER
from raftlab.checker.search import walk
from raftlab.checker.search.sweep import Sweep

FIRST_WIDTH = 4
FIRST_REWIND = 8
_DEEP_FROM_WIDTH = 30
_GUESS_STEPS_PER_OPERATION = 20
_MARGIN = 2
_SLICE_STEPS = 2000
_RETURNS_PER_STAGE = 32
# The sweep works alone while it keeps within so many steps of this pace.
PATIENCE = 30_000
_STEPS_PER_RETURN = 3
# Less two for each setback, since a walk that keeps failing may have met a violation.
_WALK_STEPS_PER_SWEEP_STEP = 8

# Yields between attempts, so that a hard key cannot starve the others.
Search = Generator[None, None, Order | Conflict]


def search(machine: Machine, budget: Budget, *, use_slices: bool = True) -> Search:
    for simpler, equivalent in machine.simplifications():
        if equivalent:
            break
        with suppress(PortionSpent):
            share = Portion(budget, _GUESS_STEPS_PER_OPERATION * len(machine.operations))
            if isinstance(order := finish(_search(simpler, share, False)), list):
                return order
    outcome = yield from _search(simpler, budget, use_slices)
    if isinstance(outcome, Conflict) and simpler is not machine:
        return outcome._replace(reason=None)  # It is in the simpler machine's terms.
    return outcome


def _search(machine: Machine, budget: Budget, use_slices: bool) -> Search:
    budget.spend(1 + len(machine.operations) // 8)
    eager = machine.tries_shortcut_first()
    if eager and (verdict := machine.shortcut()) is not None:
        return verdict
    sweep = Sweep(machine, budget)
    stuck = not sweep.follow_rules_of_thumb(sweep.end)
    if stuck and not eager and (verdict := machine.shortcut()) is not None:
        return verdict
    if not stuck:
        return sweep.order()
    return (yield from _share_with_walk(sweep) if use_slices else _sweep_on(sweep, False))


def _share_with_walk(sweep: Sweep) -> Search:
    """While the sweep is slow, it takes turns with the walk. Only the sweep can refute."""
    machine, budget = sweep.machine, sweep.budget
    sweeping, walking = _sweep_on(sweep, True), walk.find_order(machine, budget)
    credit: float = PATIENCE
    furthest, suited = sweep.rank, False
    while credit > 0 or suited or (suited := walk.suits(machine)):
        before = budget.steps
        try:
            setbacks = next(sweeping if credit > 0 else walking) or 0
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        steps, gain = budget.steps - before, max(0, sweep.rank - furthest)
        furthest += gain
        if credit > 0:
            credit = min(PATIENCE, credit - steps + _STEPS_PER_RETURN * gain)
        else:
            credit += steps / max(1, _WALK_STEPS_PER_SWEEP_STEP - 2 * setbacks)
        yield
    return (yield from sweeping)


def _sweep_on(sweep: Sweep, use_slices: bool) -> Search:
    while not (yield from _in_stages(sweep, sweep.end, sweep.go_narrow))[0]:
        if conflict := (yield from _get_unstuck(sweep, use_slices)):
            return conflict
    return sweep.order()


def _in_stages(
    sweep: Sweep, stop: int, advance: Callable[[int], bool]
) -> Generator[None, None, tuple[bool, int]]:
    """Whether the sweep got to `stop`, and the steps that took. Others have turns in between."""
    steps = 0
    while True:
        before = sweep.budget.steps
        passed = advance(min(sweep.rank + _RETURNS_PER_STAGE, stop))
        steps += sweep.budget.steps - before
        if not passed or sweep.rank >= stop:
            return passed, steps
        yield


def _get_unstuck(sweep: Sweep, use_slices: bool) -> Generator[None, None, Conflict | None]:
    """Try again, wider and from further back, until the sweep gets past or is proved stuck."""
    stuck, due = sweep.rank, sweep.schedule.due
    reach = 1
    for attempt, (width, distance) in enumerate(_attempts(stuck)):
        sweep.rewind(stuck - distance)
        stop = min(stuck + 1 + _MARGIN, sweep.end)
        passed, steps = yield from _in_stages(sweep, stop, partial(sweep.go_wide, width=width))
        if passed:
            return None
        if sweep.exact:
            break
        stuck = max(stuck, sweep.rank)
        if use_slices and attempt:
            share = Portion(sweep.budget, _SLICE_STEPS + steps)
            with suppress(PortionSpent):
                while reach < len(sweep.machine.operations):
                    if conflict := refute_near(sweep.machine, due[stuck], reach, share):
                        return conflict
                    reach *= 2
        yield
    return Conflict(due[sweep.rank])


def _attempts(stuck: int) -> Iterator[tuple[int, int]]:
    """Widths and distances. Most wrong turns are recent, but a wasted info operation can be old."""
    width, distance = FIRST_WIDTH, FIRST_REWIND
    while True:
        yield width, distance
        if width >= _DEEP_FROM_WIDTH and distance < stuck:
            narrow = max(FIRST_WIDTH, width * distance // stuck)
            yield narrow, 4 * width * distance // narrow
        width, distance = width * 3, distance * 3


def refute_near(machine: Machine, culprit: int, reach: int, budget: Budget) -> Conflict | None:
    """Try to refute the slice of the culprit and the operations called near its return."""
    operations = machine.operations
    end = operations[culprit].ret
    # Operations are in the order of their calls, so the neighbours in time are neighbours here.
    last = bisect_left(operations, end, key=lambda op: op.call)
    near = range(max(0, last - reach), min(last + reach // 2, len(operations)))
    suspects = {culprit, *(index for index in near if operations[index].ret != NEVER)}
    return Conflict(culprit, suspects) if clash(machine, suspects, budget) else None


def clash(machine: Machine, suspects: Collection[int], budget: Budget) -> bool:
    """Whether the suspects' slice has no legal order."""
    part = machine.slice(suspects, budget)
    return isinstance(finish(search(part, budget, use_slices=False)), Conflict)


def finish(attempts: Generator[object, None, Order | Conflict]) -> Order | Conflict:
    try:
        while True:
            next(attempts)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
