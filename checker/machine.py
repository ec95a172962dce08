"""What the search knows of a model: one key's operations, each reduced to an action."""

import enum
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Final

from raftlab.checker.operation import BadHistory, Operation


class Mark(enum.Enum):
    ILLEGAL = "illegal"
    UNSEEN = "unseen"


# What a step returns when the operation cannot happen in that state.
ILLEGAL: Final = Mark.ILLEGAL
# Stands for all states that nothing observes before a WRITE replaces them.
UNSEEN: Final = Mark.UNSEEN

# An action is (kind, needs, gives). Equal actions are interchangeable.
Action = tuple[int, Any, Any]
READ: Final = 0  # The state must equal `needs`, and stays.
QUERY: Final = 1  # `step` decides whether it is legal; the state stays.
WRITE: Final = 2  # The state becomes `gives`, whatever it was.
SWAP: Final = 3  # The state must equal `needs`, and becomes `gives`.
EXTEND: Final = 4  # Always legal; `step` gives the next state.
UPDATE: Final = 5  # `step` decides everything.


class Machine:
    """A model bound to one key's operations. Subclasses define `action`, and `step` if need be.

    `operations` holds those that matter, in the order of their calls, and `actions` runs parallel
    to it. Failed operations did not happen, and a read with no answer says nothing.
    """

    def __init__(self, operations: Iterable[Operation], initial: Hashable) -> None:
        self.initial = initial
        self.operations: list[Operation] = []
        self.actions: list[Action] = []
        keep, record, action_of = self.operations.append, self.actions.append, self.action
        for op in operations:
            if op.outcome == "fail":
                continue
            try:
                action = action_of(op)
            except ValueError as error:
                raise BadHistory(str(error), op.line) from None
            if action[0] > QUERY or op.outcome == "ok":
                keep(op)
                record(action)

    def action(self, op: Operation) -> Action:
        """Raises ValueError if the operation's value has the wrong shape."""
        raise NotImplementedError

    def step(self, state: Any, action: Action) -> Hashable:
        """The state after the action, or ILLEGAL."""
        kind, needs, gives = action
        if kind == WRITE:
            return gives  # type: ignore[no-any-return]
        if state != needs:
            return ILLEGAL
        return state if kind == READ else gives  # type: ignore[no-any-return]


Binder = Callable[[list[Operation], Any], Machine]
