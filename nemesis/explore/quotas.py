"""A scenario's quotas as a row of counters, and which counter pays for what."""

import re
from collections.abc import Collection, Mapping

from raftlab.nemesis.scenario import Quota, Scenario
from raftlab.transport.errors import BadInput, choose

Left = tuple[int, ...]  # what remains of each counter
_ANY = ""


class Quotas:
    def __init__(self, scenario: Scenario, actors: Collection[str], servers: Collection[str]):
        self._amounts: list[int] = []
        self.duplicates = self._counter(scenario.duplicates)
        self.commands = [self._counter(1) for _ in scenario.commands]
        self._timeouts = self._counters(scenario.timeouts)
        self._crashes = self._counters(scenario.crashes)
        self.full: Left = tuple(self._amounts)
        for name in self._crashes.keys() - {_ANY}:
            choose("node to crash", name, dict.fromkeys(servers))
        for name in self._timeouts:
            if re.fullmatch(r"[nc]\d+", node := name.split(" ")[0]):
                choose("node to time out", node, dict.fromkeys(actors))

    def for_timeout(self, actor: str, timer: str) -> int | None:
        """The counter with the most exact name; None if there is none."""
        names = (f"{actor} {timer}", actor, timer, _ANY)
        return next((self._timeouts[name] for name in names if name in self._timeouts), None)

    def for_crash(self, server: str) -> int | None:
        return self._crashes.get(server, self._crashes.get(_ANY))

    def _counters(self, quota: Quota) -> dict[str, int]:
        amounts = quota if isinstance(quota, Mapping) else {_ANY: quota}
        return {name: self._counter(amount) for name, amount in amounts.items()}

    def _counter(self, amount: object) -> int:
        if not isinstance(amount, int) or amount < 0:
            raise BadInput(f"a scenario's quota is a whole number from 0 up, not {amount!r}")
        self._amounts.append(amount)
        return len(self._amounts) - 1


def spend(payment: tuple[Left, int]) -> Left:
    left, counter = payment
    return (*left[:counter], left[counter] - 1, *left[counter + 1 :])
