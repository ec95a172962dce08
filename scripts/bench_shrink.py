"""Shrinks a failure of each planted Raft bug, and a long failure of real processes.

Prints Markdown. Each result is replayed strictly, and followed without its bug.
"""

import argparse
import math
import statistics
import time
from functools import partial

import attrs
from msgspec.structs import replace

from raftlab.cli.shrink import DEFAULT_SECONDS
from raftlab.nemesis import executors, protocols
from raftlab.nemesis.campaign import campaign
from raftlab.nemesis.loose import follow, stall_of
from raftlab.nemesis.plan import Choices
from raftlab.nemesis.replay import replay
from raftlab.nemesis.run import Run
from raftlab.nemesis.schedule import Schedule
from raftlab.nemesis.shrink import shrink

HEADER = """\
| bug | property | steps | shrunk | nodes | seconds | replays | without the bug |
| --- | --- | ---: | ---: | ---: | ---: | --- | --- |"""
LONG_STEPS = 10_000
TCP_CHOICES = Choices(
    bug="read-before-term-commit",
    mode="tcp",
    nemesis="transfer,kill",
    concurrency=100,
    time_limit=10,
)


@attrs.frozen
class Row:
    text: str
    safety_steps: float | None  # None for a stall; a bug that was not found counts against us


def measure(run: Run, budget_seconds: float) -> Row:
    assert run.violation
    found = Schedule(run.plan, run.steps)
    began = time.perf_counter()
    short = shrink(found, budget_seconds)
    seconds = time.perf_counter() - began
    shrunk = Schedule(short.plan, short.steps)
    again = replay(shrunk).violation
    verdicts = {follow(each, replace(each.plan, bug=None)).run.verdict for each in (found, shrunk)}
    stall = stall_of(short)
    cells = (
        f"`{run.plan.bug}`",
        run.violation.property,
        f"{len(run.steps):,}",
        f"{stall.position} and healing" if stall else len(short.steps),
        f"{run.plan.nodes} → {short.plan.nodes}",
        f"{seconds:.1f}",
        "yes" if again and again.property == run.violation.property else "NO",
        ", ".join(sorted(verdicts)),
    )
    return Row(f"| {' | '.join(map(str, cells))} |", None if stall else len(short.steps))


def simulated(seed: int, hunt_seconds: float, budget_seconds: float, bug: str) -> Row:
    run = campaign(Choices(bug=bug), range(seed, seed + 10**6), hunt_seconds).run
    if run.violation is None:
        return Row(f"| `{bug}` | not found in {hunt_seconds:g} s | | | | | | |", math.inf)
    return measure(run, budget_seconds)


def real(seed: int, hunt_seconds: float) -> str:
    deadline = time.monotonic() + hunt_seconds
    while time.monotonic() < deadline:
        run = campaign(TCP_CHOICES, range(seed, seed + 1)).run
        if run.violation and len(run.steps) >= LONG_STEPS:
            return f"{HEADER}\n{measure(run, DEFAULT_SECONDS).text}"
        seed += 1
    return f"No failure of {LONG_STEPS:,} steps or more was found in {hunt_seconds:g} s."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=executors.cores())
    parser.add_argument("--hunt", type=float, default=8, help="seconds to find each bug")
    parser.add_argument("--budget", type=float, default=8, help="seconds to shrink each")
    parser.add_argument("--only", choices=("sim", "tcp"))
    options = parser.parse_args()
    if options.only != "tcp":
        print(f"Simulated failures, with a budget of {options.budget:g} s:\n\n{HEADER}")
        sizes = []
        with executors.on_cores(options.jobs) as (executor, _):
            job = partial(simulated, options.seed, options.hunt, options.budget)
            for row in (executor.map if executor else map)(job, protocols.find("raft").bugs):
                print(row.text, flush=True)
                sizes += [] if row.safety_steps is None else [row.safety_steps]
        print(f"\nMedian over the safety bugs: {statistics.median(sizes):g} steps.", end=" ")
        print("A bug that was not found counts as one that did not shrink.\n")
    if options.only != "sim":
        print(f"A failure on TCP, with the default budget of {DEFAULT_SECONDS:g} s:\n", flush=True)
        print(real(options.seed, 7 * options.hunt))


if __name__ == "__main__":
    main()
