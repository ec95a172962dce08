"""Decide a key that is only appended to and read, however often its pieces repeat.

If its text can be cut only one way, the longest get spells out the order of the pieces. All that is
left to choose is which append stands for each. A sweep places a piece only when a return forces
it, and gives it to the append that is due first. At no moment can a legal order have placed fewer
pieces, so there is none if the sweep runs out of appends or passes a get that is yet to begin.
"""

from collections import Counter, defaultdict, deque
from heapq import heappop, heappush
from itertools import pairwise
from typing import Any

from raftlab.checker.alphabet import Alphabet
from raftlab.checker.machine import EXTEND, READ, Conflict, Machine, Order
from raftlab.checker.values import show

# A conflict stems from one of the gets that forced pieces, most likely a recent one.
_GETS_SUSPECTED = 12


def decide_by_spelling(machine: Machine) -> Order | Conflict | None:
    """None if the key has other updates, or if its text could be cut in several ways."""
    actions = machine.actions
    pieces = {gives for kind, _, gives in actions if kind == EXTEND}
    if "" in pieces or any(kind not in (READ, EXTEND) for kind, _, _ in actions):
        return None
    alphabet = Alphabet(pieces)
    if not alphabet.is_unambiguous():
        return None
    gets = [index for index, action in enumerate(actions) if action[0] == READ]
    for get in gets:
        if type(actions[get][1]) is not str:
            return Conflict(get, [get], "a key with appends holds a string")
    gets.sort(key=lambda get: len(actions[get][1]))
    for pair in pairwise(gets):
        if not alphabet.may_extend(actions[pair[0]][1], actions[pair[1]][1]):
            line = machine.operations[min(pair)].line
            reason = f"the get on line {line} saw another text, and neither can grow into the other"
            return Conflict(max(pair), pair, reason)
    initial: Any = machine.initial
    spelt, counts = _cut(actions[gets[-1]][1] if gets else initial, initial, alphabet)
    for get in gets:
        if len(actions[get][1]) not in counts:
            return Conflict(get, [get], "no appends spell the text that it saw")
    seen = {get: counts[len(actions[get][1])] for get in gets}
    verdict = _sweep(machine, spelt, seen)
    return verdict if isinstance(verdict, list) else _miscounted(machine, spelt, seen) or verdict


def _cut(text: str, initial: str, alphabet: Alphabet) -> tuple[list[str], dict[int, int]]:
    """The pieces as far as they spell the text, and how many lie before each boundary."""
    spelt: list[str] = []
    counts: dict[int, int] = {}
    at = len(initial)
    while text.startswith(initial):
        counts[at] = len(spelt)
        piece = alphabet.longest_at(text, at)
        if piece is None:
            break
        spelt.append(piece)
        at += len(piece)
    return spelt, counts


def _sweep(machine: Machine, spelt: list[str], seen: dict[int, int]) -> Order | Conflict:
    """`seen` says how many pieces each get saw."""
    unplaced: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    placed: dict[int, None] = {}
    forcing: deque[int] = deque(maxlen=_GETS_SUSPECTED)
    for moment in machine.moments():
        index = moment if moment >= 0 else ~moment
        piece = machine.actions[index][2]
        if moment >= 0:
            if index not in seen:
                heappush(unplaced[piece], (machine.returns[index], index))
            elif len(placed) > seen[index]:
                return Conflict(index, [*forcing, index])
            continue
        if len(placed) < seen.get(index, 0):
            forcing.append(index)
        while len(placed) < seen[index] if index in seen else index not in placed:
            following = spelt[len(placed)] if len(placed) < len(spelt) else piece
            if not unplaced[following]:
                return Conflict(index, [*forcing, index, max(seen, key=seen.__getitem__)])
            placed[heappop(unplaced[following])[1]] = None
    return list(placed)


def _miscounted(machine: Machine, spelt: list[str], seen: dict[int, int]) -> Conflict | None:
    """The plainest of conflicts: one get holds a piece too often, or too seldom."""
    places: defaultdict[str, deque[int]] = defaultdict(deque)
    for place, piece in enumerate(spelt):
        places[piece].append(place)
    spare: Counter[str] = Counter()
    counted = 0
    furthest = -1, 0  # The place that the returned appends must have reached, and who needs it.
    for moment in machine.moments():
        index = moment if moment >= 0 else ~moment
        piece = machine.actions[index][2]
        if index not in seen and moment >= 0:
            spare[piece] += 1
        elif index not in seen:
            place = places[piece].popleft() if places[piece] else len(spelt)
            furthest = (place, index) if place > furthest[0] else furthest
        elif moment < 0:
            for piece in spelt[counted : seen[index]]:
                spare[piece] -= 1
                if spare[piece] < 0:
                    reason = f"it holds {show(piece)} more often than that had been appended"
                    return Conflict(index, [index], reason)
            counted = max(counted, seen[index])
        elif seen[index] <= furthest[0]:
            lost = machine.operations[furthest[1]]
            reason = f"it holds {show(lost.value)} less often than that had been appended"
            return Conflict(index, [furthest[1], index], reason)
    return None
