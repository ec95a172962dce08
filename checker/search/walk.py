"""Look for an order of a register with few values, as a walk from value to value.

The sweep places an update only when a return forces it. That strands it where cas must chain, and
it pays its way out with info operations until none is left. Here a beam of walks grows by one
update at a time. The best are those that keep closest to the order of the returns, which leaves the
most updates in hand, and that spend the fewest info operations. Finding no order proves nothing.
"""

from collections import defaultdict
from collections.abc import Generator, Hashable
from copy import copy
from itertools import accumulate
from operator import itemgetter

from raftlab.checker.budget import Budget
from raftlab.checker.hint import complete_order
from raftlab.checker.machine import READ, SWAP, WRITE, Action, Machine, Order
from raftlab.checker.operation import NEVER
from raftlab.checker.search.infos import InfoClass, InfoPool
from raftlab.checker.search.moves import hide
from raftlab.checker.search.window import Config, Schedule, Start, Trail, Window, unwind

_MOST_VALUES = 12
# The beam's width times the share of returns that are updates, so that time follows length.
_EFFORT = 2
_NARROWEST, _WIDEST = 4, 12
# The beam grows by that width whenever the pool of info operations has shrunk by so many more.
_DRAIN_PER_WIDENING = 8
_MOST_WIDENINGS = 2
# In the unit of an update that goes one place ahead of its turn.
_LAG_PRICE = 2
_INFO_PRICE = 100
_LAST_INFO_SURCHARGE = 200

# (score, cost, updates placed, first return not passed, configuration)
_Walker = tuple[int, int, int, int, Config]
# (cost, updates placed, configuration)
_Move = tuple[int, int, Config]
# Identical updates: (their action, the window's, all that observe their value, the info ones)
_Edge = tuple[Action, int, int, InfoClass | None]


def suits(machine: Machine) -> bool:
    actions = machine.actions
    return (
        all(kind in (READ, WRITE, SWAP) for kind, _, _ in actions)
        and len({gives for kind, _, gives in actions if kind != READ}) <= _MOST_VALUES
    )


def find_order(machine: Machine, budget: Budget) -> Generator[int, None, Order]:
    """After each window, yields its failures at one place. With no order, it never ends."""
    plain = copy(machine)
    plain.share_operations(machine, list(map(_simplified, machine.actions, machine.returns)))
    trail = yield from _walk(_Course(plain), budget)
    order = complete_order(plain, unwind(trail, plain))
    assert order is not None
    return [index for index in order if machine.actions[index][0] != READ]


def _simplified(action: Action, ret: int) -> Action:
    """A successful swap of a value for itself is a read, and needs no choice."""
    kind, needs, gives = action
    return (READ, needs, None) if kind == SWAP and needs == gives and ret != NEVER else action


