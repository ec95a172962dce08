"""A verdict and its evidence. The evidence is worked out when it is first asked for."""

from collections import Counter
from functools import cached_property
from itertools import accumulate
from typing import Literal

from raftlab.checker.explain import Explanation, describe, explain, failed_writers
from raftlab.checker.hint import complete_order
from raftlab.checker.machine import Conflict, Machine, Order
from raftlab.checker.operation import Event, Operation

_LINES_SHOWN = 12


class Result:
    """`operations` is the whole history in the order of its calls, failed operations included."""

    def __init__(self) -> None:
        self.verdict: Literal["valid", "invalid", "unknown"] = "unknown"
        self.model: str | None = None
        self.operations: list[Operation] = []
        self.notes: list[tuple[int, Event]] = []  # the nemesis's events, each with its position
        self.parse_seconds = 0.0
        self.check_seconds = 0.0
        self.steps = 0
        self._orders: list[tuple[Machine, Order]] = []
        self._conflict: tuple[Machine, Conflict] | None = None
        self._stopped_because = ""

    def record(self, machine: Machine, outcome: Order | Conflict) -> None:
        if isinstance(outcome, Conflict):
            self.verdict, self._conflict = "invalid", (machine, outcome)
        else:
            self._orders.append((machine, outcome))

    def give_up(self, reason: str) -> None:
        self.verdict, self._stopped_because = "unknown", reason

    def __repr__(self) -> str:
        return f"<Result {self.verdict}: {len(self.operations)} operations>"

    def __bool__(self) -> bool:
        """True only if valid, so that `assert check(history)` means what it seems to."""
        return self.verdict == "valid"

    @cached_property
    def counts(self) -> dict[str, int]:
        outcomes = Counter([op.outcome for op in self.operations])
        return {outcome: outcomes[outcome] for outcome in ("ok", "fail", "info")}

    @cached_property
    def order(self) -> list[Operation]:
        """If valid: the operations that took effect, in a legal order over all keys."""
        if self.verdict != "valid":
            return []
        ordered: list[Operation] = []
        instants: list[int] = []
        for machine, updates in self._orders:
            # This replays the order from scratch, so a fault in the search cannot pass unseen.
            indices = complete_order(machine, updates)
            if indices is None:
                raise AssertionError("the search accepted an order that is not legal")
            ordered += [machine.operations[index] for index in indices]
            instants += accumulate([machine.calls[index] for index in indices], max)
        return [ordered[i] for i in sorted(range(len(ordered)), key=instants.__getitem__)]

    @property
    def culprit(self) -> Operation | None:
        """If invalid: the operation that cannot be placed."""
        return self._explanation.culprit if self._explanation else None

    @property
    def core(self) -> list[Operation]:
        """If invalid: the few operations that clash."""
        return self._explanation.core if self._explanation else []

    @cached_property
    def excerpt(self) -> list[Operation]:
        """If invalid: the core and all that could have explained it, a violation in itself."""
        if not self._explanation:
            return []
        failed = failed_writers(self._explanation, self.operations)
        return sorted(self._explanation.excerpt + failed, key=lambda op: op.call)

    @cached_property
    def message(self) -> str:
        if self._explanation:
            return describe(self._explanation, self.excerpt)
        if self.verdict == "unknown":
            return f"Undecided: {self._stopped_because}. The history may or may not be valid."
        if not self.counts["ok"]:
            return "No operation succeeded, so nothing was checked."
        lines = [str(op.line) for op in self.order[:_LINES_SHOWN]]
        more = len(self.order) - len(lines)
        listing = ", ".join(lines) + (f" and {more} more" if more else "")
        return f"Linearizable. A legal order, by the line of each call: {listing}."

    @cached_property
    def _explanation(self) -> Explanation | None:
        return explain(*self._conflict) if self._conflict else None
