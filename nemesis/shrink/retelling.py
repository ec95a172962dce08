"""Short runs made afresh from the timeouts, commands and crashes that a draft contains."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random

from msgspec.structs import replace

from raftlab.nemesis.plan import Plan
from raftlab.nemesis.shrink.draft import Draft, Move
from raftlab.nemesis.shrink.options import redraw, refit
from raftlab.node.client import Invoke, Meet
from raftlab.transport import steps
from raftlab.transport.steps import Step
from raftlab.transport.world import is_client

MOST_CAUSES = 10
CLIENTS = ("c1", "c2")


def retell(draft: Draft, random: Random) -> Draft:
    """A few causes on a small cluster, each settled fairly among the nodes that are not apart."""
    plan = _small_plan(draft, random)
    cluster, clients = plan.cluster(), CLIENTS[: random.choice((1, 2))]
    joiners = [name for name in draft.servers() if name not in draft.plan.cluster()]
    moves = [Move(steps.Start(0, n), settles_without=()) for n in (*cluster, *clients, *joiners)]
    apart: Sequence[str] = ()
    for number, step in enumerate(_draw_causes(draft, random), 1):
        if random.random() < 0.35:
            apart = random.choice(((), (), clients, cluster[1:], *((name,) for name in cluster)))
        if is_client(step.actor):
            step.actor = random.choice(clients)
        else:  # the first node leads as a rule, and commands are for the leader
            leads = number == 1 or (type(step) is steps.Command and random.random() < 0.5)
            step.actor = cluster[0] if leads else random.choice(cluster)
        moves += (
            Move(each, settles_without=apart) for each in _in_full(step, number, cluster, random)
        )
    return Draft(plan, moves, draft.heal and steps.Heal(0, steps.NEMESIS))


def _small_plan(draft: Draft, random: Random) -> Plan:
    plan, sizes = draft.plan, [*draft.smaller_sizes(), draft.plan.nodes][:3]
    nodes = random.choice([*sizes, sizes[-1]])
    plan = replace(plan, nodes=nodes, options=refit(plan, nodes))
    return replace(plan, options=redraw(plan, random)) if random.random() < 0.7 else plan


def _draw_causes(draft: Draft, random: Random) -> list[Step]:
    """Each kind is as likely, but for commands, and the timer that first stirred the cluster."""
    kinds: dict[object, list[Step]] = defaultdict(list)
    for step in draft.causes():
        if type(step) is not steps.Start and type(getattr(step, "message", None)) is not Meet:
            kinds[type(step), is_client(step.actor), getattr(step, "name", None)].append(step)
    first: list[Step] = list(filter(None, [draft.first_timer()]))
    groups = [*kinds.values(), *(g for g in kinds.values() if type(g[0]) is steps.Command)]
    groups += [[step] for step in first]
    count = random.randrange(2, MOST_CAUSES) if groups else 0
    drawn = [*first, *(random.choice(random.choice(groups)) for _ in range(count))]
    times = sorted(step.time for step in drawn)
    return [replace(s, time=t, skew=0, more=False) for s, t in zip(drawn, times, strict=True)]


def _in_full(step: Step, number: int, cluster: Sequence[str], random: Random) -> Iterator[Step]:
    """The cause, with the steps that it needs before and after."""
    if isinstance(step, steps.Command) and isinstance(step.message, Invoke):
        step.message = replace(step.message, id=number)
        if random.random() < 0.5:
            servers = tuple(random.sample(cluster, len(cluster)))
            yield steps.Command(step.time, step.actor, Meet(servers))
    if isinstance(step, steps.Damage):
        yield steps.Crash(step.time, step.actor)
    yield step
    if isinstance(step, steps.Crash | steps.Damage | steps.Confirm):
        yield steps.Start(step.time, step.actor)
