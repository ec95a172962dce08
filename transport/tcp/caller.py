"""Lets trio tasks call through a client node, as if it were a function."""

import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from math import ceil
from typing import Any

import attrs
import trio
from outcome import Value
from trio.lowlevel import Abort, Task, checkpoint_if_cancelled, current_task, reschedule

from raftlab.node.client import UNANSWERED, Client, Invoke
from raftlab.node.contract import COMPLETED, Observation
from raftlab.transport.codec import codec_for
from raftlab.transport.errors import BadInput
from raftlab.transport.tcp.address import split_address
from raftlab.transport.tcp.host import Host
from raftlab.transport.tcp.tasks import background
from raftlab.transport.tcp.tls import Tls


class CallFailed(Exception):
    """A call has no result. It is always one of the two subclasses."""


class DidNotHappen(CallFailed):
    """The call took no effect, and never will. It is safe to make it again."""


class MayHaveHappened(CallFailed):
    """The call took effect once or not at all, or may yet do so. Read to find out."""


@attrs.frozen
class Contact:
    """How to reach a cluster."""

    addresses: Sequence[str] = attrs.field()
    timeout_seconds: float = attrs.field(default=10)
    tls: Tls | None = None
    cluster_id: str = ""

    @addresses.validator
    def _check_addresses(self, _: object, addresses: Sequence[str]) -> None:
        if not addresses:
            raise BadInput("give the address of at least one node")
        for address in addresses:
            split_address(address)

    @timeout_seconds.validator
    def _check_timeout(self, _: object, seconds: float) -> None:
        if not 0 < seconds < 1e12:
            raise BadInput(f"a timeout is a positive number of seconds below 1e12, not {seconds}")


class Caller:
    def __init__(self, client_type: type[Client], contact: Contact) -> None:
        options = {"timeout_us": ceil(contact.timeout_seconds * 1e6)}
        self.host = Host(
            client_type(f"client-{secrets.token_hex(8)}", contact.addresses, options),
            codec_for(client_type),  # type: ignore[arg-type]  # a class is hashable
            cluster_id=contact.cluster_id,
            tls=contact.tls,
            observe=self._observe,
        )
        self._waiting: dict[int, Task] = {}
        self._last_id = 0
        self._open = True
        # Shielded, so that a task that is being cancelled can still clean up, as by unlocking.
        self._scope = trio.CancelScope(shield=True)

    async def call(self, command: Any, read_only: bool = False) -> Any:
        """A call that is cancelled on its way may still happen, but only once."""
        await checkpoint_if_cancelled()
        if not self._open:
            raise DidNotHappen("the connection is closed")
        self._last_id = id = self._last_id + 1
        self._waiting[id] = current_task()
        self.host.command(Invoke(id, command, read_only))

        def abort(_: object) -> Abort:
            del self._waiting[id]
            return Abort.SUCCEEDED

        # An event and a cancel scope for each call would halve the throughput.
        outcome, value = await trio.lowlevel.wait_task_rescheduled(abort)
        if outcome == "ok":
            return value
        raise (DidNotHappen if outcome == "fail" or read_only else MayHaveHappened)(value)

    def describe_troubles(self) -> str:
        """Why servers could not be reached, for the end of an error's message."""
        troubles = self.host.switchboard.troubles
        return "".join(f" (cannot reach {server}: {why})" for server, why in troubles.items())

    def _observe(self, observation: Observation) -> None:
        if observation[0] == COMPLETED and (task := self._waiting.pop(observation[1], None)):
            _, _, outcome, value = observation
            if outcome != "ok" and value.startswith(UNANSWERED):
                value += self.describe_troubles()
            reschedule(task, Value((outcome, value)))

    async def _run(self) -> None:
        try:
            with self._scope:
                await self.host.run()
        finally:
            self._open = False
            for id in list(self._waiting):
                self._observe((COMPLETED, id, "info", "the connection was closed meanwhile"))


@asynccontextmanager
async def open_caller(client_type: type[Client], contact: Contact) -> AsyncIterator[Caller]:
    caller = Caller(client_type, contact)
    async with background() as nursery:
        nursery.start_soon(caller._run)
        try:
            yield caller
        finally:
            caller._scope.cancel()
