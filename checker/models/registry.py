"""The built-in models by name, and how to tell from a history which one it is for."""

from collections.abc import Callable
from typing import Any, NamedTuple

from raftlab.checker.machine import Machine
from raftlab.checker.models.counter import Counter, exact, is_number
from raftlab.checker.models.kv import Entry, stored
from raftlab.checker.models.multi_register import MultiRegister
from raftlab.checker.models.queue import Queue
from raftlab.checker.models.register import Mutex, Register
from raftlab.checker.models.sets import Set
from raftlab.checker.operation import BadHistory, Operation
from raftlab.checker.values import freeze, show

_LISTS = (list, tuple, set, frozenset)


class Builtin(NamedTuple):
    functions: tuple[str, ...]
    bind: Callable[[list[Operation], Any], Machine]
    initial: Any
    # Turns an initial state into what `bind` takes, once `accepts` has passed it.
    prepare: Callable[[Any], Any] = freeze
    accepts: Callable[[Any], bool] = lambda _: True
    expects: str = "any value"


MODELS = {
    "register": Builtin(("read", "write", "cas"), Register, None),
    "kv": Builtin(("get", "put", "delete", "cas", "append"), Entry, "", stored),
    "counter": Builtin(("add", "read"), Counter, 0, exact, is_number, "a number"),
    "set": Builtin(
        ("add", "remove", "read"), Set, (), list, lambda v: isinstance(v, _LISTS), "a list"
    ),
    "mutex": Builtin(
        ("acquire", "release"), Mutex, False, freeze, lambda v: type(v) is bool, "true or false"
    ),
    "queue": Builtin(
        ("enqueue", "dequeue"),
        Queue,
        (),
        lambda values: tuple(map(freeze, values)),
        lambda v: isinstance(v, list | tuple) and None not in v,
        "a list without nulls",
    ),
    "multi-register": Builtin(
        ("txn",), MultiRegister, {}, dict, lambda v: isinstance(v, dict), "a map"
    ),
}


def first_uses(operations: list[Operation]) -> dict[str, Operation]:
    """Each function that the history uses, with the first operation that does."""
    try:
        uses = {op.f: op for op in reversed(operations)}
        if all(isinstance(f, str) for f in uses):
            return dict(sorted(uses.items(), key=lambda use: use[1].call))
    except TypeError:
        pass
    op = next(op for op in operations if not isinstance(op.f, str))
    raise BadHistory(f"a call needs the name of an operation in f, not {show(op.f)}", op.line)


def infer_model(operations: list[Operation], uses: dict[str, Operation]) -> str:
    """The first model that knows the most of the functions."""
    name = max(MODELS, key=lambda name: sum(f in MODELS[name].functions for f in uses))
    if name != "counter":
        return name
    # Sets and counters share their functions, and differ in their values.
    answers = [op.result for op in operations if op.f == "read" and op.result is not None]
    if answers:
        return "set" if 2 * sum(isinstance(a, _LISTS) for a in answers) > len(answers) else name
    return name if all(is_number(op.value) for op in operations if op.f == "add") else "set"


def require_functions(name: str, uses: dict[str, Operation]) -> None:
    functions = MODELS[name].functions
    for f, op in uses.items():
        if f not in functions:
            cause = f"the {name} model has no operation {show(f)}; it has {', '.join(functions)}"
            raise BadHistory(cause, op.line)


def initial_state(name: str, given: Any) -> Any:
    model = MODELS[name]
    initial = model.initial if given is ... else given
    if not model.accepts(initial):
        raise BadHistory(f"the initial state of a {name} is {model.expects}, not {show(initial)}")
    try:
        freeze(initial)
    except ValueError as error:
        raise BadHistory(f"in the initial state, {error}") from None
    return model.prepare(initial)
