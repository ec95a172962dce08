"""Verify a claimed commit order against the model and real time, without searching."""

from bisect import bisect_left
from collections.abc import Hashable, Mapping
from itertools import accumulate

from raftlab.checker.machine import ILLEGAL, QUERY, READ, UNSEEN, Machine, Order
from raftlab.checker.operation import NEVER


def hinted_updates(machine: Machine, ranks: Mapping[int, int]) -> Order:
    """The machine's updates as a hint orders them. `ranks` maps a call's position to its place."""
    calls, actions = machine.calls, machine.actions
    updates = [i for i, call in enumerate(calls) if call in ranks and actions[i][0] > QUERY]
    return sorted(updates, key=lambda index: ranks[calls[index]])


def complete_order(machine: Machine, updates: Order) -> list[int] | None:
    """A legal order of all operations that keeps the updates in sequence, or None.

    The nth update has the place 2n - 1, and reads of the state that it leaves have 2n. Each read
    goes to the first state that suits it, behind all that returned before its call.
    """
    calls, returns, actions = machine.calls, machine.returns, machine.actions
    step, places = machine.step, [-1] * len(calls)
    states, applied = _replay(machine, updates)
    for number, index in enumerate(applied):
        places[index] = 2 * number + 1
    latest_calls = list(accumulate([calls[index] for index in applied], max))
    floor = 0
    for moment in machine.moments():
        if moment < 0:
            if places[~moment] > floor:
                floor = places[~moment]
            continue
        kind, needs, _ = action = actions[moment]
        if kind > QUERY:
            if places[moment] < floor and (places[moment] > 0 or returns[moment] != NEVER):
                return None
            continue
        first = (floor + 1) // 2
        if kind == READ and states[first] == needs:
            places[moment] = 2 * first
            continue
        last = bisect_left(latest_calls, returns[moment])
        for number in range(first, last + 1):
            if step(states[number], action) is not ILLEGAL:
                places[moment] = 2 * number
                break
        else:
            return None
    return sorted(range(len(places)), key=places.__getitem__)[places.count(-1) :]


def _replay(machine: Machine, updates: Order) -> tuple[list[Hashable], Order]:
    """The states that the updates lead through, and the updates less those that were illegal."""
    step, actions = machine.step, machine.actions
    # States can be large, so only those that some read could match are kept.
    wanted = {needs: needs for kind, needs, _ in actions if kind == READ}
    keep_all = QUERY in [action[0] for action in actions]
    state = machine.initial
    states, applied = [state], []
    for index in updates:
        if (after := step(state, actions[index])) is not ILLEGAL:
            state = after
            states.append(state if keep_all else wanted.get(state, UNSEEN))
            applied.append(index)
    return states, applied
