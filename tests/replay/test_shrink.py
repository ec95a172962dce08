"""Shrunk runs are short, real, and fail for the same reason."""

import json
import runpy
import subprocess
import sys
from pathlib import Path
from random import Random

import attrs
import pytest

import raftlab
from raftlab import Heal, Plan, Schedule, follow
from raftlab.nemesis.loose import stall_of
from raftlab.nemesis.plan import Choices
from raftlab.nemesis.regression import regression_test
from raftlab.nemesis.replay import replay
from raftlab.nemesis.run import simulate
from raftlab.nemesis.shrink import shrink_run
from raftlab.nemesis.shrink.draft import draft_of
from raftlab.nemesis.shrink.edits import EDITS
from raftlab.nemesis.shrink.options import alternatives, refit
from raftlab.nemesis.shrink.rehearsal import Fill, Manner, rehearse
from raftlab.nemesis.shrink.retelling import retell
from raftlab.nemesis.story import tell

VOTES = "term-not-persisted"
STALL = "commit-scan-stops-early"
SAFETY = [VOTES, "corrupt-log-still-votes", "retry-without-dedup"]


@pytest.mark.parametrize("bug", SAFETY)
def test_the_result_is_short_exact_and_locally_minimal(failure, shrunk, bug):
    short, broken = shrunk(bug), failure(bug).violation.property
    assert len(short.steps) <= 40
    assert replay(Schedule(short.plan, short.steps)).violation.property == broken
    for index in range(len(short.steps)):
        rest = short.steps[:index] + short.steps[index + 1 :]
        violation = follow(Schedule(short.plan, rest)).run.violation
        assert violation is None or violation.property != broken


def test_a_stall_keeps_its_cause_and_a_fair_healed_phase(failure, shrunk):
    short = shrunk(STALL)
    assert replay(Schedule(short.plan, short.steps)).violation == short.violation
    assert short.violation.property == failure(STALL).violation.property
    assert 0 < stall_of(short).position <= 40
    assert "scheduled fairly" in tell(short)[-1].text


def test_the_result_is_the_same_in_any_process(failure, shrunk, saved):
    command = [sys.executable, "-m", "raftlab", "shrink", saved(failure(VOTES)), "--json"]
    found = json.loads(subprocess.run([*command, "--budget=600"], capture_output=True).stdout)
    assert (found["finished"], found["trace_hash"]) == (True, shrunk(VOTES).trace_hash())


def test_a_spent_budget_or_ctrl_c_still_gives_a_failing_run(failure):
    def interrupt(trials):
        if trials == 20:
            raise KeyboardInterrupt

    run = failure(VOTES)
    for short, finished in (shrink_run(run, 0), shrink_run(run, 600, interrupt)):
        assert not finished and len(short.steps) <= len(run.steps)
        assert replay(Schedule(short.plan, short.steps)).violation == short.violation is not None


@pytest.mark.parametrize("protocol", ["raft", "quorum", "primary"])
def test_no_edit_makes_sound_code_fail(protocol):
    tried = 0
    for seed in range(4):
        run, random = simulate(Choices(protocol=protocol, time_limit=1.5).draw(seed)), Random(seed)
        position = next(i for i, step in enumerate(run.steps) if type(step) is Heal)
        heal, run.steps[position:] = run.steps[position], []
        draft = attrs.evolve(draft_of(run), heal=heal)
        for edit in dict.fromkeys((*EDITS, retell)):
            rehearsal = rehearse(edit(draft, random), Manner(random.choice(list(Fill))))
            assert rehearsal.follower.conclude().violation is None, (seed, edit)
            tried += len(rehearsal.taken)
    assert tried > 1000


