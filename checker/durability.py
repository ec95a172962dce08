"""Whether the stores that promise no consensus keep what they have acknowledged."""

from collections.abc import Mapping, Sequence
from typing import Any

from raftlab.checker.violation import Auditor

QUORUM_PROPERTIES = {
    "durability": "Once converged, each key's version is at least its highest acknowledged one.",
    "unique-timestamps": "A coordinator never reuses a timestamp, whatever its clock does.",
}
PRIMARY_PROPERTIES = {
    "durability": "The final primary has applied every acknowledged write.",
}


class QuorumAuditor(Auditor):
    def __init__(self, cluster: Sequence[str]) -> None:
        super().__init__(cluster)
        self.last_times: dict[str, int] = {}
        self.highest: dict[str, tuple[tuple[int, str], Any]] = {}  # by key: a stamp and its value

    def on_stamped(self, node: str, time: int) -> None:
        if node in self.last_times and time <= self.last_times[node]:
            message = f"{node} gave out timestamp {time} after {self.last_times[node]}"
            self.report("unique-timestamps", message)
        self.last_times[node] = time

    def on_acknowledged(self, node: str, key: str, value: Any, time: int) -> None:
        if key not in self.highest or (time, node) > self.highest[key][0]:
            self.highest[key] = ((time, node), value)

    def on_converged(self, _: str, nodes: Mapping[str, Any]) -> None:
        for name, node in nodes.items():
            for key, (stamp, value) in self.highest.items():
                held = node.tree.get(key)
                if held is None or (held.time, held.node) < stamp:
                    kept = "nothing" if held is None else f"the older {held.value!r}"
                    write = f"{stamp[1]} acknowledged {key} = {value!r} at timestamp {stamp[0]}"
                    self.report("durability", f"{write}, but {name} has converged on {kept}")


class PrimaryAuditor(Auditor):
    """A write counts as acknowledged once its client has heard so."""

    def __init__(self, cluster: Sequence[str]) -> None:
        super().__init__(cluster)
        self.answered: dict[tuple[str, int], str] = {}  # by client and operation, in words
        self.heard: set[tuple[str, int]] = set()

    def on_acknowledged(self, node: str, client: str, id: int, command: Sequence[Any]) -> None:
        write = " ".join(map(str, command))
        self.answered[client, id] = f"{node} acknowledged `{write}` to {client}"

    def on_completed(self, client: str, id: int, outcome: str, result: Any = None) -> None:
        # False answers a cas that did not match or a delete of no key, which wrote nothing.
        if outcome == "ok" and result is not False and (client, id) in self.answered:
            self.heard.add((client, id))

    def on_converged(self, _: str, nodes: Mapping[str, Any]) -> None:
        for name, node in nodes.items():
            if node.is_primary() and (lost := self.heard - {entry.id for entry in node.log}):
                message = f"{self.answered[min(lost)]}, but the final primary {name} lacks it"
                self.report("durability", message)
