"""What the parts share: a throw-away cluster, and a load of puts."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import psutil
import trio
from benching import scratch_folder

import raftlab
from raftlab.client import Store
from raftlab.nemesis.cluster.admin import survey
from raftlab.nemesis.cluster.local import LocalCluster
from raftlab.node.raft.messages import Status

VALUE = "v" * 100
KEYS = 1000


class WrongData(Exception):
    """The store broke a promise, which no speed makes up for."""


def key_of(number: int) -> str:
    return f"key-{number:012d}"


@asynccontextmanager
async def three_nodes() -> AsyncIterator[tuple[LocalCluster, Store]]:
    with scratch_folder() as folder:
        cluster = LocalCluster.found(Path(folder), 3, direct=True)
        try:
            await cluster.up()
            async with raftlab.connect(cluster.layout.contact().addresses) as store:
                yield cluster, store
        finally:
            with trio.CancelScope(shield=True):
                await cluster.down()


async def statuses(cluster: LocalCluster) -> list[Status]:
    return list((await survey(cluster.layout.contact())).statuses.values())


async def term_of(cluster: LocalCluster) -> int:
    return max(status.term for status in await statuses(cluster))


def processes(cluster: LocalCluster) -> list[psutil.Process]:
    members = cluster.layout.current().values()
    return [psutil.Process(member.process.pid) for member in members if member.process]


class Puts:
    """Puts to the keys in turn, with 512 outstanding."""

    def __init__(self, store: Store, keys: int) -> None:
        self.store, self.keys = store, keys
        self.started = self.done = 0
        self.longest_seconds = 0.0

    async def run(self, total: float = float("inf")) -> None:
        async with trio.open_nursery() as nursery:
            for _ in range(512):
                nursery.start_soon(self._put_until, total)

    async def _put_until(self, total: float) -> None:
        while self.started < total:
            self.started += 1
            began = time.perf_counter()
            await self.store.put(key_of(self.started % self.keys), VALUE)
            self.longest_seconds = max(self.longest_seconds, time.perf_counter() - began)
            self.done += 1
