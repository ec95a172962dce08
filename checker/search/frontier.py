"""Carry a set of configurations past one return."""

from collections import deque
from collections.abc import Hashable, Iterable

from raftlab.checker.search.moves import Moves, Node, hide
from raftlab.checker.search.window import Config

_NODES_PER_CONFIG = 24
_SPARE_NODES = 100
_RIVALS_COMPARED = 64


def pass_return(moves: Moves, frontier: list[Config], width: int) -> tuple[list[Config], bool]:
    """The best `width` ways to place the target, and whether no other way was left out."""
    expansion = _Expansion(moves, width)
    for config in frontier:
        if config[1] & moves.target:
            expansion.found.append(config)
            continue
        if hidden := hide(moves.window, moves.infos, moves.target, config):
            expansion.found.append(hidden)
        expansion.postpone([(config, True)], config[4].bit_count())
    expansion.run()
    moves.budget.spend(len(expansion.found))
    if len(expansion.found) < 2:
        return expansion.found, expansion.complete
    best = undominated(moves, _ranked(moves, expansion.found), width + 1)
    return best[:width], expansion.complete and len(best) <= width


class _Expansion:
    """Explores nodes by the number of info operations spent, so the frugal ones come first."""

    def __init__(self, moves: Moves, width: int) -> None:
        self.found: list[Config] = []
        self.complete = True
        self._moves, self._width = moves, width
        self._by_cost: dict[int, list[Node]] = {}
        self._seen: dict[Hashable, list[int]] = {}

    def postpone(self, nodes: Iterable[Node], cost: int) -> None:
        if fresh := self._sift(nodes):
            self._by_cost.setdefault(cost, []).extend(fresh)

    def run(self) -> None:
        while self._by_cost:
            cost = min(self._by_cost)
            visited = self._explore(self._by_cost.pop(cost))
            frugal = [c for c in self.found if c[4].bit_count() <= cost]
            good = sum(self._moves.is_promising(c[0], c[1]) for c in frugal)
            if good >= self._width:
                self.complete = False
                return
            if self._moves.horizon >= 0:
                for node in visited:
                    self.postpone(self._moves.uncertain(node), cost + 1)

    def _explore(self, roots: list[Node]) -> list[Node]:
        """One move from every root, then further moves, within limits that grow with the width."""
        max_nodes = _SPARE_NODES + _NODES_PER_CONFIG * self._width
        max_found = len(self.found) + 4 * self._width
        visited = roots[:max_nodes]
        queue = deque([child for root in visited for child in self._children(root)])
        while queue and len(visited) < max_nodes and len(self.found) < max_found:
            visited.append(queue.popleft())
            if self._moves.machine.grows:  # Sums are reached by depth, and overshooting ends it.
                queue.extendleft(self._children(visited[-1])[::-1])
            else:
                queue += self._children(visited[-1])
        if queue or len(roots) > max_nodes:
            self.complete = False
        return visited

    def _children(self, node: Node) -> list[Node]:
        self._moves.budget.spend(2)
        return self._sift(self._moves.certain(node))

    def _sift(self, nodes: Iterable[Node]) -> list[Node]:
        """Collect those that placed the target, and return the rest, less any seen before."""
        fresh = []
        for node in nodes:
            config, settled = node
            if config[1] & self._moves.target:
                self.found.append(config)
                continue
            spent = config[4]
            rivals = self._seen.setdefault((config[:4], settled), [])
            if not any(not rival & ~spent for rival in rivals):
                rivals.append(spent)
                fresh.append(node)
            if len(rivals) > _RIVALS_COMPARED:
                self._moves.budget.spend(len(rivals) // _RIVALS_COMPARED)
        return fresh


def _ranked(moves: Moves, configs: list[Config]) -> list[Config]:
    """The most promising first: few info operations spent, little owed, and writes in reserve."""
    window = moves.window
    # Writes are worth keeping in reserve. So are other blind updates, unless a write can hide them.
    reserve = window.write_mask or window.extend_mask

    def rank(config: Config) -> tuple[bool, int, int, int]:
        state, done, covered, _, spent, _ = config
        merit = (done & ~reserve).bit_count() - (done & reserve).bit_count()
        return (
            not moves.is_promising(state, done),
            spent.bit_count(),
            -merit,
            -(covered & moves.open).bit_count(),
        )

    return sorted(configs, key=rank)


def undominated(moves: Moves, configs: list[Config], limit: int) -> list[Config]:
    """Drop each configuration whose every future is also open to an earlier one.

    That one has the same state, spent no other info operations, and covers as much. It may have
    done more reads, and fewer of the updates that it can still hide.
    """
    window = moves.window
    reads, hideable = window.read_mask, window.write_mask | window.extend_mask
    later = ~moves.target & moves.open
    kept: list[Config] = []
    distinct = set()
    rivals: dict[Hashable, list[tuple[int, int, int, int]]] = {}
    for config in configs:
        state, done, covered, horizon, spent, _ = config
        covered &= later
        if (identity := (state, done, covered, horizon, spent)) in distinct:
            continue
        distinct.add(identity)
        strict = ~reads & ~hideable if window.writes or covered else ~reads
        alike = rivals.setdefault((state, done & strict), [])
        moves.budget.spend(len(alike) // 16)
        for their_done, their_covered, their_horizon, their_spent in alike:
            if not (
                their_done & ~done & ~reads
                or done & ~their_done & ~(hideable & their_covered)
                or covered & ~done & ~their_covered & ~their_done
                or their_horizon < horizon
                or their_spent & ~spent
            ):
                break
        else:
            kept.append(config)
            if len(kept) == limit:
                break
            if len(alike) < 4 * _RIVALS_COMPARED:
                alike.append((done, covered, horizon, spent))
    return kept
