"""A verdict counts only if its seed gives the same run every time."""

from collections.abc import Sequence
from itertools import zip_longest

import attrs

from raftlab.checker.violation import Violation
from raftlab.nemesis import protocols
from raftlab.nemesis.determinism.messages import find_unfit_message
from raftlab.nemesis.determinism.suspects import find_suspect
from raftlab.nemesis.determinism.twin import digests_elsewhere, digests_of
from raftlab.nemesis.plan import Choices, Plan
from raftlab.nemesis.run import Run, simulate
from raftlab.transport import steps
from raftlab.transport.errors import BadInput

PROPERTY = "determinism"

Outline = tuple[int, int, str]  # of a run without digests: its steps, its duration, its verdict

_CAUSES_HERE = "the wall clock, global random, or state that is shared outside a node"
_CAUSES_ELSEWHERE = "the order of a set, hash(), or the wall clock"


def outline(run: Run) -> Outline:
    return len(run.steps), run.world.now, run.verdict


def simulate_again(plan: Plan, first: Outline, sample: Sequence[Plan] = ()) -> Run:
    """The run once more, with digests. If a leak shows, in it or in the sample, that run instead.

    The built-in protocols are examined by the test suite, and here only if the outline differs.
    """
    run = simulate(plan)
    if outline(run) == first:
        if _is_stuck(run) or plan.protocol in protocols.BUILT_IN:
            return run
        return find_leak([run, *map(simulate, sample)]) or run
    both = "{} steps in {} µs, {}".format
    message = f"the seed gave two runs ({both(*first)}; {both(*outline(run))})"
    return find_leak([run]) or _convict(run, f"{message}; look for {_CAUSES_HERE}")


def find_leak(runs: Sequence[Run]) -> Run | None:
    """The first of these recorded runs that does not repeat, with that as its violation."""
    for run in runs:
        if unfit := find_unfit_message(run):
            return _convict(run, f"{_name_step(run, unfit.at)}: {unfit.problem}")
    return _find_difference(runs)


def refuse_leaks(plan: Plan) -> None:
    """For a search, which works each transition out once and so would never notice a leak."""
    if plan.protocol not in protocols.BUILT_IN:
        run = simulate(Choices(protocol=plan.protocol, bug=plan.bug).draw(0))
        if not _is_stuck(run) and (leak := _find_difference([run])) and leak.violation:
            raise BadInput(f"the protocol is not deterministic: {leak.violation.message}")


def _is_stuck(run: Run) -> bool:
    """Such a run takes seconds to repeat."""
    return run.violation is not None and run.violation.property == "bounded-work"


def _find_difference(runs: Sequence[Run]) -> Run | None:
    for run in runs:
        if leak := _compare(run, digests_of(simulate(run.plan)), "a second run", _CAUSES_HERE):
            return leak
    if protocols.is_unnamed(runs[0].plan.protocol):
        return None  # no other process can load it
    for twin in digests_elsewhere([run.plan for run in runs]):
        for run, digests in zip(runs, twin, strict=True):
            if leak := _compare(run, digests, "another process", _CAUSES_ELSEWHERE):
                return leak
    return None


def _compare(run: Run, digests: Sequence[int], where: str, causes: str) -> Run | None:
    for index, (own, other) in enumerate(zip_longest(digests_of(run), digests)):
        if own != other:
            cause = find_suspect(run.plan) or f"look for {causes}"
            step = _name_step(run, min(index, len(run.steps) - 1))
            return _convict(run, f"{step} is the first to differ in {where} of this seed; {cause}")
    return None


def _name_step(run: Run, index: int) -> str:
    match step := run.steps[index]:
        case steps.Deliver():
            event = f"gets {step.kind} from {step.sender}"
        case steps.Command():
            event = f"is given {step.message!r:.100}"
        case steps.Timer():
            event = f"has its timer {step.name!r} run out"
        case steps.Confirm():
            event = "finishes a write"
        case steps.Start():
            event = "starts"
        case _:
            event = f"takes a {type(step).__name__.lower()} step"
    return f"step {index + 1} ({step.actor} {event})"


def _convict(run: Run, message: str) -> Run:
    """Whatever else the run seemed to show may have come of the leak."""
    run.judge.violation = Violation(PROPERTY, message)
    return attrs.evolve(run, verdict="invalid", shows_in_replay=False)
