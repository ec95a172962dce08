"""What all benchmarks share: a place for data, Markdown tables, and the machine's description."""

import os
import platform
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import psutil


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    # Not in /tmp, which is often in memory, where a sync costs nothing.
    Path("store").mkdir(exist_ok=True)
    return tempfile.TemporaryDirectory(prefix="bench-", dir="store")


def print_table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (heads, ["---"] * len(heads), *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def describe_machine() -> str:
    return (
        f"{os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"{platform.system()} {platform.machine()}, Python {platform.python_version()}, "
        f"load average {os.getloadavg()[0]:.1f} at the start"
    )
