"""A user's own model: an initial state and a step function."""

from collections.abc import Callable, Collection
from copy import deepcopy
from typing import Any, NamedTuple

from raftlab.checker.machine import ILLEGAL, QUERY, UPDATE, Action, Machine
from raftlab.checker.operation import Operation
from raftlab.checker.values import freeze


class Call(NamedTuple):
    """What a step function sees of an operation. `result` is None if `outcome` is "info"."""

    f: str
    value: Any
    result: Any
    outcome: str
    key: Any


class Model(NamedTuple):
    """`step(state, call)` returns the next state, or ILLEGAL if the call cannot happen there.

    `reads` names the operations that never change the state, which speeds up the search. With
    `keyed`, each key is an object of its own; without, one state sees the calls of all keys.
    """

    initial: Any
    step: Callable[[Any, Call], Any]
    reads: Collection[str] = ()
    keyed: bool = True


class _Boxed:
    """Any value, hashed and compared as JSON values are."""

    __slots__ = ("_frozen", "_hash", "value")

    def __init__(self, value: Any) -> None:
        self.value = value
        self._frozen = freeze(value)
        self._hash = hash(self._frozen)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Boxed) and self._frozen == other._frozen


class Custom(Machine):
    def __init__(self, model: Model, operations: list[Operation], initial: Any) -> None:
        self._model, self._given = model, initial
        super().__init__(operations, _Boxed(initial))

    def action(self, op: Operation) -> Action:
        call = Call(op.f, op.value, op.result, op.outcome, op.key)
        return QUERY if op.f in self._model.reads else UPDATE, _Boxed(call), None

    def step(self, state: Any, action: Action) -> Any:
        after = self._model.step(_private(state.value), action[1].value)
        if after is ILLEGAL:
            return ILLEGAL
        return state if action[0] == QUERY else _Boxed(after)

    def rebuild(self, operations: list[Operation]) -> Machine:
        return Custom(self._model, operations, self._given)


def _private(state: Any) -> Any:
    """A step function may change a list or a dict in place, while the search still needs it."""
    try:
        hash(state)
    except TypeError:
        return deepcopy(state)
    return state
