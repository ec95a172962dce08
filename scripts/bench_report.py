"""Measure the report of a long run and of a long failing history, and print a Markdown table.

python scripts/bench_report.py [--operations N] [--seed N] [--keep DIR]

Needs the dev extra, and Chromium on PATH.
"""

import itertools
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import click
import msgspec
from playwright.sync_api import Browser, sync_playwright

from raftlab.nemesis import folders
from raftlab.nemesis.attack import Attack
from raftlab.nemesis.plan import Choices
from raftlab.nemesis.run import Run, simulator_for, stage
from raftlab.node.contract import COMPLETED

# Large batches keep the simulation, which is not what is measured, short.
OPTIONS = {"append_entries": 1024, "append_bytes": 1 << 20, "backlog_bytes": 1 << 20}
OPTIONS |= {"snapshot_bytes": 1 << 16, "part_bytes": 1 << 18, "session_us": 10**9, "audit_every": 0}


def simulate(operations: int, seed: int) -> Run:
    choices = Choices(
        workload="register",
        nemesis="partition,kill",
        nodes=3,
        concurrency=50,
        time_limit=3600,
        options=OPTIONS,
    )
    judge, world = stage(choices.draw(seed))
    simulator, ended = simulator_for(judge.plan, world), itertools.count(1)
    judge.subscribe(COMPLETED, lambda *_: simulator.stop() if next(ended) >= operations else None)
    Attack(judge, simulator).begin()
    simulator.run()
    return Run(judge, world, judge.conclude(), simulator.took_effect)


def with_stale_read(run: Run) -> bytes:
    """The run's history, but that its last read returns the first value read from that key."""
    events = [dict(event) for event in run.judge.history.events]
    reads = [e for e in events if (e["f"], e["type"]) == ("read", "ok") and e["value"] is not None]
    reads[-1]["value"] = next(read["value"] for read in reads if read["key"] == reads[-1]["key"])
    return msgspec.json.Encoder().encode_lines(events)


def time_command(expected_code: int, *arguments: object) -> tuple[float, float]:
    """Wall and processor seconds, start-up included."""

    def clocks() -> tuple[float, float]:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), usage.ru_utime + usage.ru_stime

    command = [sys.executable, "-m", "raftlab", *map(str, arguments)]
    before = clocks()
    code = subprocess.run(command, stdout=subprocess.DEVNULL).returncode
    after = clocks()
    if code != expected_code:
        raise click.ClickException(f"{' '.join(command)} exited with {code}")
    return after[0] - before[0], after[1] - before[1]


def time_opening(browser: Browser, report: Path) -> tuple[float, float]:
    """From the request until all is drawn, and the processor time of the page's process."""
    page = browser.new_page()
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable")
    started = time.perf_counter()
    page.goto(report.as_uri())
    page.wait_for_selector("body[data-ready]")
    page.evaluate("new Promise(requestAnimationFrame)")
    seconds = time.perf_counter() - started
    metrics = {m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]}
    page.close()
    return seconds, metrics["ProcessTime"]


def cases(store: Path, operations: int, seed: int) -> Iterator[tuple[str, Path, float, float]]:
    run = simulate(operations, seed)
    folder, count = folders.save(run, store), len(run.judge.history.positions)
    name = f"`raftlab report`: a run of {count:,} operations and {len(run.steps):,} steps"
    yield name, folder / folders.REPORT, *time_command(0, "report", folder, "--no-open")
    history, report = store / "stale.jsonl", store / "stale.html"
    history.write_bytes(with_stale_read(run))
    name = "`raftlab check --report`: that history with a stale read, the check included"
    yield name, report, *time_command(1, "check", history, "--report", report)


@click.command(help=__doc__)
@click.option("--operations", default=100_000, show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option("--keep", type=click.Path(path_type=Path), help="Leave the reports in this folder.")
def main(operations: int, seed: int, keep: Path | None) -> None:
    if (chromium := shutil.which("chromium")) is None:
        raise click.ClickException("chromium is not on PATH")
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        written = list(cases((keep or Path(scratch)).absolute(), operations, seed))
        browser = playwright.chromium.launch(executable_path=chromium)
        print("| report | written in (processor time) | size | opens in (processor time) |")
        print("| --- | ---: | ---: | ---: |")
        for name, report, *writing in written:
            times = [
                "{:.2f} s ({:.2f} s)".format(*t) for t in (writing, time_opening(browser, report))
            ]
            print(f"| {name} | {times[0]} | {report.stat().st_size / 1e6:.1f} MB | {times[1]} |")


if __name__ == "__main__":
    main()
