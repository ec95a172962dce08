"""`raftlab run` as users call it."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from raftlab.cli import progress
from raftlab.nemesis.protocols import find

RAFTLAB = [sys.executable, "-P", "-m", "raftlab"]
VARYING = ("seconds", "run_dir")


def results(cli, *arguments):
    code, out, _ = cli("run", "--json", "--no-shrink", *arguments)
    return code, {key: value for key, value in out.items() if key not in VARYING}


def test_a_passing_campaign_says_what_it_did(cli, tmp_path):
    code, out, err = cli("run", "--seed", 7, "--runs", 3, "--jobs", 1)
    assert code == 0
    assert "3 runs" in err
    assert "\nvalid\n" in out and "no proof" in out and "seed     9" in out and "never " in out
    folder = (tmp_path / "store" / "latest").resolve()
    assert str(folder.relative_to(tmp_path.resolve())) in out
    files = {"results.json", "history.jsonl", "schedule.jsonl", "n1.log", "report.html"}
    assert files <= {path.name for path in folder.iterdir()}


@pytest.mark.parametrize("workload", ["register", "kv", "counter"])
def test_a_kept_history_can_be_checked_with_no_options(cli, workload):
    _, run = results(cli, "--workload", workload, "--seed", 1, "--runs", 1, "--nemesis", "kill")
    code, checked, _ = cli("check", "store/latest/history.jsonl", "--json")
    assert (code, checked["model"], checked["outcomes"]) == (0, workload, run["ops"])


def test_sound_raft_passes_and_every_fault_takes_effect(cli):
    code, run = results(cli, "--seed", 1, "--runs", 120)
    assert (code, run["violation"], run["runs"]) == (0, None, 120)
    assert list(run["faults"]) == list(find("raft").faults)
    assert all(run["faults"].values())
    assert run["reached"]["installed"] and run["reached"]["truncated"]


@pytest.mark.parametrize("kind", find("raft").faults)
def test_only_the_faults_asked_for_happen(cli, tmp_path, kind):
    code, run = results(cli, "--seed", 1, "--runs", 3, "--jobs", 1, "--nemesis", kind, "--nodes", 3)
    assert (code, list(run["faults"])) == (0, [kind])
    events = map(json.loads, (tmp_path / "store/latest/history.jsonl").read_text().splitlines())
    noted = {e["f"] for e in events if e["process"] == "nemesis"} - {"heal"}
    assert {f.split("-", 1)[1] for f in noted} == {kind}


def test_a_seed_gives_the_same_trace_in_any_process(tmp_path):
    def trace(seed, hash_seed):
        options = ["--seed", str(seed), "--runs", "1", "--nemesis", "all", "--nodes", "5"]
        environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
        subprocess.run(
            [*RAFTLAB, "run", "--json", *options], cwd=tmp_path, env=environment, check=True
        )
        return (tmp_path / "store/latest/schedule.jsonl").read_text().splitlines()[1:]

    assert trace(3, "1") == trace(3, "2") != trace(4, "1")


@pytest.mark.parametrize("options", [("--runs", 12), ("--bug", "lost-vote", "--runs", 3000)])
def test_any_number_of_jobs_gives_the_same_result(cli, options):
    one, three = (results(cli, "--seed", 1, "--jobs", jobs, *options) for jobs in (1, 3))
    assert one == three
    assert one[0] == ("--bug" in options)


def test_the_users_own_node_and_transport_files_do_not_get_in_the_way(tmp_path):
    for name in ("node", "transport", "checker", "nemesis"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported')")
    command = [sys.executable, "-m", "raftlab", "run", "--runs", "1", "--nemesis", "none"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


def test_a_campaign_whose_faults_never_took_effect_is_unknown(cli):
    code, run = results(cli, "--nemesis", "transfer", "--time-limit", 0.01, "--runs", 2)
    assert (code, run["verdict"], run["doubt"]) == (2, "unknown", "no fault took effect")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--bug", "typo"], "choose from: lost-vote"),
        (["--nemesis", "kill,typo"], "choose from: partition"),
        (["--workload", "typo"], "choose from: register, kv, counter"),
        (["--require", "typo"], "choose from: linearizable"),
        (["--protocol", "typo"], "choose from: raft"),
        (["--mode", "typo"], "'sim', 'tcp'"),
        (["--typo"], "choose from: --mode"),
        (["--nodes", "0"], "--nodes must be from 1"),
        (["--nodes", "three"], "not a valid integer"),
        (["--time-limit", "nan"], "--time-limit must be from"),
        (["--time-limit", "1e-9"], "--time-limit must be from"),
        (["--budget", "nan"], "--budget"),
        (["--option", "pre_vote"], "is not NAME=JSON"),
        (["--option", "typo=1"], "typo"),
        (["--option", 'jitter_us="long"'], "jitter_us"),
        (["--option", "append_entries=0"], "append_entries"),
        (["--nodes", "1", "--nemesis", "partition"], "--nemesis partition needs --nodes 2"),
        (["--mode", "tcp", "--jobs", "2"], "takes no --jobs"),
        (["--scheduler", "127.0.0.1:1", "--jobs", "2"], "takes no --jobs"),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, complaint):
    code, out, err = cli("run", *arguments)
    assert (code, out, err.count("\n")) == (254, "", 1)
    assert complaint in err


@pytest.fixture
def long_campaign(tmp_path):
    """Yields a campaign once it has finished a run, with its two workers."""
    command = [*RAFTLAB, "run", "--budget", "100", "--jobs", "2"]
    environment = {**os.environ, "FORCE_COLOR": "1", "TERM": "xterm"}  # so that the bar moves
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, process_group=0, **pipes) as run:
        shown = b""
        while shown.count(b" runs") <= shown.count(b"0 runs") + 1:
            shown += run.stderr.read1() or pytest.fail("the campaign ended early")
        yield run, psutil.Process(run.pid).children()
        run.kill()


def test_ctrl_c_keeps_what_was_found(long_campaign, tmp_path):
    run, _ = long_campaign
    os.killpg(run.pid, signal.SIGINT)
    _, err = run.communicate(timeout=60)
    assert b"Traceback" not in err
    kept = json.loads((tmp_path / "store/latest/results.json").read_text())
    assert kept["interrupted"] and kept["runs"] > 0


def test_workers_end_when_the_campaign_is_killed(long_campaign):
    run, workers = long_campaign
    assert len(workers) == 2
    run.kill()
    deadline = time.monotonic() + 30
    while any(map(is_alive, workers)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_progress_bar_moves_on_during_one_long_run(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "REFRESH_SECONDS", 0.01)
    shown = ""
    with progress.progress_bar("runs", 9, None, quiet=False) as advance:
        advance(4)
        for _ in range(1000):
            time.sleep(0.01)
            if (shown := shown + capsys.readouterr().err).count("4 runs") > 2:
                break
    assert shown.count("4 runs") > 2
    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)
