"""The store's client for trio."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any, cast

from raftlab.node.kv import Key
from raftlab.node.raft.client import RaftClient
from raftlab.transport.tcp.caller import Caller, Contact, open_caller
from raftlab.transport.tcp.tls import Tls


class Store:
    """Any number of tasks may share one. Each call is linearizable and runs at most once.

    A call that has no result raises `DidNotHappen` or `MayHaveHappened`.
    """

    def __init__(self, caller: Caller) -> None:
        self._call = caller.call

    async def get(self, key: Key) -> Any:
        """The key's value, or None if it has none."""
        return await self._call(("get", key), True)

    async def put(self, key: Key, value: Any) -> None:
        await self._call(("put", key, value))

    async def delete(self, key: Key) -> bool:
        """Says whether the key was there."""
        return cast(bool, await self._call(("delete", key)))

    async def cas(self, key: Key, expected: Any, value: Any) -> bool:
        """Put the value if the key holds `expected` (None for absent), and say whether it did."""
        return cast(bool, await self._call(("cas", key, expected, value)))

    async def append(self, key: Key, suffix: str | bytes) -> None:
        await self._call(("append", key, suffix))

    async def add(self, key: Key, amount: float = 1) -> float:
        """Returns the sum. An absent key counts as 0."""
        return cast(float, await self._call(("add", key, amount)))

    async def execute(self, command: Any) -> Any:
        """Run a command through the log, and return what the machine's `apply` does."""
        return await self._call(command)

    async def query(self, command: Any) -> Any:
        """Return what the machine's `query` does."""
        return await self._call(command, True)


@asynccontextmanager
async def connect(
    addresses: str | Iterable[str],
    *,
    timeout: float = 10,
    tls: Tls | None = None,
    cluster_id: str = "",
) -> AsyncIterator[Store]:
    """Reach a cluster through the `HOST:PORT` of any of its nodes.

    A call gives up after `timeout` seconds. With `cluster_id`, any other cluster is refused.
    """
    servers = (addresses,) if isinstance(addresses, str) else tuple(addresses)
    async with open_caller(RaftClient, Contact(servers, timeout, tls, cluster_id)) as caller:
        yield Store(caller)
