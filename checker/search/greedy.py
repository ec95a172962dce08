"""Follow one configuration by rules of thumb. They may get stuck, but never break a rule."""

from collections.abc import Callable, Hashable

from raftlab.checker.budget import Budget
from raftlab.checker.machine import ILLEGAL, QUERY, SWAP, UNSEEN, WRITE, Action
from raftlab.checker.search.infos import InfoPool
from raftlab.checker.search.window import Config, Window


def run_greedily(
    window: Window,
    offset: int,
    stop: int,
    config: Config,
    infos: Callable[[], InfoPool],
    budget: Budget,
) -> tuple[int, Config]:
    """Pass the window's returns from `offset` up to `stop`, and say how far that got."""
    state, done, covered, horizon, spent, trail = config
    reads, writes, swaps, called = window.reads, window.writes, window.swaps, window.called
    due, base = window.schedule.due, window.base
    actions, queries = window.machine.actions, window.queries
    while offset < stop:
        now, bit = called[offset], 1 << offset
        done |= window.satisfied(state, now & ~done) if queries else reads.get(state, 0) & now
        if done & bit:
            offset += 1
            continue
        index = due[base + offset]
        kind, needs, gives = action = actions[index]
        if kind == SWAP and state == needs:
            state, done, trail = gives, done | bit, (index, trail)
            continue
        if kind > SWAP or kind == QUERY:
            budget.spend(1)
            config = state, done, covered, horizon, spent, trail
            if not (stepped := _step_once(window, offset, config, action, infos())):
                break
            state, done, _, _, spent, trail = stepped
            continue
        waiting, write, value = now & ~done, bit, gives
        if kind != WRITE:
            write, value = writes.get(needs, 0) & waiting, needs
            write &= -write
            if not write:
                break
            index = due[base + write.bit_length() - 1]
        if window.stepped and waiting & (window.read_mask | window.extend_mask) & ~bit:
            break  # They may belong before this write, and only a search can tell.
        if covered & write and covered & bit and kind != SWAP and state != value:
            hidden = done | write | covered & reads.get(value, 0)
            if _rather_keep(window, state, value, now, hidden):
                done, trail = hidden, (~index, trail)
                continue
        if swap := swaps.get(state, 0) & waiting:  # This may be its last chance.
            index = window.index_of(swap & -swap)
            state, done, trail = actions[index][2], done | swap & -swap, (index, trail)
            continue
        state, done, trail = value, done | write, (index, trail)
        covered, horizon = now, window.horizons[offset]
    return offset, (state, done, covered, horizon, spent, trail)


def _step_once(
    window: Window, offset: int, config: Config, due: Action, infos: InfoPool
) -> Config | None:
    """Place the action that is due, or the one that the model would have first."""
    state, done, covered, horizon, spent, trail = config
    machine, waiting = window.machine, window.called[offset] & ~done
    action = machine.prerequisite(state, due, lambda a: window.stepped.get(a, 0) & waiting > 0)
    bit = window.stepped.get(action, 0) & waiting
    bit &= -bit
    group = infos.stepped.get(action)
    if bit:
        index = window.index_of(bit)
    elif group and (taken := group.take(spent, window.horizons[offset])):
        index, spent = taken
    else:
        return None
    after = machine.step(state, action)
    if after is ILLEGAL or after is UNSEEN:
        return None
    if machine.grows and after > window.lowest_read(done)[0]:
        return None
    return after, done | bit, covered, horizon, spent, (index, trail)


def _rather_keep(window: Window, state: Hashable, value: Hashable, now: int, done: int) -> bool:
    """Whether the present state is wanted sooner than the value that would replace it."""
    old = (window.reads.get(state, 0) | window.swaps.get(state, 0)) & ~now
    if not old:
        return False
    new = (window.reads.get(value, 0) | window.swaps.get(value, 0)) & ~done
    return not new or old & -old < new & -new
