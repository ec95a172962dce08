"""`raftlab replay`: strict, loose, without the bug, and up to a step."""

import json
import subprocess
import sys
from copy import copy

import pytest
from msgspec.structs import replace

from raftlab import Command, Crash, Damage, Deadline, Heal, Plan, Schedule, Start, Timer, follow
from raftlab.nemesis.loose import stall_of
from raftlab.transport.steps import NEMESIS, Confirm

VOTES = "term-not-persisted"
STALL = "commit-scan-stops-early"


def edit(folder, line, change):
    path = folder / "schedule.jsonl"
    lines = [json.loads(text) for text in path.read_text().splitlines()]
    change(lines[line])
    path.write_text("\n".join(map(json.dumps, lines)))


def test_strict_and_loose_replay_of_unchanged_code_are_exact(cli, failure, saved):
    run = failure(VOTES)
    for flags in ((), ("--loose",)):
        code, found, _ = cli("replay", saved(run), "--json", *flags)
        assert (code, found["exact"], found["trace_hash"]) == (1, True, run.trace_hash())


def test_an_edited_step_is_refused_by_number_and_followed_loosely(cli, failure, saved):
    folder = saved(failure(VOTES))
    edit(folder, 3, lambda step: step.update(digest=1))
    code, _, complaint = cli("replay", folder)
    assert code == 254 and "step 3 " in complaint
    code, found, _ = cli("replay", folder, "--loose", "--json")
    assert (code, found["exact"]) == (1, False)
    assert found["violation"]["property"] == failure(VOTES).violation.property


@pytest.mark.parametrize("bug", [VOTES, STALL, "corrupt-log-still-votes", "retry-without-dedup"])
def test_the_failure_goes_away_without_the_bug(cli, failure, shrunk, saved, bug):
    for run in (failure(bug), shrunk(bug)):
        code, found, _ = cli("replay", saved(run), "--no-bug", "--json")
        assert (code, found["verdict"], found["exact"]) == (0, "valid", False)
        assert found["healed_anew"] == (stall_of(run) is not None)
        assert 0 < found["followed"] <= found["offered"]


def test_a_stall_is_judged_by_a_fair_scheduler_and_not_by_its_recorded_deadline():
    plan = Plan(protocol="raft", properties=("liveness", "convergence"))
    followed = follow(Schedule(plan, [Start(0, "n1"), Heal(1, NEMESIS), Deadline(2, NEMESIS)]))
    assert followed.run.verdict == "valid"
    assert followed.run.judge.history.outcomes["ok"] >= 2


def test_a_healed_set_that_is_no_majority_here_is_widened():
    plan = Plan(protocol="raft", properties=("liveness",))
    lonely = Heal(0, NEMESIS, ("n1",), (("n1", "n2"), ("n1", "n3")))
    run = follow(Schedule(plan, [lonely, Deadline(2, NEMESIS)])).run
    assert run.verdict == "valid"
    assert [step.nodes for step in run.steps if type(step) is Heal] == [()]


@pytest.mark.parametrize(("nodes", "damages"), [(3, 1), (2, 0)])
def test_damage_is_skipped_where_too_few_copies_would_remain(nodes, damages):
    writes = [
        Timer(0, "n1", "election"),
        Confirm(0, "n1"),
        Timer(0, "n1", "idle"),
        Confirm(0, "n1"),
    ]
    plan = Plan(protocol="raft", nodes=nodes, options={"pre_vote": False})
    run = follow(Schedule(plan, [Start(0, "n1"), *writes, Crash(0, "n1"), Damage(0, "n1", 1)])).run
    assert sum(type(step) is Damage for step in run.steps) == damages


def test_no_timer_runs_out_early_and_no_client_is_overtaxed(forgetful):
    run = follow(Schedule(Plan(protocol="raft"), [Start(0, "n1"), Timer(0, "n1", "election")])).run
    assert run.steps[-1].time >= 200_000
    calls = [Command(0, "c1", ["Invoke", id, ["get", "k0"], True]) for id in (1, 2)]
    plan = Plan(protocol=f"{forgetful[0]}:CELL", nodes=1)
    assert follow(Schedule(plan, [Start(0, "c1"), *calls])).followed == 2


def test_following_leaves_the_schedule_as_it_was(failure):
    run = failure(VOTES)
    before = list(map(copy, run.steps))
    follow(Schedule(run.plan, run.steps), replace(run.plan, bug=None))
    assert run.steps == before


