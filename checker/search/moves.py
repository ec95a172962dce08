"""The moves worth making at one return. Each rule that leaves a move out says why it may."""

from collections.abc import Hashable, Iterator

from raftlab.checker.budget import Budget
from raftlab.checker.machine import EXTEND, ILLEGAL, READ, SWAP, UNSEEN, WRITE, Action
from raftlab.checker.search.infos import InfoClass, InfoPool
from raftlab.checker.search.window import Config, Window

# A configuration on the way to placing the target, and whether it is *settled*: whether its last
# move achieved something that a WRITE would not undo. Only a settled one may go on with a WRITE.
# Otherwise the moves since it last was could be left out, or hidden later.
Node = tuple[Config, bool]

_RETURNS_AHEAD = 6


def hide(window: Window, infos: InfoPool, target: int, config: Config) -> Config | None:
    """Place the target just before the last WRITE, with a write to explain it if it reads."""
    state, done, covered, horizon, spent, trail = config
    if not covered & target:
        return None
    index = window.index_of(target)
    kind, needs, value = window.machine.actions[index]
    if kind not in (READ, WRITE, EXTEND):
        return None
    if kind == READ:
        value = needs
        if writes := window.writes.get(value, 0) & covered & ~done:
            done |= writes & -writes
            index = window.index_of(writes & -writes)
        elif (group := infos.writes.get(value)) and (taken := group.take(spent, horizon)):
            index, spent = taken
        else:
            return None
    if kind != EXTEND:
        done |= window.reads.get(value, 0) & covered
    return state, done | target, covered, horizon, spent, (~index, trail)


class Moves:
    """The *target* is the operation that returns. Moves stop as soon as it is placed."""

    def __init__(self, window: Window, offset: int, infos: InfoPool, budget: Budget) -> None:
        self.window, self.infos, self.budget = window, infos, budget
        self.machine = window.machine
        self.target = 1 << offset
        self.now = window.called[offset]
        self.horizon = window.horizons[offset]
        self.action = self.machine.actions[window.index_of(self.target)]
        self.open = self.now >> offset << offset
        self.stepped = [(a, mask) for a, mask in window.stepped.items() if mask & self.open]
        self._sources = self._find_sources()
        self._useful_writes = self._find_useful_writes()

    def is_promising(self, state: Hashable, done: int) -> bool:
        """Where appends and writes mix: whether a read that is due soon can follow this state."""
        if not self.window.stepped or not self.window.writes:
            return state is not UNSEEN
        soon = ((1 << self.now.bit_length() + _RETURNS_AHEAD) - self.target) & ~done
        reads, leads_to = self.window.reads, self.machine.leads_to
        return any(leads_to(state, needs) for needs, mask in reads.items() if mask & soon)

    def certain(self, node: Node) -> Iterator[Node]:
        """Place one open operation that is known to have happened, the soonest due first."""
        (state, done, covered, _, spent, _), settled = node
        window, waiting = self.window, self.now & ~done
        candidates = 0
        if settled:
            for mask in self._useful_writes:
                mask &= waiting
                candidates |= mask & -mask  # Of identical operations, the one due first will do.
        for _, mask in self.stepped:
            # A covered one has a way out that the others lack, so the two are not identical.
            for alike in mask & waiting & covered, mask & waiting & ~covered:
                candidates |= alike & -alike
        candidates |= window.swaps.get(state, 0) & waiting
        if self.machine.commutes:
            candidates &= self._commuting_allowed(done, settled)
        tried = set()
        while candidates:
            bit = candidates & -candidates
            candidates ^= bit
            index = window.index_of(bit)
            action = self.machine.actions[index]
            if action[0] == SWAP:
                if action in tried:
                    continue
                tried.add(action)
            if child := self._apply(node, index, action, bit, spent):
                yield child

    def uncertain(self, node: Node) -> Iterator[Node]:
        """Place one info operation."""
        (state, done, _, _, spent, _), settled = node
        if self.machine.commutes and not self._commuting_allowed(done, False):
            return
        groups = [g for g in self.infos.swaps_from.get(state, ()) if self._wanted(g.action[2])]
        if settled:
            groups += self._useful_infos(self.now & ~done)
        groups += self.infos.stepped.values()
        self.budget.spend(1 + len(groups) // 8)
        for group in groups:
            taken = group.take(spent, self.horizon)
            if taken and (child := self._apply(node, taken[0], group.action, 0, taken[1])):
                yield child

    def _apply(self, node: Node, index: int, action: Action, bit: int, spent: int) -> Node | None:
        state, done, covered, horizon, _, trail = node[0]
        kind, _, after = action
        if kind == WRITE:
            covered, horizon = self.now, self.horizon
        elif kind != SWAP:
            self.budget.spend(1)
            after = self.machine.step(state, action)
            if after is ILLEGAL or (after == state and not bit):
                return None
            if after is UNSEEN and bit != self.target:
                return None  # Nothing can observe it, so it can wait or be hidden.
            if self.machine.grows and after > self.window.lowest_read(done)[0]:
                return None
        reads = self.window.satisfied(after, self.now & ~done)
        settled = kind != WRITE and bool(reads or (bit and kind != EXTEND))
        return (after, done | bit | reads, covered, horizon, spent, (index, trail)), settled

    def _commuting_allowed(self, done: int, settled: bool) -> int:
        """Commuting updates go before the target only to reach an open read."""
        reads = self.window.lowest_read(done)[1] if self.machine.grows else self.window.read_mask
        others = ~self.target if reads & self.now & ~done else 0
        return others | self.target if settled else others

    def _wanted(self, value: Hashable) -> bool:
        """Whether the value can be observed at this return, directly or through info swaps."""
        sources = self._sources
        return (
            sources is None or value in sources or self.window.reads.get(value, 0) & self.open > 0
        )

    def _find_sources(self) -> dict[Hashable, None] | None:
        """The values that are worth writing before the target, or None if any might be.

        A write that only reads observe is not among them, as it can be hidden when they return.
        """
        if self.stepped or self.infos.stepped:
            return None
        window = self.window
        needed = [value for value, mask in window.swaps.items() if mask & self.open]
        sources = dict.fromkeys([*needed, self.action[1]] if self.action[0] == READ else needed)
        if self.infos.swaps_to:
            needed += [value for value, mask in window.reads.items() if mask & self.open]
            sources.update(self.infos.leading_to(needed, self.horizon))
        return sources

    def _find_useful_writes(self) -> list[int]:
        writes, sources = self.window.writes, self._sources
        values = [v for v in writes if v is not UNSEEN] if sources is None else sources
        masks = [mask for value in values if (mask := writes.get(value, 0) & self.open)]
        return [*masks, self.target] if self.action[0] == WRITE else masks

    def _useful_infos(self, waiting: int) -> list[InfoClass]:
        """An open write of the same value does as well, and leaves the info one for later."""
        infos, writes = self.infos.writes, self.window.writes
        values = infos if self._sources is None else self._sources
        return [infos[v] for v in values if v in infos and not writes.get(v, 0) & waiting]
