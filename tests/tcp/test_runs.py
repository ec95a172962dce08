"""Whole runs on real processes, and their replays."""

import socket
from pathlib import Path

import pytest

from raftlab.nemesis import folders, watchdog
from raftlab.nemesis.campaign import campaign
from raftlab.nemesis.plan import Choices
from raftlab.nemesis.replay import replay
from raftlab.transport import steps

TOYS = Path(__file__).with_name("toys.py")


def attack(runs=1, **chosen):
    return campaign(Choices(mode="tcp", **chosen), range(1, 1 + runs))


def toy(name):
    return attack(protocol=f"{TOYS}:{name}", nemesis="none", time_limit=0.3).run


def replayed(run, store, monkeypatch):
    folder = folders.save(run, store)
    monkeypatch.setattr(socket, "socket", None)
    again = replay(folders.load(folder))
    assert (again.trace_hash(), again.history_hash()) == (run.trace_hash(), run.history_hash())
    return again


def test_raft_survives_every_fault_and_replays_exactly(tmp_path, monkeypatch):
    outcome = attack(2, nemesis="all", nodes=3)
    assert outcome.run.violation is None
    assert outcome.tally.runs == 2 and outcome.tally.ops["ok"]
    for kind in ("partition", "kill", "power-loss", "pause", "clock"):
        assert outcome.faults()[kind]
    assert replayed(outcome.run, tmp_path, monkeypatch).verdict == "valid"


def test_a_stale_read_is_caught_and_replays(tmp_path, monkeypatch):
    options = {"check_quorum": False, "session_us": 10**9}
    run = attack(200, bug="read-without-quorum", nemesis="partition", nodes=3, options=options).run
    assert run.violation.property == "linearizable"
    assert replayed(run, tmp_path, monkeypatch).violation == run.violation


@pytest.mark.parametrize("protocol", ["quorum", "primary"])
def test_other_protocols_run_too(protocol, tmp_path, monkeypatch):
    run = attack(protocol=protocol, nemesis="all", nodes=3).run
    assert replayed(run, tmp_path, monkeypatch).violation is run.violation is None


def test_any_node_may_answer_a_client():
    run = toy("RELAY")
    assert run.verdict == "valid" and run.judge.history.outcomes["ok"]
    assert not any(isinstance(step, steps.Probe | steps.Deadline) for step in run.steps)


def test_a_leak_of_determinism_is_named_by_its_step():
    run = toy("LEAKY")
    assert run.violation.property == "determinism"
    assert f"step {len(run.steps)} " in run.violation.message
    assert (run.steps[-1].actor, run.steps[-1].kind) == ("n3", "Pass")


def test_an_exception_is_a_finding(tmp_path, monkeypatch):
    run = toy("RAISING")
    assert run.violation.property == "no-crash" and "toys.py" in run.violation.traceback
    assert "no such luck" in run.logs["n3.output"]
    assert replayed(run, tmp_path, monkeypatch).violation == run.violation


def test_a_call_of_exit_is_a_finding():
    violation = toy("EXITING").violation
    assert violation.property == "no-crash" and "raised SystemExit" in violation.message


def test_a_loop_is_a_finding(monkeypatch):
    monkeypatch.setattr(watchdog, "PATIENCE_SECONDS", 0.4)
    assert toy("LOOPING").violation.property == "bounded-work"


def test_a_stall_is_invalid_if_the_simulator_stalls_too(tmp_path, monkeypatch):
    run = toy("MUTE")
    assert run.violation.property == "liveness"
    assert replayed(run, tmp_path, monkeypatch).violation == run.violation


def test_a_stall_on_tcp_alone_is_unknown():
    run = toy("LATE")
    assert run.verdict == "unknown" and "in time on TCP" in run.doubt
