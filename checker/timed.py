"""Operations given with call and return times, in place of events."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import msgspec

from raftlab.checker.operation import NEVER, BadHistory, Operation


class _Timed(msgspec.Struct):
    f: str
    call: int | float
    ret: int | float | None = msgspec.field(default=None, name="return")
    value: Any = None
    result: Any = msgspec.UNSET
    key: Any = None
    process: int | str | None = None
    type: Literal["ok", "fail", "info"] | None = None


def is_timed(record: object) -> bool:
    return isinstance(record, Operation) or (isinstance(record, Mapping) and "call" in record)


def from_times(records: Sequence[Any]) -> list[Operation]:
    """Turn times into positions. At equal times calls go first, so such operations overlap."""
    operations = [_operation(record, line) for line, record in enumerate(records, 1)]
    moments = [(op.call, False, index) for index, op in enumerate(operations)]
    moments += [(op.ret, True, i) for i, op in enumerate(operations) if op.outcome != "info"]
    for position, (_, is_return, index) in enumerate(sorted(moments)):
        if is_return:
            operations[index].ret = position
        else:
            operations[index].call = position
    return sorted(operations, key=lambda op: op.call)


def _operation(record: Any, line: int) -> Operation:
    """The operation, with its times still standing in for positions."""
    if isinstance(record, Operation):
        return msgspec.structs.replace(record)
    try:
        timed: Any = msgspec.convert(record, _Timed)
    except msgspec.ValidationError as error:
        raise BadHistory(f"not an operation: {error}", line) from None
    end = timed.call if timed.ret is None else timed.ret
    if not timed.call <= end:
        raise BadHistory("the operation returns before it is called", line)
    if timed.type == "ok" and timed.ret is None:
        raise BadHistory("an ok operation needs a return time", line)
    process = line - 1 if timed.process is None else timed.process
    op = Operation(process, timed.f, timed.key, timed.value, timed.call, line, timed.call)
    op.outcome = timed.type or ("info" if timed.ret is None else "ok")
    op.ret = NEVER if op.outcome == "info" else end
    op.return_time = timed.ret
    if op.outcome == "ok":
        op.result = timed.value if timed.result is msgspec.UNSET else timed.result
    return op
