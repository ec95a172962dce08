"""Events as they are recorded, and the operations that pairs of them make."""

from collections.abc import Iterable
from typing import Any, Literal

import msgspec

from raftlab.checker.values import show

NEVER = 1 << 60
Process = int | float | str


class BadHistory(ValueError):
    """The input cannot be judged. The message names the file, the line and the cause."""

    def __init__(self, cause: str, line: int | None = None, file: str | None = None) -> None:
        super().__init__(cause, line, file)
        self.cause, self.line, self.file = cause, line, file

    def __str__(self) -> str:
        place = [self.file, None if self.line is None else f"line {self.line}"]
        return ": ".join([*filter(None, place), self.cause])


class Event(msgspec.Struct, gc=False):
    process: Process
    type: Literal["invoke", "ok", "fail", "info"]
    f: Any = None
    value: Any = None
    key: Any = None
    time: Any = None


# Events in the order in which they happened, each with its line.
Batch = tuple[Iterable[int], Iterable[Event]]


class Operation(msgspec.Struct, gc=False):
    """A call and what came of it.

    `value` is the call's value, and `result` the return's if the outcome is "ok". `call` and `ret`
    are positions among the events: a precedes b exactly when `a.ret < b.call`. An "info" operation
    may take effect at any time after its call, so its `ret` is NEVER.
    """

    process: Process
    f: str
    key: Any
    value: Any
    call: int
    line: int
    call_time: Any = None
    outcome: str = "info"
    result: Any = None
    ret: int = NEVER
    return_line: int | None = None
    return_time: Any = None

    def __str__(self) -> str:
        words = [f"process {self.process}", self.f]
        if self.key is not None:
            words.append(f"key {show(self.key)}")
        answered = self.outcome == "ok" and (self.value is None or self.result is not None)
        if self.value is not None or (self.f in ("write", "put") and self.result is None):
            words.append(show(self.value))
            answered = answered and self.result != self.value
        if answered and self.f not in ("acquire", "release", "delete"):
            words.append(f"-> {show(self.result)}")
        if self.outcome != "ok":
            words.append("(failed)" if self.outcome == "fail" else "(outcome unknown)")
        return " ".join(words)

    @property
    def lines(self) -> str:
        if self.return_line is None:
            return f"line {self.line}"
        if self.return_line == self.line:  # A whole history may stand on one line.
            return f"line {self.line}, from event {self.call + 1}"
        return f"lines {self.line}-{self.return_line}"
