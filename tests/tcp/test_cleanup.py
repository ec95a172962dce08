"""However the controller ends, it leaves no process and no scratch folder."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def status(process):
    with suppress(psutil.NoSuchProcess):
        return process.status()
    return psutil.STATUS_ZOMBIE


@contextmanager
def controller(tmp_path, *options):
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "raftlab", "run", "--mode=tcp", "--nemesis=pause", "--json"]
    with subprocess.Popen(
        [*command, "--nodes=3", f"--store={tmp_path / 'store'}", *options],
        env={**os.environ, "TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            yield process, scratch
        finally:
            process.kill()


def family_with_a_paused_node(process):
    family = psutil.Process(process.pid).children(recursive=True)
    return family if psutil.STATUS_STOPPED in map(status, family) else None


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_paused_nodes_end_with_the_controller(tmp_path, number):
    with controller(tmp_path, "--time-limit=600") as (process, scratch):
        family = until(lambda: family_with_a_paused_node(process))
        assert len(family) == 4 and any(scratch.iterdir())
        os.killpg(process.pid, number)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    until(lambda: set(map(status, family)) == {psutil.STATUS_ZOMBIE})
    assert not any(scratch.iterdir())


def test_ctrl_c_keeps_the_last_whole_run(tmp_path):
    with controller(tmp_path, "--time-limit=0.5", "--budget=600") as (process, scratch):
        folders = set()
        until(lambda: folders.update(map(str, scratch.glob("*/*"))) or len(folders) > 1)
        os.killpg(process.pid, signal.SIGINT)
        results = json.loads(process.communicate(timeout=60)[0])
    assert results["interrupted"] and results["runs"] >= 1
    assert (tmp_path / "store/latest/schedule.jsonl").is_file()
