"""A first-in, first-out queue. A dequeue that finds it empty returns nil."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Hashable
from typing import Any

from raftlab.checker.budget import Budget
from raftlab.checker.machine import EXTEND, ILLEGAL, QUERY, UPDATE, Action, Machine
from raftlab.checker.operation import NEVER, Operation
from raftlab.checker.values import freeze

_ENQUEUE, _DEQUEUE, _DEQUEUE_UNKNOWN = range(3)


class Queue(Machine):
    """An enqueue out of turn is refused at once, not when the queue has drained up to it.

    Values that go in once and come out once get *turns*, in the order of their dequeues' returns.
    A value cannot go in before those whose dequeues ended before its own began. A state is
    (contents, the first turn not yet enqueued, a mask of the turns enqueued from there on).
    """

    def __init__(self, operations: list[Operation], initial: Any) -> None:
        super().__init__(operations, (initial, 0, 0))
        self._initial_contents = initial
        self._drop_unseen_info_enqueues()
        put = Counter([value for _, what, value in self.actions if what == _ENQUEUE])
        put.update(initial * 2)
        taken: dict[Hashable, list[Operation]] = {}
        first_unknown = NEVER
        for op, (_, what, value) in zip(self.operations, self.actions, strict=True):
            if what == _DEQUEUE:
                taken.setdefault(value, []).append(op)
            elif what == _DEQUEUE_UNKNOWN:
                first_unknown = min(first_unknown, op.call)
        unique = [value for value, count in put.items() if count == 1]
        in_turn = sorted((v for v in unique if v in taken), key=lambda v: taken[v][0].ret)
        returns = [taken[value][0].ret for value in in_turn]
        self._in_turn = in_turn
        self._turns = {value: turn for turn, value in enumerate(in_turn)}
        self._waits_for = {
            value: bisect_left(returns, taken[value][0].call if value in taken else first_unknown)
            for value in unique
        }

    def _drop_unseen_info_enqueues(self) -> None:
        """If no dequeue returned its value, an info enqueue may as well not have happened."""
        seen = {value for _, what, value in self.actions if what == _DEQUEUE}
        self.keep_only(
            [
                index
                for index, (_, what, value) in enumerate(self.actions)
                if self.returns[index] != NEVER or what != _ENQUEUE or value in seen
            ]
        )

    def action(self, op: Operation) -> Action:
        if op.f == "dequeue":
            if op.outcome != "ok":
                return UPDATE, _DEQUEUE_UNKNOWN, None
            return QUERY if op.result is None else UPDATE, _DEQUEUE, freeze(op.result)
        if op.value is None:
            raise ValueError("nil cannot be enqueued, since a dequeue of nil means an empty queue")
        return EXTEND, _ENQUEUE, freeze(op.value)

    def step(self, state: Any, action: Action) -> Any:
        contents, turn, ahead = state
        _, what, value = action
        if what != _ENQUEUE:
            if what == _DEQUEUE and value != (contents[0] if contents else None):
                return ILLEGAL
            return contents[1:], turn, ahead
        if self._waits_for.get(value, 0) > turn:
            return ILLEGAL
        if value in self._turns:
            ahead |= 1 << self._turns[value] - turn
            while ahead & 1:
                turn, ahead = turn + 1, ahead >> 1
        return (*contents, value), turn, ahead

    def prerequisite(self, state: Any, action: Action, is_open: Callable[[Action], bool]) -> Action:
        """Dequeue as early as possible, and enqueue as late as the turns allow."""
        contents, turn, _ = state
        _, what, value = action
        if contents and is_open(head := (UPDATE, _DEQUEUE, contents[0])):
            return head
        if what == _DEQUEUE and contents:
            return action if contents[0] in self._turns else (UPDATE, _DEQUEUE_UNKNOWN, None)
        if self._waits_for.get(value, 0) > turn:
            value = self._in_turn[turn]
        return EXTEND, _ENQUEUE, value

    def rebuild(self, operations: list[Operation]) -> Machine:
        return Queue(operations, self._initial_contents)

    def slice(self, suspects: Collection[int], budget: Budget) -> Machine:
        """A legal order stays legal when all that touches some value is removed."""
        budget.spend(len(self.actions) // 4)
        values = {self.actions[index][2] for index in suspects} | set(self._initial_contents)
        values.discard(None)
        return self.rebuild(
            [
                self.operations[index]
                for index, (_, what, value) in enumerate(self.actions)
                if index in suspects or value in values or what == _DEQUEUE_UNKNOWN
            ]
        )
