"""Records what clients saw, in Jepsen's terms: invoke, ok, fail and info."""

from collections import Counter
from typing import Any

from raftlab.nemesis.workloads import Workload
from raftlab.node.client import Invoke, Outcome
from raftlab.transport.steps import NEMESIS, Heal, Note

Event = dict[str, Any]


class History:
    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.events: list[Event] = []
        self.outcomes = Counter(ok=0, fail=0, info=0)
        self.positions: dict[int, int] = {}  # of each operation's invocation, by its id
        self._open: dict[int, tuple[str, Invoke]] = {}
        # A process has one call open at a time, and none after a call that was left in doubt.
        self._idle: dict[str, list[int]] = {}
        self._processes = 0

    def invoke(self, time_us: int, client: str, invoke: Invoke) -> None:
        idle = self._idle.setdefault(client, [])
        if not idle:
            idle.append(self._processes)
            self._processes += 1
        f, key, value = self.workload.invocation(invoke.command)
        self._open[invoke.id] = (client, invoke)
        self.positions[invoke.id] = len(self.events)
        self._add(time_us, idle.pop(), "invoke", f, key, value)

    def complete(self, time_us: int, id: int, outcome: Outcome, result: Any) -> None:
        if id not in self._open:
            return
        if outcome not in self.outcomes:
            raise ValueError(f"an operation ends as 'ok', 'fail' or 'info', not as {outcome!r}")
        client, invoke = self._open.pop(id)
        call = self.events[self.positions[id]]
        error, value = result, call["value"]
        if outcome == "ok":
            error = None
            outcome, value = self.workload.completion(invoke.command, result)
        self.outcomes[outcome] += 1
        self._add(time_us, call["process"], outcome, call["f"], call["key"], value)
        if error is not None:
            self.events[-1]["error"] = str(error)
        if outcome != "info":
            self._idle[client].append(call["process"])

    def is_open(self, id: int) -> bool:
        return id in self._open

    def note(self, note: Note) -> None:
        f = f"{'stop' if note.ends else 'start'}-{note.fault}"
        self._add(note.time, NEMESIS, "info", f, None, note.text)

    def heal(self, heal: Heal) -> None:
        self._add(heal.time, NEMESIS, "info", "heal", None, "all faults end")
        if heal.cut:
            text = f"only {', '.join(heal.nodes)} are well connected"
            self._add(heal.time, NEMESIS, "info", "start-partition", None, text)

    def close(self, time_us: int) -> None:
        for id in list(self._open):
            self.complete(time_us, id, "info", "the run ended first")

    def _add(self, time_us: int, process: object, type: str, f: str, key: Any, value: Any) -> None:
        self.events.append(
            {
                "index": len(self.events),
                "time": time_us * 1000,
                "process": process,
                "type": type,
                "f": f,
                "key": key,
                "value": value,
            }
        )
