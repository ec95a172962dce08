"""Every planted Raft bug, by a seed that finds it. `scripts/bench_bugs.py --keep` renews them."""

import json
from pathlib import Path

import pytest

from raftlab.nemesis.protocols import find

KEPT = json.loads(Path(__file__).with_name("failing_seeds.json").read_text())


@pytest.mark.parametrize("bug", find("raft").bugs)
def test_the_bug_is_found_replays_exactly_and_goes_away_when_switched_off(cli, bug):
    seed, broken = KEPT[bug]
    code, run, _ = cli("run", "--bug", bug, "--seed", seed, "--runs", 1, "--no-shrink", "--json")
    assert (code, run["violation"] and run["violation"]["property"]) == (1, broken)

    code, replayed, _ = cli("replay", run["run_dir"], "--json")
    assert (code, replayed["exact"]) == (1, True)
    for key in ("violation", "trace_hash", "history_hash"):
        assert replayed[key] == run[key]

    code, control, _ = cli("replay", run["run_dir"], "--no-bug", "--json")
    assert (code, control["violation"]) == (0, None)


def test_all_are_listed_with_what_is_wrong(cli):
    code, listed, _ = cli("bugs", "--json")
    assert (code, len(listed["bugs"])) == (0, 33)
    assert all(bug["summary"].endswith(".") for bug in listed["bugs"])
    assert "read-without-quorum" in cli("bugs")[1]
