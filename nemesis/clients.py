"""The concurrent processes that put a workload to the cluster."""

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

    def end(self) -> None:
        self.scripts.cancel()
        self.scripts = Scripts(self.lab)

    def _new_client(self) -> str:
        client = self.attack.fresh_name("c")
        servers = self.attack.survey.everyone()
        self.lab.start(client)
        self.lab.command(client, Meet(tuple(self.random.sample(servers, len(servers)))))
        return client

    def _work(self, client: str, reads: float, think_us: int) -> Script:
        random = self.random
        while True:
            yield 1 + int(2 * think_us * random.random())
            key = random.choice(self.keys)
            if not (yield from self._perform(client, key, random.random() < reads)):
                client = self._new_client()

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
