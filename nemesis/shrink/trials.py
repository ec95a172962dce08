"""Decides whether an edited draft still fails, and keeps the best that did."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from random import Random

from raftlab.checker.violation import Violation
from raftlab.nemesis.shrink.draft import Draft
from raftlab.nemesis.shrink.rehearsal import STRICTLY, Manner, rehearse

SETUP_WORK = 30  # making a world and judging it costs as much as so many steps


class _OutOfTime(Exception):
    pass


class Trials:
    best: Draft

    def __init__(
        self, broken: str, budget_seconds: float, on_trial: Callable[[int], object]
    ) -> None:
        self.broken = broken
        self.work = 0  # in steps, so that effort is the same on every machine
        self.random = Random(0)
        self.ran_out = False
        self._began = self._deadline = time.monotonic()
        self._budget_seconds = budget_seconds
        self._count, self._on_trial = 0, on_trial

    @contextmanager
    def until(self, share: float) -> Iterator[None]:
        """Leave the block when this share of the budget is spent."""
        self._deadline = self._began + share * self._budget_seconds
        try:
            yield
        except _OutOfTime:
            self.ran_out = True
        except KeyboardInterrupt:  # as in a campaign, what has been found so far is kept
            self.ran_out, self._budget_seconds = True, 0

    def is_same(self, violation: Violation | None) -> bool:
        return violation is not None and violation.property == self.broken

    def begin_trial(self) -> None:
        if time.monotonic() > self._deadline:
            raise _OutOfTime
        self._count += 1
        self._on_trial(self._count)

    def attempt(self, draft: Draft, manner: Manner = STRICTLY) -> Draft | None:
        """The steps that were really taken, if they break the same property."""
        self.begin_trial()
        rehearsal = rehearse(draft, manner)
        if self.broken == "linearizable":
            rehearsal.judge.conclude()
        self.work += SETUP_WORK + len(rehearsal.world.trace)
        if not self.is_same(rehearsal.judge.violation):
            return None
        failing = draft.with_moves(rehearsal.taken)
        if len(failing) <= len(self.best):
            self.best = failing
        return failing

    def shorter(self, draft: Draft, edited: Draft, manner: Manner = STRICTLY) -> Draft:
        """What comes of the edit if that fails in fewer steps, and otherwise the draft."""
        result = self.attempt(edited, manner)
        return result if result is not None and len(result) < len(draft) else draft

    def no_longer(self, draft: Draft, edited: Draft) -> Draft:
        result = self.attempt(edited)
        return result if result is not None and len(result) <= len(draft) else draft