def test_until_shows_what_memory_holds_and_the_disk_lacks(cli, shrunk, saved):
    run = shrunk(VOTES)
    number, step = next((n, s) for n, s in enumerate(run.steps, 1) if type(s) is Confirm)
    code, found, _ = cli("replay", saved(run), "--until", number, "--json")
    node = found["state"]["actors"][step.actor]
    assert (code, found["steps"], node["volatile"]["term"]) == (0, number, 1)
    assert node["durable"]["records"] == [{"Ballot": {"term": 0, "voted_for": None}}]
    _, text, _ = cli("replay", saved(run), "--until", number)
    assert "volatile" in text and "durable" in text and "term: 1" in text
    assert cli("replay", saved(run), "--until", len(run.steps) + 1)[0] == 254


def test_the_debugger_has_the_nodes_at_hand(shrunk, saved):
    command = [sys.executable, "-m", "raftlab", "replay", saved(shrunk(VOTES)), "--until=2"]
    typed = b"p len(nodes) * 1111\nquit\n"
    done = subprocess.run([*command, "--debug"], input=typed, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"") and b"2222" in done.stdout


PLANS = [
    {"nodes": 0},
    {"nodes": 10**9},
    {"keys": 0},
    {"protocol": "nonesuch"},
    {"protocol": "missing.py:X"},
    {"bug": "nonesuch"},
    {"workload": "nonesuch"},
    {"faults": ["nonesuch"]},
    {"properties": ["nonesuch"]},
    {"options": {"nonesuch": 1}},
    {"options": {"heartbeat_us": "soon"}},
    {"options": []},
]
STEPS = [
    {"step": "start", "actor": "../escape"},
    {"step": "start", "actor": "n1", "time": -1},
    {"step": "start", "actor": "n1", "time": 10**30},
    {"step": "start", "actor": "n1", "seed": 10**30},
    {"step": "timer", "actor": "n9", "name": "election"},
    {"step": "heal", "actor": "n1"},
    {"step": "heal", "actor": NEMESIS, "nodes": ["\x1b[2J"]},
    {"step": "command", "actor": "n1", "message": ["Invoke", 1, ["get", "k0"]]},
    {"step": "command", "actor": "c1", "message": ["Invoke", 1, 5]},
    {"step": "command", "actor": "c1", "message": ["Invoke", 7, ["get", "k0"]]},
    {"step": "command", "actor": "c1", "message": ["Invoke", 1, ["launch", "k0"]]},
    {"step": "command", "actor": "c1", "message": ["Meet", []]},
    {"step": "dance", "actor": "n1"},
]


@pytest.mark.parametrize(
    ("plan", "step"), [*((plan, None) for plan in PLANS), *(({}, step) for step in STEPS)]
)
def test_an_impossible_schedule_gets_one_line(cli, tmp_path, plan, step):
    steps = [{"step": "start", "actor": name} for name in ("n1", "c1")]
    steps += [{"step": "command", "actor": "c1", "message": ["Invoke", 7, ["put", "k0", 1]]}]
    steps += [step] if step else []
    plan = {"protocol": "raft", "properties": ["linearizable"], **plan}
    header = {"format": 1, "code": "", "steps": len(steps), "plan": plan}
    file = tmp_path / "schedule.jsonl"
    file.write_text("\n".join(map(json.dumps, [header, *({"time": 0, **s} for s in steps)])))
    for command in (("replay",), ("replay", "--loose"), ("shrink",)):
        code, _, complaint = cli(*command, file)
        assert (code, complaint.count("\n")) == (254, 1)
        assert "\x1b" not in complaint


@pytest.mark.parametrize("flag", ["--loose", "--no-bug"])
def test_a_cut_off_schedule_does_not_pass_for_a_fix(cli, failure, saved, flag):
    path = saved(failure(VOTES)) / "schedule.jsonl"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:5]))
    code, _, complaint = cli("replay", path, flag)
    assert code == 254 and "cut off" in complaint


def test_no_work_begins_whose_result_cannot_be_kept(cli, failure, saved, monkeypatch):
    def refuse(dir):  # permissions would not stop root
        raise PermissionError(13, "Permission denied")

    folder = saved(failure(VOTES))
    monkeypatch.setattr("tempfile.TemporaryFile", refuse)
    for command in (["run"], ["explore"], ["shrink", folder]):
        complaint = "raftlab: cannot write in locked: Permission denied\n"
        assert cli(*command, "--store", "locked") == (254, "", complaint)


@pytest.mark.parametrize(
    "limit", ["run --budget", "shrink --budget", "explore --budget", "explore --max-memory"]
)
def test_nan_is_no_limit(cli, limit):
    code, _, complaint = cli(*limit.split(), "nan")
    assert code == 254 and "nan is not a number above 0" in complaint


def test_sound_nodes_that_start_with_no_seed_do_not_tie_for_ever():
    plan = Plan(protocol="raft", nodes=2, options={"pre_vote": False}, properties=("liveness",))
    timeouts = []
    for name in plan.cluster():
        run = follow(Schedule(plan, [Start(0, name)])).run
        timeouts.append(run.world.actors[name].timers["election"])
    assert timeouts[0] != timeouts[1]
