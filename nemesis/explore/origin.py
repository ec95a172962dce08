"""Where a search begins: after a scenario's prelude, or at a step of a recorded run."""

from collections.abc import Sequence
from copy import copy
from random import Random

import attrs
from msgspec.structs import replace

from raftlab.nemesis.explore.actions import Action, Performer
from raftlab.nemesis.explore.prelude import Prelude
from raftlab.nemesis.judge import Judge
from raftlab.nemesis.plan import Choices, Plan
from raftlab.nemesis.protocol import Protocol
from raftlab.nemesis.replay import replay
from raftlab.nemesis.run import stage
from raftlab.nemesis.scenario import Scenario
from raftlab.nemesis.schedule import Schedule
from raftlab.nemesis.watchdog import watchdog
from raftlab.transport import steps
from raftlab.transport.errors import BadInput, choose
from raftlab.transport.world import NotEnabled, World, is_client

NEED_TIME = ("liveness", "convergence")  # no finite run breaks them while the clocks stand still
_INPUTS = (steps.Start, steps.Deliver, steps.Timer, steps.Command, steps.Confirm, steps.Flush)


@attrs.frozen
class Origin:
    plan: Plan  # its properties are those searched for
    scenario: Scenario
    steps: Sequence[steps.Step]
    performer: Performer

    def enact(self, actions: Sequence[Action] = (), recorded: bool = False) -> tuple[Judge, World]:
        """Take a new world through the first steps, and then through these actions."""
        judge, world = stage(self.plan, recorded)
        with watchdog(world):
            for step in self.steps:
                world.apply(copy(step))
            for number, action in enumerate(actions, 1):
                self.performer.perform(world, action, number)
        return judge, world


def from_scenario(choices: Choices, scenario: Scenario, properties: Sequence[str] = ()) -> Origin:
    """Of `choices`, the protocol and the bug count."""
    plan = Plan(protocol=choices.protocol, bug=choices.bug)
    protocol = plan.find_protocol()
    nodes = scenario.nodes
    if nodes is None:
        nodes = min(protocol.sizes, key=lambda size: abs(size - 3))
    workload = scenario.workload or next(iter(protocol.workloads))
    attrs.evolve(choices, nodes=nodes, workload=workload)  # checks them
    options = protocol.options(Random(0), nodes) if scenario.options is None else scenario.options
    plan = replace(
        plan,
        nodes=nodes,
        workload=workload,
        options=dict(options),
        properties=_searchable(protocol, properties or scenario.properties, protocol.promises),
    )
    judge, world = stage(plan, recorded=False)
    prelude = Prelude(judge, world)
    with watchdog(world):
        try:
            for name in (*plan.cluster(), *_clients(scenario)):
                prelude.start(name)
            if scenario.prelude:
                scenario.call("prelude", prelude)
        except NotEnabled as reason:
            if judge.violation is None:
                raise BadInput(f"the scenario's prelude cannot go on: {reason}") from None
    return Origin(plan, scenario, world.trace, Performer(scenario.slow_disks))


def from_run(
    schedule: Schedule, step: int, scenario: Scenario, properties: Sequence[str] = ()
) -> Origin:
    """The run gives the cluster and its state after so many steps; the scenario only bounds."""
    world = replay(Schedule(schedule.plan, schedule.steps[:step], schedule.code)).world
    if not 0 < step <= len(schedule.steps):
        raise BadInput(f"there is no step {step}; the run has steps 1 to {len(schedule.steps)}")
    last_inputs = {each.actor: each for each in world.trace if isinstance(each, _INPUTS)}
    for name, last in last_inputs.items():
        if last.more and world.is_up(name):
            world.apply(steps.Flush(world.now, name, skew=last.skew))
    plan = schedule.plan
    searched = _searchable(plan.find_protocol(), properties or None, plan.properties)
    plan = replace(plan, mode="sim", properties=searched)
    skews = {name: last.skew for name, last in last_inputs.items()}
    # A missed deadline would make the story and a loose replay take the rest for a stall.
    prefix = [each for each in world.trace if type(each) is not steps.Deadline]
    return Origin(plan, scenario, prefix, Performer(scenario.slow_disks, skews))


def _clients(scenario: Scenario) -> list[str]:
    for name in scenario.operations:
        if not is_client(name):
            raise BadInput(f"the scenario gives operations to {name!r}; clients are c1, c2, ...")
    return list(scenario.operations)


def _searchable(
    protocol: Protocol, asked: Sequence[str] | None, promised: Sequence[str]
) -> tuple[str, ...]:
    late = protocol.judged_once_converged
    known = {name: "" for name in protocol.all_properties() if name not in (*NEED_TIME, *late)}
    for name in asked or ():
        if name in late:
            raise BadInput(
                f"{name} is judged once the nodes have converged, which a search does not wait "
                f"for; use `raftlab run --require {name}`"
            )
        choose("property to search for", name, known)
    return tuple(dict.fromkeys(asked or (name for name in promised if name in known)))
