"""Looks for the same failure in short simulated runs of the same plan.

A long run may be too brittle to cut: each part sets the indexes and terms that the next relies on.
But its options and faults are known to suit the bug, so a small run often finds it again.
"""

from random import Random

from msgspec.structs import replace

from raftlab.nemesis.plan import Plan
from raftlab.nemesis.run import simulate
from raftlab.nemesis.shrink.draft import Draft, draft_of
from raftlab.nemesis.shrink.options import redraw, refit
from raftlab.nemesis.shrink.trials import Trials

USUAL_NODES = 3


def hunt(trials: Trials, draft: Draft) -> Draft | None:
    """One run."""
    trials.begin_trial()
    run = simulate(_smaller_plan(draft, trials.random), recorded=False)
    trials.work += 2 * len(run.steps)  # drawing a step costs as much as taking it
    if not (trials.is_same(run.violation) and run.shows_in_replay):
        return None
    return trials.attempt(draft_of(run))


def _smaller_plan(draft: Draft, random: Random) -> Plan:
    plan, protocol = draft.plan, draft.plan.find_protocol()
    sizes = [size for size in draft.smaller_sizes() if size >= USUAL_NODES][:1]
    nodes = random.choice((plan.nodes, *sizes, *sizes))
    concurrency = min(plan.concurrency, random.choice((2, 4, 6)))
    plan = replace(
        plan,
        seed=random.getrandbits(30),
        nodes=nodes,
        concurrency=concurrency,
        clients=min(plan.clients, concurrency),
        keys=1,
        faults=tuple(kind for kind in plan.faults if protocol.faults[kind].least_nodes <= nodes),
        time_limit_us=protocol.beat_us * random.choice((6, 12, 20)),
        options=refit(plan, nodes),
    )
    return replace(plan, options=redraw(plan, random)) if random.random() < 0.5 else plan
