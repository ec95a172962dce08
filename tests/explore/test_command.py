"""`raftlab explore`, as a user calls it."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from raftlab.nemesis.folders import load
from raftlab.nemesis.loose import follow

CELL = ("--protocol", f"{Path(__file__).with_name('toys.py')}:CELL")
LOST_VOTE = ("--scenario", "election", "--bug", "lost-vote")
SHORTEST = [("one-vote-per-term", 5), ("election-safety", 7)]


@pytest.mark.parametrize("property", ["one-vote-per-term", "election-safety"])
def test_the_sound_election_is_exhausted(cli, property):
    code, found, _ = cli("explore", "--scenario", "election", "--property", property, "--json")
    assert (code, found["result"]) == (0, "EXHAUSTED_NO_COUNTEREXAMPLE")
    assert (found["frontier"], found["length"], found["run_dir"]) == (0, None, None)
    assert found["visited"] == found["expanded"] > 100


@pytest.mark.parametrize(("property", "length"), SHORTEST)
def test_a_lost_vote_takes_the_fewest_actions_and_replays(cli, property, length):
    code, found, _ = cli("explore", *LOST_VOTE, "--property", property, "--json")
    assert (code, found["result"], found["length"]) == (1, "COUNTEREXAMPLE", length)
    saved = json.loads(Path(found["run_dir"], "results.json").read_text())
    assert saved["plan"]["properties"] == [property]
    assert saved["model"]["crashes"] == {"n3": 1}
    code, replayed, _ = cli("replay", found["run_dir"], "--json")
    assert (code, replayed["exact"], replayed["violation"]["property"]) == (1, True, property)


@pytest.mark.parametrize(("property", "length"), SHORTEST)
def test_one_action_fewer_is_too_few(cli, property, length):
    depth = ("--max-depth", length - 1)
    code, found, _ = cli("explore", *LOST_VOTE, "--property", property, *depth, "--json")
    assert (code, found["result"]) == (0, "NO_COUNTEREXAMPLE_WITHIN_DEPTH")
    assert found["frontier"] == found["visited"] - found["expanded"] > 0


def test_one_state_decides_nothing(cli):
    code, found, _ = cli("explore", *LOST_VOTE, "--max-states", 1, "--json")
    assert (code, found["result"], found["visited"]) == (2, "UNKNOWN", 1)


def test_the_story_names_the_steps_of_each_action(cli):
    _, out, _ = cli("explore", *LOST_VOTE, "--property", "election-safety")
    lines = Path("store/latest/schedule.jsonl").read_text().splitlines()
    kinds = [json.loads(line).get("step") for line in lines]
    firsts = [number for number, kind in enumerate(kinds) if kind == "action"]
    assert len(firsts) == 7
    for number, (first, after) in enumerate(zip(firsts, [*firsts[1:], len(kinds)], strict=True), 1):
        assert f"Action {number} (steps {first} to {after - 1})" in out


def test_without_the_bug_n3_refuses_the_second_vote(cli):
    cli("explore", *LOST_VOTE, "--property", "election-safety")
    schedule = load(Path("store/latest"))
    sound = follow(schedule, replace(schedule.plan, bug=None))
    assert sound.run.verdict == "valid"
    assert ("n3", ("denied", 1, "n2")) in [entry[1:] for entry in sound.run.judge.log]


@pytest.mark.parametrize(
    ("scenario", "bugs"),
    [
        ("replication", ["commit-prior-term", "stale-append-truncates"]),
        ("reads", ["read-without-quorum", "read-before-term-commit"]),
        ("snapshot", ["snapshot-drops-sessions", "directory-not-synced"]),
        ("membership", ["overlapping-removals", "joint-config-lost-on-restore"]),
    ],
)
def test_a_scenario_finds_planted_bugs_and_nothing_else(cli, scenario, bugs):
    explore = ("explore", "--scenario", scenario, "--json")
    assert cli(*explore)[1]["result"] == "EXHAUSTED_NO_COUNTEREXAMPLE"
    for bug in bugs:
        code, found, _ = cli(*explore, "--bug", bug)
        assert code == 1, bug
        assert cli("replay", found["run_dir"], "--json")[1]["violation"] == found["violation"]


def test_a_search_goes_on_from_a_step_of_a_run(cli):
    _, whole, _ = cli("explore", *LOST_VOTE, "--property", "one-vote-per-term", "--json")
    steps = cli("replay", whole["run_dir"], "--json")[1]["steps"]
    # The first vote is cast by step 9. A crash, a timeout and a delivery are still to come.
    for step, length in ((9, 3), (steps, 0)):
        code, found, _ = cli("explore", "--from", f"{whole['run_dir']}:{step}", "--json")
        assert (code, found["length"]) == (1, length)
        assert cli("replay", found["run_dir"])[0] == 1
    assert (
        cli("explore", "--from", f"{whole['run_dir']}:9", "--crashes", 0, "--max-depth", 5)[0] == 0
    )


def test_a_crash_before_the_confirmation_needs_slow_disks(cli):
    assert cli("explore", *CELL, "--slow-disks")[0] == 0
    assert cli("explore", *CELL, "--bug", "Hasty")[0] == 0
    code, found, _ = cli("explore", *CELL, "--bug", "Hasty", "--slow-disks", "--json")
    assert (code, found["violation"]["property"]) == (1, "linearizable")
    assert cli("replay", found["run_dir"])[0] == 1


def test_an_exception_in_a_node_is_a_counterexample(cli):
    code, found, _ = cli("explore", *CELL, "--bug", "Raising", "--json")
    assert (code, found["violation"]["property"], found["length"]) == (1, "no-crash", 3)
    assert "ZeroDivisionError" in found["violation"]["traceback"]


def test_draws_are_held_constant_in_the_replay_too(cli):
    assert cli("explore", *CELL, "--bug", "Gambler", "--property", "fresh-draws")[0] == 1
    assert cli("replay", "store/latest", "--json")[1]["violation"]["property"] == "fresh-draws"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("--scenario", "tea"), "unknown scenario 'tea'; choose from: election, replication"),
        (("--property", "liveness"), "unknown property to search for 'liveness'"),
        (("--protocol", "quorum", "--property", "durability"), "once the nodes have converged"),
        (("--protocol", "primary", "--property", "durability"), "once the nodes have converged"),
        (("--bug", "tea"), "unknown raft bug"),
        (("--max-depth", -1), "--max-depth"),
        (("--scenario", "election", "--from", "store/latest:1"), "not both"),
        (("--from", "store/latest"), "is not RUN:STEP"),
        (("--from", "store/latest:999"), "there is no step 999"),
        (("--from", "nowhere:1"), "does not exist"),
        (("--from", "store/latest:1", "--bug", "commit-prior-term"), "own bug"),
        (("--from", "store/latest:1", *CELL), "own protocol"),
        ((*CELL, "--bug", "Closing", "--slow-disks"), "Closing._unconfirmed, which holds"),
        ((*CELL, "--bug", "Scribbling"), "n1 never stops writing"),
        ((*CELL, "--bug", "Global"), "not deterministic"),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, complaint):
    cli("explore", *LOST_VOTE)
    code, out, err = cli("explore", *arguments, "--json")
    assert (code, out, err.count("\n")) == (254, "", 1)
    assert complaint in err
