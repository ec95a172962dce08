"""Collapse the strings that appends could build but that nothing observes."""

from bisect import bisect_left
from collections.abc import Collection
from itertools import pairwise
from typing import Any

from raftlab.checker.budget import Budget
from raftlab.checker.machine import EXTEND, UNSEEN, Action, Conflict, Machine, Order


class Prefixes(Machine):
    """A string matters only while it is the start of one that something observes.

    So a state is (number of the first observed string that starts with it, its length), and every
    other string is UNSEEN. Appends in a wrong order then all lead to one state.
    """

    def __init__(self, entry: Machine) -> None:
        self._entry = entry
        texts = sorted(["", *(needs for _, needs, _ in entry.actions if type(needs) is str)])
        self._observed = [a for a, b in pairwise(texts) if not b.startswith(a)] + texts[-1:]
        super().__init__([], self._state_of(entry.initial))
        self.share_operations(entry, [self._translate(action) for action in entry.actions])

    def _translate(self, action: Action) -> Action:
        kind, needs, gives = action
        return action if kind == EXTEND else (kind, self._state_of(needs), self._state_of(gives))

    def _state_of(self, text: Any) -> Any:
        if type(text) is not str:
            return None  # No string has this state, so nothing can match it.
        number = bisect_left(self._observed, text)
        if number < len(self._observed) and self._observed[number].startswith(text):
            return number, len(text)
        return UNSEEN

    def step(self, state: Any, action: Action) -> Any:
        if action[0] != EXTEND:
            return super().step(state, action)
        if state is UNSEEN:
            return UNSEEN
        number, length = state
        if self._observed[number].startswith(action[2], length):
            return number, length + len(action[2])
        if number + 1 == len(self._observed):
            return UNSEEN
        return self._state_of(self._observed[number][:length] + action[2])

    def leads_to(self, state: Any, needs: Any) -> bool:
        if state is UNSEEN or needs is None or state[1] > needs[1]:
            return False
        number, length = state
        observed = self._observed
        return bool(number == needs[0] or observed[needs[0]].startswith(observed[number][:length]))

    def tries_shortcut_first(self) -> bool:
        return True

    def shortcut(self) -> Order | Conflict | None:
        return self._entry.shortcut()

    def slice(self, suspects: Collection[int], budget: Budget) -> Machine:
        return self._entry.slice(suspects, budget)