def test_options_that_depend_on_each_other_are_not_mixed():
    def quorums(random, nodes):
        reads = random.choice((1, nodes))
        return {"r": reads, "w": nodes + 1 - reads, "cache": random.choice((False, True))}

    record = attrs.evolve(Plan(protocol="quorum").find_protocol(), options=quorums)
    name = raftlab.nemesis.protocols.reference_to(record)
    plan = Plan(protocol=name, nodes=5, options={"r": 1, "w": 5, "cache": True})
    assert alternatives(plan) == [{"r": 1, "w": 5, "cache": False}]
    assert refit(plan, 3) == {"r": 1, "w": 3, "cache": True}


def test_a_failing_campaign_shrinks_and_keeps_the_original_as_latest(cli):
    code, found, _ = cli("run", "--bug", VOTES, "--seed", 0, "--jobs", 1, "--json")
    assert code == 1 and Path("store/latest").resolve() == Path(found["run_dir"])
    named = json.loads(Path("store/latest/results.json").read_text())["shrunk_dir"]
    code, again, _ = cli("replay", named, "--json")
    assert (code, again["violation"]["property"]) == (1, found["violation"]["property"])
    _, found, _ = cli("run", "--bug", VOTES, "--seed", 0, "--jobs", 1, "--no-shrink", "--json")
    assert "shrunk_dir" not in found


def test_there_is_nothing_to_shrink_in_a_valid_run(cli, saved):
    code, _, complaint = cli("shrink", saved(simulate(Choices(time_limit=0.5).draw(0))))
    assert code == 254 and "nothing to shrink" in complaint


def run_test(source, file):
    file.write_text(source)
    (test,) = (v for k, v in runpy.run_path(str(file)).items() if k.startswith("test_"))
    test()


@pytest.mark.parametrize("bug", [VOTES, STALL, "corrupt-log-still-votes"])
def test_the_regression_test_fails_only_with_the_bug(shrunk, tmp_path, bug):
    file = tmp_path / "test_it.py"
    source = regression_test(shrunk(bug), file)
    assert len(source.splitlines()) < 200
    with pytest.raises(AssertionError):
        run_test(source, file)
    run_test(source.replace(f'bug="{bug}",', ""), file)


def test_a_users_bug_from_failure_to_story_to_mended_test(cli, forgetful, saved, tmp_path):
    file, mend = forgetful
    folder = saved(raftlab.campaign(f"{file}:CELL", nemesis="kill").run)
    code, story, _ = cli("shrink", folder, "--pytest", "tests/test_cell.py")
    assert code == 1 and "invalid: linearizable" in story
    for words in ("calls write(", "succeeded", "n1 is killed", "calls read(", "reads null"):
        assert words in story
    assert cli("shrink", folder, "--pytest", "tests/test_cell.py")[0] == 254

    def python(*arguments):
        return subprocess.run([sys.executable, "-B", "-m", *arguments], capture_output=True)

    assert python("pytest", "tests").returncode == 1
    mend()
    assert python("pytest", "tests").returncode == 0
    strict = python("raftlab", "replay", folder)
    assert strict.returncode == 254 and b"--loose" in strict.stderr


def test_a_users_text_stays_text_in_the_test(forgetful, tmp_path):
    key = '"""\n\rraise SystemExit # {x} \x1b\u2028é\\'
    steps = [raftlab.Start(0, "n1"), raftlab.Start(0, "c1")]
    for id, command in ((1, ["put", key, 1]), (2, ["get", key])):
        steps += [
            raftlab.Command(0, "c1", ["Invoke", id, command, id == 2]),
            raftlab.Deliver(0, "n1", "c1", "Request", (id,), 1),
            raftlab.Confirm(0, "n1"),
            raftlab.Deliver(0, "c1", "n1", "Response", (id,), 1),
            *(raftlab.Crash(0, "n1"), raftlab.Start(0, "n1")),
        ]
    plan = Plan(protocol=f"{forgetful[0]}:CELL", nodes=1, properties=("linearizable",))
    file = tmp_path / "test_it.py"
    source = regression_test(follow(Schedule(plan, steps)).run, file)
    assert source.replace("\n", "").isprintable()
    with pytest.raises(AssertionError, match="Not linearizable"):
        run_test(source, file)
