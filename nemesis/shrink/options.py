"""Other options for a plan's nodes, but only in pairings that the protocol itself draws.

Options may depend on each other, as read and write quorums do. A free mix could break the property
for a reason of its own, and the shrunk run would then tell of the wrong thing.
"""

from collections import defaultdict
from functools import cache
from itertools import combinations
from random import Random
from typing import Any

from raftlab.nemesis.plan import Plan
from raftlab.nemesis.protocol import Options, Protocol

DRAWS = 600
COMMON_DRAWS = 12  # a rarer value comes from the user or from a wide range, and binds no other


class _Drawn:
    def __init__(self, protocol: Protocol, nodes: int) -> None:
        random = Random(0)
        self.draws = [protocol.options(random, nodes) for _ in range(DRAWS)]
        holders: dict[tuple[str, str], set[int]] = defaultdict(set)
        for number, draw in enumerate(self.draws):
            for name, value in draw.items():
                holders[name, repr(value)].add(number)
        self._holders = {key: each for key, each in holders.items() if len(each) >= COMMON_DRAWS}
        self.choices = [(key[0], self.draws[min(s)][key[0]]) for key, s in self._holders.items()]

    def is_common(self, name: str, value: Any) -> bool:
        return (name, repr(value)) in self._holders

    def allows(self, options: Options) -> bool:
        holders = filter(None, (self._holders.get((k, repr(v))) for k, v in options.items()))
        return not any(a.isdisjoint(b) for a, b in combinations(holders, 2))


@cache
def _drawn(protocol: Protocol, nodes: int) -> _Drawn:
    return _Drawn(protocol, nodes)


def alternatives(plan: Plan) -> list[dict[str, Any]]:
    """The plan's options, with one of them changed in each possible way."""
    drawn = _drawn(plan.find_protocol(), plan.nodes)
    changed = ({**plan.options, name: value} for name, value in drawn.choices)
    return [options for options in changed if options != plan.options and drawn.allows(options)]


def redraw(plan: Plan, random: Random) -> dict[str, Any]:
    """Another of the protocol's draws, but for the values that it would not draw."""
    drawn = _drawn(plan.find_protocol(), plan.nodes)
    fresh = random.choice(drawn.draws)
    common = {name for name, value in plan.options.items() if drawn.is_common(name, value)}
    return {**plan.options, **{name: fresh[name] for name in fresh if name in common}}


def refit(plan: Plan, nodes: int) -> dict[str, Any]:
    """The options nearest to the plan's that suit a cluster of this size."""
    before, after = (_drawn(plan.find_protocol(), size) for size in (plan.nodes, nodes))
    drawn = {name: value for name, value in plan.options.items() if before.is_common(name, value)}
    if all(after.is_common(*option) for option in drawn.items()) and after.allows(drawn):
        return plan.options
    nearest = max(after.draws, key=lambda draw: sum(draw.get(k) == v for k, v in drawn.items()))
    return {**plan.options, **{name: nearest[name] for name in drawn if name in nearest}}
