"""Measure the checker, and print a Markdown table.

    python scripts/bench_checker.py [--peer COMMAND] [--seeds N] [--only TEXT]

The peer is run as `COMMAND FILE...` and must print what `raftlab check --json` does: for each file
a line of JSON with `verdict` and `check_seconds`.
"""

import csv
import heapq
import os
import random
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

import click
import msgspec

HISTORIES = Path(__file__).resolve().parents[2] / "shared" / "histories"
RAFTLAB = [sys.executable, "-m", "raftlab", "check", "--json"]
TIMEOUT_SECONDS = 10
REPEATS = 15


@dataclass(frozen=True)
class Workload:
    """Clients of a store that is linearizable, except for the reads that lag."""

    operations: int
    clients: int
    functions: tuple[str, ...] = ("read", "write", "cas")
    values: int | None = 5  # None makes every written value unique.
    keys: int = 1
    info_share: float = 0.05
    lagging_reads: int = 0
    lag_updates: int = 60
    unwritten_read: bool = False
    cas_succeeds: bool = False  # Its old value is whatever it finds when it takes effect.


class Store:
    def __init__(self, workload: Workload, rng: random.Random) -> None:
        self._workload, self._rng = workload, rng
        initial = "" if "get" in workload.functions else None
        self._versions: list[deque[Any]] = [
            deque([initial], workload.lag_updates + 1) for _ in range(workload.keys)
        ]
        # Faults come in the second half, so that finding one means passing the first.
        late = range(workload.operations // 2, workload.operations * 9 // 10)
        self._faults = sorted(rng.sample(late, workload.lagging_reads + workload.unwritten_read))

    def draw(self, serial: int) -> tuple[str, int, Any]:
        workload, rng = self._workload, self._rng
        f, key = rng.choice(workload.functions), rng.randrange(workload.keys)
        value = serial if workload.values is None else rng.randrange(workload.values)
        if f == "cas":
            unique = workload.values is None
            old = self._versions[key][-1] if unique else rng.randrange(workload.values or 1)
            return f, key, [old, value]
        return f, key, {"write": value, "append": f"{value} ", "put": f"{value} "}.get(f)

    def perform(self, serial: int, f: str, key: int, value: Any) -> tuple[str, Any]:
        versions = self._versions[key]
        if f in ("read", "get"):
            if not self._faults or serial < self._faults[0]:
                return "ok", versions[-1]
            del self._faults[0]
            return "ok", -1 if self._workload.unwritten_read else versions[0]
        if f == "cas" and self._workload.cas_succeeds:
            value[0] = versions[-1]
        if f == "cas" and versions[-1] != value[0]:
            return "fail", value
        versions.append(
            versions[-1] + value if f == "append" else value[1] if f == "cas" else value
        )
        return "ok", value


def generate(workload: Workload, seed: int) -> Iterator[dict[str, Any]]:
    """Each operation is called, takes effect and returns, with random delays in between."""
    rng = random.Random(seed)
    store = Store(workload, rng)
    agenda: list[Any] = [(rng.random(), client, "call", None) for client in range(workload.clients)]
    heapq.heapify(agenda)
    serial = 0
    while agenda:
        now, process, stage, detail = heapq.heappop(agenda)
        if stage == "call" and serial < workload.operations:
            serial += 1
            f, key, value = store.draw(serial)
            event = {"process": process, "type": "invoke", "f": f, "key": key, "value": value}
            yield event
            heapq.heappush(agenda, (now + rng.expovariate(1), process, "effect", event))
        elif stage == "effect":
            lost = rng.random() < workload.info_share
            event = {**detail, "type": "info"}
            if not lost or rng.random() < 0.5:
                outcome, value = store.perform(serial, event["f"], event["key"], event["value"])
                event.update({} if lost else {"type": outcome, "value": value})
            heapq.heappush(agenda, (now + rng.expovariate(1), process, "return", event))
        elif stage == "return":
            yield detail
            process += workload.clients * (detail["type"] == "info")
            heapq.heappush(agenda, (now + rng.expovariate(20), process, "call", None))


def write_history(path: Path, workload: Workload, seed: int) -> None:
    events: Iterable[dict[str, Any]] = generate(workload, seed)
    if workload.cas_succeeds:
        events = list(events)  # A call's old value is settled only later.
    with path.open("wb") as file:
        file.writelines(msgspec.json.encode(event) + b"\n" for event in events)


@dataclass
class Run:
    verdicts: list[str]
    check_seconds: float
    seconds: float
    megabytes: float


def run(command: list[str]) -> Run:
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    seconds = time.perf_counter() - started
    fields = msgspec.defstruct("Report", [("verdict", str), ("check_seconds", float)])
    reports: list[Any] = msgspec.json.Decoder(fields).decode_lines(output)
    if not reports:
        raise click.ClickException(f"{shlex.join(command[:4])} printed no verdict")
    checking = sum(report.check_seconds for report in reports)
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Run([report.verdict for report in reports], checking, seconds, megabytes)


def known_verdicts(peer: str | None) -> Iterator[tuple[str, str]]:
    with (HISTORIES / "expected.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    right = 0
    for initial in {row["initial"] for row in rows}:
        group = [row for row in rows if row["initial"] == initial]
        options = ["--initial", initial] if initial else []
        found = run([*RAFTLAB, *options, *(str(HISTORIES / row["path"]) for row in group)])
        right += sum(v == row["verdict"] for v, row in zip(found.verdicts, group, strict=True))
    yield "Histories with known verdicts", f"{right} of {len(rows)} right"
    for folder in "porcupine-etcd", "porcupine-kv":
        files = [str(HISTORIES / row["path"]) for row in rows if row["path"].startswith(folder)]
        commands = [RAFTLAB, shlex.split(peer)] if peer else [RAFTLAB]
        rounds = [[run(command + files) for command in commands] for _ in range(REPEATS)]
        ours, *theirs = (
            median(r.check_seconds for r in runs) for runs in zip(*rounds, strict=True)
        )
        figure = f"{ours * 1000:.1f} ms"
        if theirs:
            agreement = "same" if rounds[0][0].verdicts == rounds[0][1].verdicts else "OTHER"
            figure += f"; peer {theirs[0] * 1000:.0f} ms, {agreement} verdicts"
            figure += f"; ratio {theirs[0] / ours:.1f}"
        yield f"{folder}, {len(files)} files: checking, median of {REPEATS}", figure


def cases(seeds: int) -> Iterator[tuple[str, Workload, int]]:
    five = Workload(100_000, 50)
    for name, workload in ("five values", five), ("unique values", replace(five, values=None)):
        title = f"100,000 operations, 50 clients, {name}"
        yield title, workload, seeds
        yield f"{title}, one lagging read", replace(workload, lagging_reads=1), seeds
        yield f"{title}, one unwritten value", replace(workload, unwritten_read=True), 1
    many = replace(five, lagging_reads=1000)
    yield "100,000 operations, 50 clients, five values, 1,000 lagging reads", many, seeds
    title = "100,000 operations, 50 clients, five values"
    mostly_reads = replace(five, functions=("read",) * 8 + ("write", "cas"), lag_updates=20)
    for count in 3000, 10_000:
        stale = replace(mostly_reads, lagging_reads=count)
        yield f"{title}, 80% reads, {count:,} lagging", stale, seeds
    chained = replace(five, functions=("read", "cas"), cas_succeeds=True)
    yield f"{title}, reads and successful cas", chained, seeds
    stale = replace(chained, lagging_reads=1000)
    yield f"{title}, reads and successful cas, 1,000 lagging", stale, seeds
    appends = Workload(10_000, 20, ("append", "get"), values=None)
    title = "10,000 appends and gets, 20 clients"
    yield title, appends, seeds
    yield f"{title}, one lagging get", replace(appends, lagging_reads=1, lag_updates=10), seeds
    easy = Workload(100_000, 10, ("read", "write"), keys=1000, info_share=0)
    yield "100,000 easy operations, 1,000 keys", easy, 1
    yield "1,000,000 easy operations, 1,000 keys", replace(easy, operations=1_000_000), 1
    yield "Two operations", Workload(2, 1), REPEATS


def measure(workload: Workload, seeds: int) -> str:
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "history.jsonl")
        for seed in range(seeds):
            write_history(path, workload, seed)
            runs.append(run([*RAFTLAB, "--timeout", str(TIMEOUT_SECONDS), str(path)]))
    verdicts = Counter(r.verdicts[0] for r in runs)
    tally = ", ".join(f"{verdicts[name]} {name}" for name in ("valid", "invalid", "unknown"))
    worst = max(runs, key=lambda r: r.seconds)
    timing = f"{worst.seconds:.2f} s ({worst.check_seconds:.2f} s checking)"
    return f"{tally}; worst {timing}, {max(r.megabytes for r in runs):.0f} MB"


@click.command(help=__doc__)
@click.option("--peer", metavar="COMMAND", help="Another checker, to time side by side.")
@click.option("--seeds", default=6, show_default=True, help="Histories for each hard case.")
@click.option("--only", default="", metavar="TEXT", help="Only the generated cases so named.")
def main(peer: str | None, seeds: int, only: str) -> None:
    click.echo("| case | result |\n| --- | --- |")
    if not HISTORIES.is_dir():
        click.echo(f"| Histories with known verdicts | skipped: {HISTORIES} is absent |")
    elif not only:
        for name, figure in known_verdicts(peer):
            click.echo(f"| {name} | {figure} |")
    for name, workload, count in cases(seeds):
        if only in name:
            click.echo(f"| {name} | {measure(workload, count)} |")


if __name__ == "__main__":
    main()
