"""Killing nodes and changing members under load, through the public client."""

import random
import time
from collections import Counter
from itertools import count
from signal import SIGKILL
from statistics import median
from typing import Any

import trio
from benching import print_table

import raftlab
from raftlab.client import Store
from raftlab.transport.tcp.caller import CallFailed, DidNotHappen
from raftlab.transport.tcp.tasks import background
from store_bench.rig import VALUE, WrongData, key_of, three_nodes

WRITERS = 32
TOKENS_PER_KEY = 200


def _outcome_of(error: CallFailed) -> str:
    return "fail" if isinstance(error, DidNotHappen) else "info"


async def failover(rounds: int) -> None:
    gaps = []
    async with three_nodes() as (cluster, store):
        for _ in range(rounds):
            leader = await cluster.leader()
            with trio.move_on_after(random.uniform(0.1, 0.2)):
                while True:
                    await store.put(key_of(0), VALUE)
            began = time.perf_counter()
            cluster.signal(leader, SIGKILL)
            await store.put(key_of(1), VALUE)
            gaps.append(time.perf_counter() - began)
            await cluster.restart(leader)
    print_table(
        ("kills of the leader", "median to the next write", "least", "most"),
        [(rounds, *(f"{pick(gaps):.3f} s" for pick in (median, min, max)))],
    )


class Ledger:
    """Appends tokens that are all different, so the final state shows what ran, and how often."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.outcomes: list[str] = []  # by token
        self.acknowledged = 0

    async def write(self) -> None:
        while True:
            token = len(self.outcomes)
            self.outcomes.append("info")
            try:
                await self.store.append(token // TOKENS_PER_KEY, f"{token} ")
                self.outcomes[token] = "ok"
                self.acknowledged += 1
            except CallFailed as error:
                self.outcomes[token] = _outcome_of(error)

    async def await_progress(self) -> None:
        wanted = self.acknowledged + 10 * WRITERS
        with trio.fail_after(60):
            while self.acknowledged < wanted:
                await trio.sleep(0.005)

    async def audit(self) -> tuple[int, int]:
        """How many acknowledged writes are lost, and how many ran more often than they may."""
        found: Counter[int] = Counter()
        for key in range(len(self.outcomes) // TOKENS_PER_KEY + 1):
            found.update(map(int, (await self.store.get(key) or "").split()))
        outcomes = list(enumerate(self.outcomes))
        lost = sum(outcome == "ok" and not found[token] for token, outcome in outcomes)
        return lost, sum(found[token] > (outcome != "fail") for token, outcome in outcomes)


async def kills(rounds: int) -> None:
    total_kills = 0
    async with three_nodes() as (cluster, store):
        ledger, names = Ledger(store), list(cluster.layout.members)
        async with background() as nursery:
            for _ in range(WRITERS):
                nursery.start_soon(ledger.write)
            for round in range(rounds):
                await ledger.await_progress()
                victims = random.sample(names, round % len(names) + 1)
                total_kills += len(victims) == len(names)
                await cluster.kill(*victims)
                await cluster.restart(*victims)
            await ledger.await_progress()
        lost, repeated = await ledger.audit()
    print_table(
        ("rounds", "of them killing all", "acknowledged writes", "lost", "applied twice"),
        [(rounds, total_kills, f"{ledger.acknowledged:,}", lost, repeated)],
    )
    if lost or repeated:
        raise WrongData("writes were lost or repeated")


async def _record_history(store: Store, process: int, history: list[dict[str, Any]]) -> None:
    for turn in count():
        key, writes = f"k{random.randrange(8)}", random.random() < 0.5
        value = f"{process}.{turn}" if writes else None
        event = {"process": process, "f": "put" if writes else "get", "key": key, "value": value}
        history.append({**event, "type": "invoke"})
        try:
            if writes:
                await store.put(key, value)
            else:
                value = await store.get(key) or ""
        except CallFailed as error:
            history.append({**event, "type": _outcome_of(error)})
            process += WRITERS  # as in Jepsen, a process that is in doubt never calls again
        else:
            history.append({**event, "type": "ok", "value": value})


async def grow_and_shrink() -> None:
    history: list[dict[str, Any]] = []
    async with three_nodes() as (cluster, store), background() as nursery:
        for process in range(8):
            nursery.start_soon(_record_history, store, process, history)
        added = [await cluster.add(), await cluster.add()]
        removed = []
        for _ in added:
            await trio.sleep(0.3)
            removed.append(await cluster.leader())
            await cluster.remove(removed[-1])
        settled = len(history)
        while len(history) < settled + 1000:
            await trio.sleep(0.05)
    ends = Counter(event["type"] for event in history)
    result = raftlab.check(history, "kv")
    print_table(
        ("added", "removed while leading", "ok", "fail", "info", "verdict"),
        [
            (
                *map(", ".join, (added, removed)),
                ends["ok"],
                ends["fail"],
                ends["info"],
                result.verdict,
            )
        ],
    )
    if result.verdict != "valid":
        raise WrongData(result.message)
