"""A ready-made client for any protocol whose servers answer a `Request` with a `Response`."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from raftlab.node.client import Client, Invoke, Outcome
from raftlab.node.contract import Label, Message


class _Call(Message):
    id: int  # of the operation

    def label(self) -> Label:
        return (self.id,)


class Request(_Call):
    public: ClassVar[bool] = True
    command: Any  # from the workload, such as ["put", key, value]


class Response(_Call):
    outcome: Outcome
    value: Any = None


class Referral(_Call):
    """Ask that server instead."""

    server: str


class SimpleClient(Client):
    """Asks one server and never retries. After a silence it moves on to the next server."""

    timeout_us: ClassVar[int] = 600_000

    def __init__(self, name: str, cluster: Sequence[str], options: Mapping[str, Any]) -> None:
        super().__init__(name, cluster, options)
        self.open: dict[int, Invoke] = {}
        self.referrals: dict[int, int] = {}

    def on_invoke(self, sender: str, invoke: Invoke) -> None:
        self.open[invoke.id], self.referrals[invoke.id] = invoke, 0
        self.send(self.servers[0], Request(invoke.id, invoke.command))
        self.set_timer(f"call {invoke.id}", self.timeout_us)

    def on_response(self, server: str, response: Response) -> None:
        if response.id in self.open:
            self._end(response.id, response.outcome, response.value)

    def on_referral(self, server: str, referral: Referral) -> None:
        id = referral.id
        # Servers that disagree would pass the client round for ever.
        if id in self.open and self.referrals[id] < len(self.cluster):
            self.referrals[id] += 1
            self.servers = tuple(dict.fromkeys((referral.server, *self.servers)))
            self.send(referral.server, Request(id, self.open[id].command))

    def on_timer(self, name: str) -> None:
        id = int(name.removeprefix("call "))
        self.servers = (*self.servers[1:], self.servers[0])
        self._end(id, "fail" if self.open[id].read_only else "info", "no answer came in time")

    def _end(self, id: int, outcome: Outcome, value: Any) -> None:
        del self.open[id], self.referrals[id]
        self.cancel_timer(f"call {id}")
        self.complete(id, outcome, value)
