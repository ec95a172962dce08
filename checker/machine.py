"""What the search knows of a model: one key's operations, each reduced to an action."""

import enum
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from copy import copy
from typing import Any, Final, NamedTuple

from msgspec.structs import replace

from raftlab.checker.budget import Budget
from raftlab.checker.operation import NEVER, BadHistory, Operation


class Mark(enum.Enum):
    ILLEGAL = "illegal"
    UNSEEN = "unseen"

    __hash__ = object.__hash__  # Enum's own is Python code, and states are hashed in hot loops.


# What a step returns when the operation cannot happen in that state.
ILLEGAL: Final = Mark.ILLEGAL
# Stands for all the states that nothing can observe until a WRITE replaces them.
UNSEEN: Final = Mark.UNSEEN

# An action is (kind, needs, gives). Equal actions are interchangeable.
Action = tuple[int, Any, Any]
READ: Final = 0  # The state must equal `needs`, and stays.
QUERY: Final = 1  # `step` says whether it is legal; the state stays.
WRITE: Final = 2  # The state becomes `gives`, whatever it was.
SWAP: Final = 3  # The state must equal `needs`, and becomes `gives`.
EXTEND: Final = 4  # `step` gives the next state. It observes nothing, so a WRITE can hide it.
UPDATE: Final = 5  # `step` decides everything.

# Operations are named by their index in `Machine.operations`. An order lists only the updates
# that took effect, since the reads' places follow from them.
Order = list[int]


class Conflict(NamedTuple):
    """Proof that no order is legal."""

    culprit: int
    # Operations whose slice has no legal order either. Without a reason, they are only a guess.
    suspects: Collection[int] = ()
    # What is wrong with the culprit. Only a conflict that needs no narrowing has one.
    reason: str | None = None


class Machine:
    """A model bound to one key's operations. Subclasses define `action`; the rest is optional.

    `operations` holds those that matter, in the order of their calls, and `actions`, `calls` and
    `returns` run parallel to it. Failed operations did not happen, and a read with no answer
    says nothing.
    """

    commutes = False  # Any two updates give the same state in either order.
    grows = False  # The state is a number that no update lowers.

    def __init__(self, operations: Iterable[Operation], initial: Any) -> None:
        self.initial: Hashable = initial
        self.operations: list[Operation] = []
        self.actions: list[Action] = []
        keep, record, action_of = self.operations.append, self.actions.append, self.action
        try:
            for op in operations:
                if op.outcome != "fail":
                    action = action_of(op)
                    if action[0] > QUERY or op.outcome == "ok":
                        keep(op)
                        record(action)
        except ValueError as error:
            in_result = op.value is None and op.result is not None
            raise BadHistory(str(error), (in_result and op.return_line) or op.line) from None
        self.calls = [op.call for op in self.operations]
        self.returns = [op.ret for op in self.operations]

    def share_operations(self, source: "Machine", actions: list[Action]) -> None:
        """Take over the source's operations, with other actions."""
        self.operations, self.actions = source.operations, actions
        self.calls, self.returns = source.calls, source.returns

    def action(self, op: Operation) -> Action:
        """Raises ValueError if the operation's value has the wrong shape."""
        raise NotImplementedError

    def step(self, state: Any, action: Action) -> Any:
        """The state after the action, or ILLEGAL."""
        kind, needs, gives = action
        if kind == WRITE:
            return gives
        if state != needs:
            return ILLEGAL
        return state if kind == READ else gives

    def simplifications(self) -> Iterator[tuple["Machine", bool]]:
        """Machines to search in turn. Their operations are this one's, and so are their orders.

        Each comes with whether it is equivalent, as the last must be. Any other is a guess, whose
        lack of an order proves nothing.
        """
        yield self, True

    def prerequisite(self, state: Any, action: Action, is_open: Callable[[Action], bool]) -> Action:
        """What had best happen next if this action is due. It only guides the search."""
        return action

    def leads_to(self, state: Any, needs: Any) -> bool:
        """Whether EXTEND actions might turn the state into `needs`. It only guides the search."""
        return True

    def tries_shortcut_first(self) -> bool:
        """Rules of thumb pass an easy history faster than a shortcut, but use no info operation."""
        return NEVER in self.returns

    def shortcut(self) -> Order | Conflict | None:
        """A verdict reached without search, if the model knows a way."""
        return None

    def rebuild(self, operations: list[Operation]) -> "Machine":
        """The same model and initial state, bound to other operations."""
        return type(self)(operations, self.initial)

    def slice(self, suspects: Collection[int], budget: Budget) -> "Machine":
        """The suspects, and all that could explain them.

        A legal order of the whole must yield one of the slice, so a slice with none refutes the
        whole. Any model allows this much: dropping reads, and cutting off the end.
        """
        budget.spend(len(self.actions) // 4)
        end = max(self.operations[index].ret for index in suspects)
        kept = [
            op if op.ret <= end else replace(op, ret=NEVER)
            for index, op in enumerate(self.operations)
            if index in suspects or (op.call < end and self.actions[index][0] > QUERY)
        ]
        return self.rebuild(kept)

    def only(self, indices: list[int]) -> "Machine":
        part = copy(self)
        part.keep_only(indices)
        return part

    def keep_only(self, indices: list[int]) -> None:
        self.operations = [self.operations[index] for index in indices]
        self.actions = [self.actions[index] for index in indices]
        self.calls = [self.calls[index] for index in indices]
        self.returns = [self.returns[index] for index in indices]

    def moments(self) -> list[int]:
        """Calls (as `index`) and returns (as `~index`) in the order in which they happened."""
        positions = self.calls + self.returns[::-1]
        count = len(self.calls)
        moments = sorted(range(-count, count), key=positions.__getitem__)
        return moments[: 2 * count - self.returns.count(NEVER)]
