"""Decide how hard to search, and where."""

from bisect import bisect_left
from collections.abc import Collection, Generator, Iterator
from contextlib import suppress

from raftlab.checker.budget import Budget, Portion, PortionSpent
from raftlab.checker.machine import Conflict, Machine, Order
from raftlab.checker.operation import NEVER
from raftlab.checker.search.sweep import Sweep

FIRST_WIDTH = 4
FIRST_REWIND = 8
_DEEP_FROM_WIDTH = 30
_GUESS_STEPS_PER_OPERATION = 20
_MARGIN = 2
_SLICE_STEPS = 2000

# Yields between attempts, so that a hard key cannot starve the others.
Search = Generator[None, None, Order | Conflict]


def search(machine: Machine, budget: Budget, *, use_slices: bool = True) -> Search:
    for simpler, equivalent in machine.simplifications():
        if equivalent:
            break
        with suppress(PortionSpent):
            share = Portion(budget, _GUESS_STEPS_PER_OPERATION * len(machine.operations))
            if isinstance(order := _finish(_search(simpler, share, False)), list):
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
    while not sweep.go_narrow(sweep.end):
        if conflict := (yield from _get_unstuck(sweep, use_slices)):
            return conflict
    return sweep.order()


def _get_unstuck(sweep: Sweep, use_slices: bool) -> Generator[None, None, Conflict | None]:
    """Try again, wider and from further back, until the sweep gets past or is proved stuck."""
    stuck, due = sweep.rank, sweep.schedule.due
    reach = 1
    for attempt, (width, distance) in enumerate(_attempts(stuck)):
        steps_before = sweep.budget.steps
        sweep.rewind(stuck - distance)
        if sweep.go_wide(min(stuck + 1 + _MARGIN, sweep.end), width):
            return None
        if sweep.exact:
            break
        stuck = max(stuck, sweep.rank)
        if use_slices and attempt:
            share = Portion(sweep.budget, _SLICE_STEPS + sweep.budget.steps - steps_before)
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
    return isinstance(_finish(search(part, budget, use_slices=False)), Conflict)


def _finish(attempts: Search) -> Order | Conflict:
    try:
        while True:
            next(attempts)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
