"""A campaign on a real Dask scheduler and two workers, all on loopback."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from raftlab.nemesis import executors
from raftlab.nemesis.campaign import campaign
from raftlab.nemesis.plan import Choices

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def dask(tmp_path):
    from distributed import Client

    with ExitStack() as stack:

        def launch(*arguments):
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            process = subprocess.Popen([*DASK, *arguments, *LOOPBACK], cwd=tmp_path, **quiet)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        file = tmp_path / "scheduler.json"
        launch("scheduler", "--port", "0", "--scheduler-file", file)
        workers = [
            launch("worker", "--scheduler-file", file, "--nthreads", "1", "--no-nanny")
            for _ in range(2)
        ]
        deadline = time.monotonic() + 120
        while not (file.exists() and file.read_text().strip().endswith("}")):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


def test_a_killed_worker_changes_nothing(dask, cli):
    address, workers = dask
    choices, seeds = Choices(), range(1, 61)

    def kill_midway(tally):
        if tally.runs >= 10:
            workers[0].kill()

    with executors.on_dask(address) as (executor, jobs):
        remote = campaign(choices, seeds, None, executor, jobs, kill_midway)
    local = campaign(choices, seeds)
    remote.tally.seconds = local.tally.seconds
    assert (jobs, workers[0].wait(10)) == (2, -9)
    assert remote.tally == local.tally

    options = ("run", "--bug", "term-not-persisted", "--seed", 1, "--no-shrink", "--json")
    there, here = cli(*options, "--scheduler", address), cli(*options, "--jobs", 1)
    assert (there[0], there[1]["trace_hash"]) == (1, here[1]["trace_hash"])
