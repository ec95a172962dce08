"""Throughput and latency beside etcd's. The two take turns, so both meet the same machine."""

import time
from collections.abc import Sequence
from statistics import median

import trio
from benching import print_table

from raftlab.client import Store
from store_bench.etcd import three_etcds
from store_bench.rig import KEYS, VALUE, Puts, WrongData, key_of, three_nodes

HEADS = ("operation", "outstanding", "raftlab /s", "etcd /s", "ratio")
HEADS_OF_LATENCY = ("raftlab p99 ms", "etcd p99 ms")


async def against_etcd(seconds: int, repeats: int) -> None:
    rows = []
    with three_etcds() as etcd:
        etcd.drive("Put", 1, "-n1")
        async with three_nodes() as (_, store):
            await Puts(store, KEYS).run(KEYS)
            # Gets come first: each put adds a revision, and those slow etcd's gets down.
            for operation, method in (("get", "Range"), ("put", "Put")):
                for outstanding in (1, 64, 512):
                    ours, theirs = [], []
                    for _ in range(repeats):
                        ours.append(await drive(store, operation, outstanding, seconds))
                        arguments = (method, outstanding, f"-D{seconds}")
                        theirs.append(await trio.to_thread.run_sync(etcd.drive, *arguments))
                    rows.append((operation, outstanding, *_compare(ours, theirs, seconds)))
    print_table(HEADS + HEADS_OF_LATENCY, rows)


async def drive(store: Store, operation: str, outstanding: int, seconds: float) -> list[float]:
    """The seconds that each call took, of those that ended in time."""
    keys = [key_of(number) for number in range(KEYS)]
    latencies: list[float] = []
    end = time.perf_counter() + seconds

    async def call_until_the_end(turn: int) -> None:
        began = time.perf_counter()
        while True:
            turn += 1
            if operation == "put":
                await store.put(keys[turn % KEYS], VALUE)
            elif await store.get(keys[turn % KEYS]) != VALUE:
                raise WrongData("a get returned something that was never put")
            if (now := time.perf_counter()) > end:
                return
            latencies.append(now - began)
            began = now

    async with trio.open_nursery() as nursery:
        for turn in range(outstanding):
            nursery.start_soon(call_until_the_end, turn)
    return latencies


def _compare(ours: list[list[float]], theirs: list[list[float]], seconds: int) -> Sequence[str]:
    """Medians over the repeats."""
    rates = [median(map(len, runs)) / seconds for runs in (ours, theirs)]
    tails = [median(sorted(run)[len(run) * 99 // 100] for run in runs) for runs in (ours, theirs)]
    return (
        *(f"{rate:,.0f}" for rate in rates),
        f"{rates[0] / rates[1]:.2f}",
        *(f"{tail * 1000:.2f}" for tail in tails),
    )
