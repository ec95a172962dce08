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
    """Simulates one run, and gives it if it breaks the same property."""
    trials.begin_trial()
    run = simulate(_smaller_plan(draft.plan, trials.random), recorded=False)
    trials.work += 2 * len(run.steps)  # drawing a step costs as much as taking it
    if not (trials.is_same(run.violation) and run.shows_in_replay):
        return None
    return trials.attempt(draft_of(run))


def _smaller_plan(plan: Plan, random: Random) -> Plan:
    protocol = plan.find_protocol()
    usual = min((size for size in protocol.sizes if size >= USUAL_NODES), default=plan.nodes)
    nodes = random.choice((plan.nodes, usual, usual))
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
