"""Any replica coordinates a client's operation: a write waits for W copies, a read for R."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from raftlab.node.calls import Request, Response
from raftlab.node.client import Outcome
from raftlab.node.contract import Message
from raftlab.node.quorum.gossip import GOSSIP, Gossip
from raftlab.node.quorum.messages import Fetch, Fetched, Repair, Stamped, Store, Stored, Version


@attrs.define
class Pending:
    client: str
    id: int
    key: str
    written: Version | None  # None for a read
    answers: dict[str, Version | None] = attrs.Factory(dict)


class QuorumStore(Gossip):
    def __init__(self, name: str, cluster: Sequence[str], options: Mapping[str, Any]) -> None:
        super().__init__(name, cluster, options)
        self.pending: dict[str, Pending] = {}  # by ticket, which also names the timer

    def on_request(self, client: str, request: Request) -> None:
        ticket = f"{client}/{request.id}"
        if ticket in self.pending:
            return
        match request.command:
            case ["get", str(key)]:
                self._begin(ticket, Pending(client, request.id, key, None), Fetch(ticket, key))
            case ["put", str(key), value]:
                self._write(ticket, client, request.id, key, value)
            case ["delete", str(key)]:
                self._write(ticket, client, request.id, key, None)
            case _:
                reason = "the commands are get, put and delete, on a key that is text"
                self.send(client, Response(request.id, "fail", reason))

    def _write(self, ticket: str, client: str, id: int, key: str, value: Any) -> None:
        version = Version(self._next_time(key), self.name, value)
        self._begin(ticket, Pending(client, id, key, version), Store(ticket, key, version))
        self.when_durable(self.observe, "stamped", version.time)

    def _next_time(self, key: str) -> int:
        """The clock, unless that is behind a timestamp used here before or held for the key."""
        held = self.tree.get(key)
        self.last_time = max(self.now, self.last_time + 1, held.time + 1 if held else 0)
        self._save(Stamped(self.last_time))
        return self.last_time

    def _begin(self, ticket: str, pending: Pending, question: Message) -> None:
        self.pending[ticket] = pending
        self.set_timer(ticket, self.settings.timeout_us)
        for replica in (*self.peers, self.name):
            self._tell(replica, question)

    def on_stored(self, replica: str, stored: Stored) -> None:
        pending = self.pending.get(stored.ticket)
        # A request that came twice was stamped twice, and this may answer the other copy.
        if pending is None or pending.written is None or pending.written.time != stored.time:
            return
        pending.answers[replica] = written = pending.written
        if len(pending.answers) >= self.settings.w:
            self.observe("acknowledged", pending.key, written.value, written.time)
            self._answer(stored.ticket, "ok", None)

    def on_fetched(self, replica: str, fetched: Fetched) -> None:
        pending = self.pending.get(fetched.ticket)
        if pending is None:
            return
        pending.answers[replica] = fetched.version
        if len(pending.answers) >= self.settings.r:
            newest = max(filter(None, pending.answers.values()), key=Version.stamp, default=None)
            self._answer(fetched.ticket, "ok", newest and newest.value)
            if newest:
                self._repair(pending, newest)

    def _repair(self, read: Pending, newest: Version) -> None:
        """The answer does not wait for this, so a later read may still see the older version."""
        for replica, version in read.answers.items():
            if version != newest:
                self.observe("read-repaired", read.key, replica)
                self._tell(replica, Repair({read.key: newest}))

    def on_timer(self, name: str) -> None:
        if name == GOSSIP:
            super().on_timer(name)
            return
        pending = self.pending[name]
        self.observe("no-quorum", pending.key, len(pending.answers))
        # A write stays wherever it got to, and gossip may spread it yet.
        self._answer(name, "info" if pending.written else "fail", "too few replicas answered")

    def _answer(self, ticket: str, outcome: Outcome, value: Any) -> None:
        pending = self.pending.pop(ticket)
        self.cancel_timer(ticket)
        self.send(pending.client, Response(pending.id, outcome, value))
