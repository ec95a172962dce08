"""The search at its plainest: every path is run from the start, in a whole new world.

It copies nothing and remembers no transition. It lists the moves for itself, and shares with the
tuned search only the way in which a world is turned into a state.
"""

from collections import deque
from collections.abc import Iterator

from raftlab.nemesis.explore.actions import Action, FinishWrite, Receive, Restart, Tell, TimeOut
from raftlab.nemesis.explore.origin import Origin
from raftlab.nemesis.explore.quotas import spend
from raftlab.nemesis.explore.space import Space, State
from raftlab.nemesis.judge import Judge
from raftlab.transport.world import World, is_client

Choice = tuple[Action, int | None]  # and the quota that pays for it


def plain_search(origin: Origin, space: Space, max_depth: int | None = None) -> set[State]:
    seen = {space.root}
    queue: deque[tuple[list[Action], tuple[int, ...]]] = deque([([], space.quotas.full)])
    while queue:
        path, left = queue.popleft()
        if len(path) == max_depth:
            break
        for action, counter in _choices(origin, space, *origin.enact(path)):
            if counter is None or left[counter]:
                rest = left if counter is None else spend((left, counter))
                state = space.state_of(*origin.enact([*path, action]), rest)
                if state not in seen:
                    seen.add(state)
                    queue.append(([*path, action], rest))
    return seen


def _choices(origin: Origin, space: Space, judge: Judge, world: World) -> Iterator[Choice]:
    scenario, quotas = origin.scenario, space.quotas
    for (sender, receiver, *_), message in world.flights.items():
        if world.is_up(receiver) and scenario.may_deliver(sender, receiver, message):
            yield Receive(receiver, sender, message), None
            yield Receive(receiver, sender, message, keep=True), quotas.duplicates
    for (name, message), counter in zip(scenario.commands, quotas.commands, strict=True):
        if world.is_up(name):
            yield Tell(name, message), counter
    for client, invokes in space.operations.items():
        for invoke in invokes:
            if invoke.id not in judge.history.positions:
                yield Tell(client, invoke), None
            if invoke.id not in judge.history.positions or judge.history.is_open(invoke.id):
                break
    for name, actor in world.actors.items():
        if actor.requests:
            yield FinishWrite(name), None
        for timer in actor.timers:
            paid_by = quotas.for_timeout(name, timer)
            if paid_by is not None and scenario.may_time_out(actor.node, timer):
                yield TimeOut(name, timer), paid_by
        if not is_client(name) and quotas.for_crash(name) is not None:
            for landed in range(len(actor.requests) + 1):
                yield Restart(name, landed), quotas.for_crash(name)
