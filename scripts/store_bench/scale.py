"""Long loads and large states: memory, disk, and whether the leader keeps its term."""

import time
from contextlib import suppress

import trio
from benching import print_table

from raftlab.nemesis.cluster.admin import transfer_leadership
from raftlab.nemesis.cluster.local import LocalCluster
from raftlab.transport.tcp.tasks import background
from store_bench.rig import (
    KEYS,
    VALUE,
    Puts,
    WrongData,
    key_of,
    processes,
    statuses,
    term_of,
    three_nodes,
)


class Peaks:
    """The most memory and disk that any node took, sampled ten times a second."""

    memory_bytes = disk_bytes = 0

    async def watch(self, cluster: LocalCluster) -> None:
        nodes = processes(cluster)
        while True:
            self.memory_bytes = max(self.memory_bytes, *(n.memory_info().rss for n in nodes))
            for name in cluster.layout.current():
                with suppress(FileNotFoundError):  # a snapshot was renamed meanwhile
                    size = sum(file.stat().st_size for file in (cluster.folder / name).iterdir())
                    self.disk_bytes = max(self.disk_bytes, size)
            await trio.sleep(0.1)

    def rows(self) -> list[tuple[str, str]]:
        return [
            ("most memory of a node (RSS)", f"{self.memory_bytes / 1e6:.0f} MB"),
            ("most disk of a node", f"{self.disk_bytes / 1e6:.0f} MB"),
        ]


async def endurance(seconds: int) -> None:
    async with three_nodes() as (cluster, store), background() as nursery:
        term, puts, peaks = await term_of(cluster), Puts(store, KEYS), Peaks()
        nursery.start_soon(peaks.watch, cluster)
        with trio.move_on_after(seconds):
            await puts.run()
        rows = [
            (f"puts to {KEYS:,} keys, 512 outstanding", f"{puts.done:,} in {seconds} s"),
            ("elections", await term_of(cluster) - term),
            ("slowest put", f"{puts.longest_seconds * 1000:.0f} ms"),
        ]
    print_table(("measure", "result"), rows + peaks.rows())


async def many_keys(keys: int) -> None:
    async with three_nodes() as (cluster, store), background() as nursery:
        term, puts, peaks = await term_of(cluster), Puts(store, keys), Peaks()
        nursery.start_soon(peaks.watch, cluster)
        began = time.perf_counter()
        await puts.run(keys)
        filled, full_index = time.perf_counter(), max(s.commit for s in await statuses(cluster))
        async with background() as load:
            load.start_soon(puts.run)
            while min(status.snapshot_index for status in await statuses(cluster)) < full_index:
                await trio.sleep(0.25)
            stored, puts_before = time.perf_counter(), puts.done
            newcomer = await cluster.add()
            joined, puts_meanwhile = time.perf_counter(), puts.done - puts_before
        elections = await term_of(cluster) - term
        await transfer_leadership(cluster.layout.contact(), newcomer)
        for number in range(0, keys, max(1, keys // 1000)):
            if await store.get(key_of(number)) != VALUE:
                raise WrongData(f"{newcomer} lacks {key_of(number)}")
    rows = [
        (f"putting {keys:,} keys", f"{filled - began:.1f} s"),
        ("then, until every node has a snapshot of them all", f"{stored - filled:.1f} s"),
        ("from starting an empty node to its vote", f"{joined - stored:.1f} s"),
        ("puts meanwhile", f"{puts_meanwhile / (joined - stored):,.0f} /s"),
        ("elections", elections),
        ("slowest put", f"{puts.longest_seconds * 1000:.0f} ms"),
    ]
    print_table(("measure", "result"), rows + peaks.rows())
