"""The store's client for code without `async`: the trio client, in a thread of its own."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from threading import Thread
from typing import Any, TypeVar

import trio

from raftlab.client import Store, connect
from raftlab.node.kv import Key
from raftlab.transport.tcp.caller import DidNotHappen
from raftlab.transport.tcp.tls import Tls

T = TypeVar("T")


class BlockingStore:
    """Any number of threads may share one. Its calls are those of `Store`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._token = trio.lowlevel.current_trio_token()
        self._closing = trio.Event()

    def get(self, key: Key) -> Any:
        return self._wait(self._store.get, key)

    def put(self, key: Key, value: Any) -> None:
        self._wait(self._store.put, key, value)

    def delete(self, key: Key) -> bool:
        return self._wait(self._store.delete, key)

    def cas(self, key: Key, expected: Any, value: Any) -> bool:
        return self._wait(self._store.cas, key, expected, value)

    def append(self, key: Key, suffix: str | bytes) -> None:
        self._wait(self._store.append, key, suffix)

    def add(self, key: Key, amount: float = 1) -> float:
        return self._wait(self._store.add, key, amount)

    def execute(self, command: Any) -> Any:
        return self._wait(self._store.execute, command)

    def query(self, command: Any) -> Any:
        return self._wait(self._store.query, command)

    def _wait(self, call: Callable[..., Awaitable[T]], *arguments: Any) -> T:
        try:
            return trio.from_thread.run(call, *arguments, trio_token=self._token)
        except trio.RunFinishedError:
            raise DidNotHappen("the connection is closed") from None


@contextmanager
def connect_blocking(
    addresses: str | Iterable[str],
    *,
    timeout: float = 10,
    tls: Tls | None = None,
    cluster_id: str = "",
) -> Iterator[BlockingStore]:
    """`connect`, for a plain `with`."""
    opened: Future[BlockingStore] = Future()

    async def hold_open() -> None:
        try:
            async with connect(addresses, timeout=timeout, tls=tls, cluster_id=cluster_id) as store:
                opened.set_result(BlockingStore(store))
                await opened.result()._closing.wait()
        except Exception as error:
            if opened.done():
                raise
            opened.set_exception(error)

    thread = Thread(target=trio.run, args=(hold_open,), name="raftlab client", daemon=True)
    thread.start()
    store = opened.result()
    try:
        yield store
    finally:
        store._token.run_sync_soon(store._closing.set)
        thread.join()
