"""Refuses a schedule that no run could have recorded, before the nodes are blamed for it."""

import re
from collections.abc import Sequence
from random import Random

import msgspec

from raftlab.nemesis.follower import is_invocation
from raftlab.nemesis.plan import Choices, Plan
from raftlab.nemesis.protocol import Protocol
from raftlab.nemesis.workloads import Workload
from raftlab.node.client import Invoke, Meet
from raftlab.transport import steps
from raftlab.transport.errors import BadInput, choose
from raftlab.transport.steps import NEMESIS, Step
from raftlab.transport.world import is_client

ACTOR = re.compile(r"[nc][0-9]{1,9}")
LARGEST_COUNT = 10_000
LARGEST_NUMBER = 2**62


def vet(plan: Plan, recorded: Sequence[Step]) -> None:
    protocol = plan.find_protocol()
    try:
        _vet_plan(plan, protocol)
    except BadInput as error:
        raise BadInput(f"the schedule's plan is impossible: {error}") from None
    workload = protocol.workloads[plan.workload]
    started: set[str] = set()
    ids: set[int] = set()
    for number, step in enumerate(recorded, 1):
        if type(step) is steps.Start:
            started.add(step.actor)
        if problem := _problem_with(step, started) or _problem_with_call(step, workload, ids):
            raise BadInput(f"step {number} is impossible: {problem:.200}")


def _vet_plan(plan: Plan, protocol: Protocol) -> None:
    """It must be one that the options of `raftlab run` could have asked for."""
    Choices(
        protocol=plan.protocol,
        workload=plan.workload,
        require=plan.properties,
        nodes=plan.nodes,
        concurrency=plan.concurrency,
        options=plan.options,
    )
    for kind in plan.faults:
        choose("fault", kind, protocol.faults)
    if not (1 <= plan.keys <= LARGEST_COUNT and 1 <= plan.clients <= LARGEST_COUNT):
        raise BadInput(f"keys and clients must be from 1 to {LARGEST_COUNT}")
    for name, drawn in protocol.options(Random(0), plan.nodes).items():
        given = plan.options.get(name, drawn)
        if isinstance(drawn, int | float) and not isinstance(given, int | float):
            raise BadInput(f"the option {name} cannot be {given!r:.50}")


def _problem_with(step: Step, started: set[str]) -> str | None:
    numbers = (each for each in msgspec.structs.astuple(step) if isinstance(each, int))
    if step.time < 0 or max(map(abs, numbers)) > LARGEST_NUMBER:
        return "one of its numbers is out of range"
    if isinstance(step, steps.Mark):
        names = step.nodes if isinstance(step, steps.Heal) else ()
        known = step.actor == NEMESIS and all(map(ACTOR.fullmatch, names))
        return None if known else f"a mark belongs to {NEMESIS}, and can name only nodes"
    if not ACTOR.fullmatch(step.actor):
        return f"{step.actor!r} is neither a node (n1, n2, ...) nor a client (c1, c2, ...)"
    if step.actor not in started and type(step) is not steps.Drop:
        return f"{step.actor} was never started"
    if isinstance(step, steps.Command) and step.message == [Meet.__name__, []]:
        return f"{step.actor} is pointed at no server"
    return None


def _problem_with_call(step: Step, workload: Workload, ids: set[int]) -> str | None:
    if not (isinstance(step, steps.Command) and is_invocation(step)):
        return None
    if not is_client(step.actor):
        return f"{step.actor} is no client, so it takes no operation"
    try:
        invoke = msgspec.convert(step.message, Invoke)
        workload.invocation(invoke.command)
    except (ValueError, TypeError, LookupError):
        return f"{step.message!r} is no operation of this workload"
    if invoke.id in ids:
        return f"there is another operation {invoke.id}"
    ids.add(invoke.id)
    return None
