"""The concurrent processes that put a workload to the cluster."""

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING, Any

from raftlab.nemesis.script import Script, Scripts, Signal
from raftlab.nemesis.workloads import Command
from raftlab.node.client import Invoke, Meet, Outcome
from raftlab.node.contract import COMPLETED

if TYPE_CHECKING:
    from raftlab.nemesis.attack import Attack


class Clients:
    def __init__(self, attack: "Attack") -> None:
        self.attack, self.lab = attack, attack.lab
        self.random = attack.plan.random("clients")
        self.workload = attack.judge.history.workload
        self.keys = [f"k{number}" for number in range(attack.plan.keys)]
        self.scripts = Scripts(self.lab)
        self._last_id = max(attack.judge.history.positions, default=0)
        self._seen: dict[str, Any] = {}
        self._tested: Counter[tuple[str | None, str | None]] = Counter()
        self.names: list[str] = []
        # As behind a load balancer: so that a deposed leader keeps getting requests.
        self._roaming = self.random.choice((0.0, 0.0, 0.1, 0.4))
        attack.judge.subscribe(COMPLETED, self._on_completed)

    def _on_completed(self, client: str, id: int, outcome: Outcome, result: Any = None) -> None:
        self.scripts.signal(id, (outcome, result))

    def begin(self) -> None:
        plan, random = self.attack.plan, self.random
        clients = [self._new_client() for _ in range(plan.clients)]
        think_us = self.attack.beats(0.05, 1.0)
        for process in range(plan.concurrency):
            # A process that only reads stays with a deposed leader while the writers move on.
            reads = random.choice((0.0, 0.3, 0.5, 1.0, 1.0) if process else (0.1, 0.4))
            self.scripts.spawn(self._work(clients[process % len(clients)], reads, think_us))
        self.attack.judge.subscribe("elected", partial(self._on_elected, self.scripts))

    def _on_elected(self, scripts: Scripts, leader: str, *details: object) -> None:
        if self.attack.survey.former_leader not in (None, leader):
            scripts.spawn(self._test_new_leader(leader))

    def _test_new_leader(self, leader: str) -> Script:
        """It gets a write at once, while the node that it replaced may still think it leads."""
        key = self.random.choice(self.keys)
        if (yield from self._perform(self._new_client(leader), key, False)) == "ok":
            self._test_former_leader(key)

    def end(self) -> None:
        self.scripts.cancel()
        self.scripts = Scripts(self.lab)

    def _new_client(self, *servers: str) -> str:
        client = self.attack.fresh_name("c")
        self.names.append(client)
        self.lab.start(client)
        self._introduce(client, *servers)
        return client

    def _introduce(self, client: str, *only: str) -> None:
        servers = only or self.attack.survey.everyone()
        self.lab.command(client, Meet(tuple(self.random.sample(servers, len(servers)))))

    def _work(self, client: str, reads: float, think_us: int) -> Script:
        random = self.random
        while True:
            yield 1 + int(2 * think_us * random.random())
            key = random.choice(self.keys)
            if random.random() < self._roaming:
                self._introduce(client)
            writes = random.random() >= reads
            outcome = yield from self._perform(client, key, not writes)
            if outcome is None:
                client = self._new_client()
            elif outcome == "ok" and writes:
                self._test_former_leader(key)

    def _test_former_leader(self, key: str) -> None:
        """Operations are aimed too: a node that was just replaced is asked for what it missed."""
        survey = self.attack.survey
        change = (survey.former_leader, survey.leader)
        if survey.former_leader and self._tested[change] < 2 and change[0] != change[1]:
            self._tested[change] += 1
            self.scripts.spawn(self._perform(self._new_client(survey.former_leader), key, True))

    def finish(self) -> Script:
        """Read every key, and only then write: a write could hide one that was lost."""
        client = self._new_client()
        for key, reads in (*((key, True) for key in self.keys), (self.keys[0], False)):
            while (outcome := (yield from self._perform(client, key, reads))) != "ok":
                client = client if outcome else self._new_client()
                yield self.attack.beat_us // 4

    def _perform(self, client: str, key: str, reads: bool) -> Script:
        """Returns the outcome, or None if the client never gave one."""
        self._last_id = id = self._last_id + 1
        command: Command
        if reads:
            command = self.workload.read(key)
        else:
            command = self.workload.write(self.random, key, id, self._seen.get(key))
        # The script must be waiting before the client, which may answer at once, is asked.
        self.lab.after(0, lambda: self.lab.command(client, Invoke(id, command, reads)))
        answer = yield Signal(id, self.attack.protocol.patience_beats * self.attack.beat_us)
        if answer and answer[0] == "ok" and reads:
            self._seen[key] = answer[1]
        return answer and answer[0]