class _Course:
    """What holds for the whole history."""

    def __init__(self, machine: Machine) -> None:
        self.schedule, self.infos = Schedule(machine), InfoPool(machine)
        is_update = [machine.actions[index][0] != READ for index in self.schedule.due]
        # How many updates are due before each rank, and the rank of each update.
        self.turns = [0, *accumulate(is_update)]
        self.ranks = [rank for rank, flag in enumerate([*is_update, True]) if flag]

    def width(self, window: Window) -> int:
        updates = self.turns[window.base + window.size] - self.turns[window.base]
        return max(_NARROWEST, min(_WIDEST, _EFFORT * window.size // (1 + updates)))


def _walk(course: _Course, budget: Budget) -> Generator[int, None, Trail]:
    """Where the beam dies out, go on from ever further back with an ever wider one."""
    first: _Walker = 0, 0, 0, 0, (course.schedule.machine.initial, 0, 0, -1, 0, None)
    places = [(Start(), [first], 0)]  # Each with the most info operations ever left unused.
    furthest = setbacks = 0
    while places[-1][0].base < len(course.schedule.due):
        start, beam, peak = places[-1]
        window, spent = Window(course.schedule, start), beam[0][4][4]
        stocks = course.infos.unused(spent, window.horizons[-1])
        stock = sum(stocks.values())
        widenings = min(_MOST_WIDENINGS, max(0, peak - stock) // _DRAIN_PER_WIDENING)
        width = course.width(window) * (1 + widenings) << setbacks
        if beam := _Crossing(course, window, stocks, setbacks > 0, budget).run(beam, width):
            places.append((window.following, beam, max(peak, stock)))
            if len(places) > furthest + 1:
                setbacks = 0
        else:
            furthest = max(furthest, len(places))
            del places[max(1, len(places) - 2**setbacks) :]
            setbacks += 1
        yield setbacks
    return places[-1][1][0][4][5]


class _Crossing:
    """One attempt to pass all the returns of a window."""

    def __init__(
        self,
        course: _Course,
        window: Window,
        stocks: dict[Action, int],
        chains_infos: bool,
        budget: Budget,
    ) -> None:
        self._course, self._window, self._budget = course, window, budget
        self._chains_infos = chains_infos  # Seldom needed, and it crowds the beam.
        # An info operation costs more the fewer like it are left.
        self._prices = {
            action: _INFO_PRICE + _LAST_INFO_SURCHARGE // max(1, stock)
            for action, stock in stocks.items()
        }
        self._edges = _ways_out(window, course.infos)

    def run(self, beam: list[_Walker], width: int) -> list[_Walker]:
        """The walkers that get across, best first, as the following window numbers them."""
        window = self._window
        self._budget.spend(window.size // 4)
        beam = self._ranked([(0, [(cost, placed, config) for _, cost, placed, _, config in beam])])
        across: list[_Walker] = []
        while beam:
            across += [walker for walker in beam if walker[3] >= window.size]
            beam = self._ranked([(w[3], self._moves(w)) for w in beam if w[3] < window.size])
            del beam[max(0, width - len(across)) :]
        across.sort(key=itemgetter(0))
        return [(*walker[:4], window.carry(walker[4])) for walker in across]

    def _moves(self, walker: _Walker) -> list[_Move]:
        """The ways to place one more update."""
        self._budget.spend(3)
        _, cost, placed, offset, config = walker
        state, done, covered, horizon, spent, trail = config
        window, turns = self._window, self._course.turns
        now, last_info, target = window.called[offset], window.horizons[offset], 1 << offset
        waiting = now & ~done
        moves = self._hiding(walker) if covered & target else []
        for action, mask, observers, group in self._edges[state]:
            kind, _, value = action
            if bit := mask & waiting:
                bit &= -bit  # Of identical updates, the one due first will do.
                if kind == WRITE and bit != target and not observers & waiting:
                    continue  # It can be hidden later.
                rank = window.base + bit.bit_length() - 1
                index, used = window.schedule.due[rank], spent
                paid, count = cost + turns[rank] - placed, placed + 1
            elif (
                group
                and value != state
                and (observers & waiting or self._chains_infos)
                and (taken := group.take(spent, last_info))
            ):
                index, used = taken
                paid, count = cost + self._prices[action], placed
            else:
                continue
            if kind == WRITE:
                after = value, done | bit, now, last_info, used, (index, trail)
            else:
                after = value, done | bit, covered, horizon, used, (index, trail)
            moves.append((paid, count, after))
        return moves

    def _hiding(self, walker: _Walker) -> list[_Move]:
        _, cost, placed, offset, config = walker
        course = self._course
        hidden = hide(self._window, course.infos, 1 << offset, config)
        if not hidden or not hidden[5]:
            return []
        index = ~hidden[5][0]
        if hidden[4] != config[4]:
            return [(cost + self._prices[self._window.machine.actions[index]], placed, hidden)]
        return [(cost + course.turns[course.schedule.ranks[index]] - placed, placed + 1, hidden)]

    def _ranked(self, moves_by_offset: list[tuple[int, list[_Move]]]) -> list[_Walker]:
        """Let each take reads up to the first return that needs an update, and put the best first.

        Of those that differ only in their reads one is kept, or they would fill the beam.
        """
        window, ranks = self._window, self._course.ranks
        called, size, reads_of = window.called, window.size, window.reads
        updates = ~window.read_mask
        best: dict[Hashable, _Walker] = {}
        for offset, moves in moves_by_offset:
            for cost, placed, config in moves:
                state, done, reached = config[0], config[1], offset
                reads = reads_of.get(state, 0)
                while reached < size:
                    done |= reads & called[reached]
                    if not done >> reached & 1:
                        break
                    reached = (~done & done + 1).bit_length() - 1
                # Reads left behind hold the walk back from where its updates would have it.
                score = cost + _LAG_PRICE * (ranks[placed] - window.base - reached)
                rival = best.get(key := (state, done & updates, reached))
                if rival is None or score < rival[0]:
                    best[key] = score, cost, placed, reached, (state, done, *config[2:])
        return sorted(best.values(), key=itemgetter(0))


def _ways_out(window: Window, infos: InfoPool) -> dict[Hashable, list[_Edge]]:
    """For each value, the updates that could follow it."""
    masks: dict[Action, int] = {(WRITE, None, v): mask for v, mask in window.writes.items()}
    for mask in window.swaps.values():
        while bit := mask & -mask:
            mask ^= bit
            action = window.machine.actions[window.index_of(bit)]
            masks[action] = masks.get(action, 0) | bit
    writes: list[_Edge] = []
    swaps: defaultdict[Hashable, list[_Edge]] = defaultdict(list)
    for action in {**masks, **infos.classes}:
        kind, needs, gives = action
        observers = window.reads.get(gives, 0) | window.swaps.get(gives, 0)
        edge = action, masks.get(action, 0), observers, infos.classes.get(action)
        (writes if kind == WRITE else swaps[needs]).append(edge)
    return defaultdict(lambda: writes, {value: out + writes for value, out in swaps.items()})
