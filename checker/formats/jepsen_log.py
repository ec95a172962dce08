"""Jepsen's log lines, such as `INFO  jepsen.util - 3 :ok :cas [1 4]`. The prefix is optional."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from raftlab.checker.formats.edn import read_edn
from raftlab.checker.operation import BadHistory

_OPERATION = re.compile(r"(?<!\S)(\d{1,20}|:nemesis)\s+:(invoke|ok|fail|info)\s+:?(\S+)\s+(\S.*)")
# A message that is no operation: a level, a logger's name, and then something other than a process.
_CHATTER = re.compile(
    r"\b(?:TRACE|DEBUG|INFO|WARN|ERROR|FATAL)\b.{1,200}?\b[a-z][\w-]*+(?:\.[\w$-]++)++"
    r"(?<!jepsen\.util)(?<!jepsen\.print)[\s:-]++\S|jepsen\.(?:util|print)[\s:-]++[A-Z]"
)
_LOGGED = re.compile(r"jepsen\.(?:util|print)|^\d+\s+:")


def read_log(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    """Other loggers' messages are skipped, with the lines they run on to, such as stack traces."""
    in_message = False
    for line, text in enumerate(lines, 1):
        if found := _OPERATION.search(text):
            process, kind, f, rest = found.groups()
            in_message = process == ":nemesis"
            try:
                # A value counts only on a client's call or success. Elsewhere it may be prose.
                value = _first_value(rest) if kind in ("invoke", "ok") and not in_message else None
            except BadHistory as error:
                raise BadHistory(error.cause, line) from None
            who = "nemesis" if in_message else int(process)
            yield line, {"process": who, "type": kind, "f": f, "value": value}
        elif _CHATTER.search(text):
            in_message = True
        elif text.strip() and (not in_message or _LOGGED.search(text)):
            expected = "JSON, EDN or a Jepsen log line (process :type :f value)"
            raise BadHistory(f"expected {expected}, not {text.strip()[:60]!r}", line)


@lru_cache(maxsize=256)
def _first_value(text: str) -> Any:
    for _, value in read_edn([text], unwrap=False):
        return value
    raise BadHistory("the operation has no value")
