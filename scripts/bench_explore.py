"""Measure the search, and print Markdown tables. It takes about a minute, on one core.

python scripts/bench_explore.py
"""

import os
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from benching import describe_machine, print_table

from raftlab.nemesis.explore.origin import from_scenario
from raftlab.nemesis.explore.search import Limits, Search
from raftlab.nemesis.plan import Choices
from raftlab.nemesis.protocols.raft.scenarios import SCENARIOS

PLAIN = Path(__file__).resolve().parents[1] / "tests" / "explore" / "plain.py"

SEARCHES = (
    "--scenario election",
    "--scenario election --bug lost-vote --property one-vote-per-term",
    "--scenario election --bug lost-vote --property election-safety",
    "--scenario replication",
    "--scenario replication --bug commit-prior-term",
    "--scenario replication --bug stale-append-truncates",
    "--scenario reads",
    "--scenario reads --bug read-without-quorum",
    "--scenario reads --bug read-before-term-commit",
    "--scenario snapshot",
    "--scenario snapshot --bug snapshot-drops-sessions",
    "--scenario snapshot --bug directory-not-synced",
    "--scenario membership",
    "--scenario membership --bug overlapping-removals",
    "--scenario membership --bug joint-config-lost-on-restore",
    "--scenario replication --timeouts 3 --max-states 1000000",
)
# With the depth at which the plain search has had enough; None is the whole scenario.
RACES = (("election", None), ("reads", 9), ("snapshot", 7))


def explore(arguments: str, store: str) -> list[object]:
    """A whole command in a process of its own, start-up included."""
    command = [sys.executable, "-m", "raftlab", "explore", "--json", "--store", store]
    started = time.perf_counter()
    with subprocess.Popen([*command, *arguments.split()], stdout=subprocess.PIPE) as process:
        assert process.stdout
        found: dict[str, Any] = msgspec.json.decode(process.stdout.read())
        usage = os.wait4(process.pid, 0)[2]
    broken = found["violation"] and f": {found['violation']['property']} in {found['length']}"
    return [
        f"`{arguments}`",
        found["result"] + (broken or ""),
        f"{found['visited']:,}",
        f"{time.perf_counter() - started:.1f}",
        f"{usage.ru_utime + usage.ru_stime:.1f}",
        usage.ru_maxrss // 1024,
    ]


def races() -> Iterator[list[object]]:
    plain_search = runpy.run_path(str(PLAIN))["plain_search"]
    for name, depth in RACES:
        origin = from_scenario(Choices(), SCENARIOS[name])
        started = time.process_time()
        search = Search(origin, Limits(depth=depth))
        search.run()
        halfway = time.process_time()
        states = plain_search(origin, search.space, depth)
        tuned, plain = halfway - started, time.process_time() - halfway
        yield [
            name if depth is None else f"{name}, to depth {depth}",
            f"{len(states):,}",
            "yes" if states == search.parents.keys() else "NO",
            f"{plain:.2f}",
            f"{tuned:.3f}",
            f"{plain / tuned:.0f}",
        ]


def main() -> None:
    print(f"{describe_machine()}\n")
    with tempfile.TemporaryDirectory() as store:
        heads = ("raftlab explore", "result", "states", "wall s", "CPU s", "peak MB")
        print_table(heads, (explore(arguments, store) for arguments in SEARCHES))
    print()
    heads = ("scenario", "states", "same set", "plain CPU s", "tuned CPU s", "ratio")
    print_table(heads, races())


if __name__ == "__main__":
    main()
